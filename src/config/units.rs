//! How sizes, shares, targets and the form of arguments are written.

use std::fmt;
use std::str::FromStr;

use serde::de::{self, Deserializer, Visitor};
use serde::{Deserialize, Serialize, Serializer};

/// The size to land at or under. It parses from `16000`, `16k` or `25%`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Target {
    /// A number of tokens.
    Tokens(usize),
    /// A percentage of each transcript's own size, raised to the least that it can be.
    Percent(f64),
}

impl Target {
    pub(crate) fn of(self, tokens: usize) -> usize {
        match self {
            Self::Tokens(target) => target,
            Self::Percent(percent) => (tokens as f64 * percent / 100.0) as usize,
        }
    }
}

impl FromStr for Target {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let target = match text.trim().strip_suffix('%') {
            Some(percent) => percent.trim().parse().ok().map(Self::Percent),
            None => parse_size(text).ok().map(Self::Tokens),
        };
        target.ok_or_else(|| format!("{text:?} is not a target; write it as 16000, 16k or 25%"))
    }
}

impl fmt::Display for Target {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tokens(tokens) => write!(formatter, "{tokens}"),
            Self::Percent(percent) => write!(formatter, "{percent}%"),
        }
    }
}

impl Serialize for Target {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Tokens(tokens) => tokens.serialize(serializer),
            Self::Percent(_) => serializer.collect_str(self),
        }
    }
}

impl<'de> Deserialize<'de> for Target {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Spelling::deserialize(deserializer)?.0.parse().map_err(de::Error::custom)
    }
}

#[cfg(test)]
impl schemars::JsonSchema for Target {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Target".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({"type": ["integer", "string"], "minimum": 1, "examples": [16000, "16k", "25%"]})
    }
}

/// How a converted row holds the arguments of a call.
#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Arguments {
    /// A string of JSON, as OpenAI has them.
    String,
    /// An object, as most chat templates expect.
    Object,
}

/// Reads `32000`, `32_000`, `32k` or `1.5m`.
pub(crate) fn parse_size(text: &str) -> Result<usize, String> {
    let digits = text.trim().replace('_', "").to_ascii_lowercase();
    let scaled = |suffix: char, scale: f64| {
        let number = digits.strip_suffix(suffix)?.trim_end().parse::<f64>().ok()?;
        (number.is_finite() && number >= 0.0).then(|| (number * scale).round() as usize)
    };
    let size = digits.parse().ok().or_else(|| scaled('k', 1e3)).or_else(|| scaled('m', 1e6));
    size.ok_or_else(|| format!("{text:?} is not a size; write it as 32000, 32k or 1m"))
}

/// Reads `0.9` or `90%`.
pub(crate) fn parse_share(text: &str) -> Result<f64, String> {
    let share = match text.trim().strip_suffix('%') {
        Some(percent) => percent.trim().parse().map(|percent: f64| percent / 100.0),
        None => text.trim().parse(),
    };
    share.map_err(|_| format!("{text:?} is not a share; write it as 0.9 or 90%"))
}

pub(crate) fn size<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<usize>, D::Error> {
    parsed(deserializer, parse_size)
}

pub(crate) fn share<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<f64>, D::Error> {
    parsed(deserializer, parse_share)
}

pub(crate) fn seconds<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<u64>, D::Error> {
    parsed(deserializer, crate::text::time::parse_seconds)
}

fn parsed<'de, D: Deserializer<'de>, T>(
    deserializer: D,
    parse: fn(&str) -> Result<T, String>,
) -> Result<Option<T>, D::Error> {
    let spelling = Option::<Spelling>::deserialize(deserializer)?;
    spelling.map(|Spelling(text)| parse(&text)).transpose().map_err(de::Error::custom)
}

/// A number or a string from a config file, as a flag would have given it.
struct Spelling(String);

impl<'de> Deserialize<'de> for Spelling {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Scalar;

        impl Visitor<'_> for Scalar {
            type Value = Spelling;

            fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.write_str("a number, or a string such as \"32k\"")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Spelling, E> {
                Ok(Spelling(text.to_owned()))
            }

            fn visit_u64<E: de::Error>(self, number: u64) -> Result<Spelling, E> {
                Ok(Spelling(number.to_string()))
            }

            fn visit_i64<E: de::Error>(self, number: i64) -> Result<Spelling, E> {
                Ok(Spelling(number.to_string()))
            }

            fn visit_f64<E: de::Error>(self, number: f64) -> Result<Spelling, E> {
                Ok(Spelling(number.to_string()))
            }
        }

        deserializer.deserialize_any(Scalar)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_decimal() {
        let sizes = ["32k", "1.5M", "32_000", " 7 "].map(|text| parse_size(text).unwrap());
        assert_eq!(sizes, [32_000, 1_500_000, 32_000, 7]);
        assert!(
            ["-1", "-1k", "0.5", "k", "nank", "32kb"].iter().all(|text| parse_size(text).is_err())
        );
    }
}
