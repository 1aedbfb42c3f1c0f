//! The reasons to compact, as `when` names them.

use std::str::FromStr;

use serde::de::IntoDeserializer;
use serde::{Deserialize, Serialize};

/// A reason to compact. When several fire, the report names the first in this order.
#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Trigger {
    /// It was asked for, or nothing was set about when. The whole middle is folded.
    Forced,
    /// A session's last request was refused as too long. It lands at no more than half its size.
    Overflow,
    /// The transcript is over a target that the user set.
    Target,
    /// The window is nearly full.
    Threshold,
    /// The transcript is over its target, and has had no response for so long that its cache is cold.
    Idle,
    /// The window is full enough for a [`Tier`](crate::Tier), which has blocks to merge or shrink.
    /// Alone it does only that, and promises no size.
    Pressure,
}

impl Trigger {
    /// In the order in which they are tried.
    pub(crate) const ALL: &[Self] =
        &[Self::Forced, Self::Overflow, Self::Target, Self::Threshold, Self::Idle, Self::Pressure];
}

impl FromStr for Trigger {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        Self::deserialize(name.trim().into_deserializer()).map_err(
            |error: serde::de::value::Error| error.to_string().replace("variant", "trigger"),
        )
    }
}
