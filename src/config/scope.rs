//! Scope: how many loops, a prompt and the turns up to the next, a compaction looks back over.

use std::str::FromStr;

use serde::de::{self, Deserializer};
use serde::{Deserialize, Serialize, Serializer};

/// Which part of a transcript the zones span. It parses from `all`, a number or `token-budget`.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
#[non_exhaustive]
pub enum Scope {
    /// The whole transcript.
    #[default]
    All,
    /// The latest loop. This many loops before it are folded whole, and older ones are dropped.
    Loops(usize),
    /// As `Loops`, with as many earlier loops as fit the window at their raw size.
    TokenBudget,
}

impl FromStr for Scope {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim() {
            "all" | "All" => Ok(Self::All),
            "token-budget" | "TokenBudget" => Ok(Self::TokenBudget),
            loops => loops.parse().map(Self::Loops).map_err(|_| {
                format!("{text:?} is not a scope; use all, a number of loops, or token-budget")
            }),
        }
    }
}

impl Serialize for Scope {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::All => serializer.serialize_str("all"),
            Self::Loops(loops) => loops.serialize(serializer),
            Self::TokenBudget => serializer.serialize_str("token-budget"),
        }
    }
}

impl<'de> Deserialize<'de> for Scope {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(
            untagged,
            deny_unknown_fields,
            expecting = "\"all\", a number of loops, or \"token-budget\""
        )]
        enum Spelling {
            Loops(usize),
            Name(String),
            PhiCore {
                #[serde(rename = "FixedCount")]
                loops: usize,
            },
        }

        match Spelling::deserialize(deserializer)? {
            Spelling::Loops(loops) | Spelling::PhiCore { loops } => Ok(Self::Loops(loops)),
            Spelling::Name(name) => name.parse().map_err(de::Error::custom),
        }
    }
}

#[cfg(test)]
impl schemars::JsonSchema for Scope {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Scope".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        let loops = serde_json::json!({"type": "integer", "minimum": 0});
        schemars::json_schema!({"anyOf": [
            loops,
            {"type": "string", "pattern": "^([Aa]ll|token-budget|TokenBudget|[0-9]+)$"},
            {"type": "object", "properties": {"FixedCount": loops}, "required": ["FixedCount"]},
        ]})
    }
}
