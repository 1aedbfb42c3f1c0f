//! When to compact, and what must stay. [`CompactionConfig`] is what the user set; a [`Policy`]
//! is that config, validated. [`trigger`] says whether a transcript is compacted, and a
//! [`Budget`] settles its [`Zones`] and how far each tool output may be cut.

pub(crate) mod arming;
mod budget;
mod call_options;
mod instructions;
pub(crate) mod nudge;
mod outputs;
mod pastes;
mod relax;
mod scope;
pub(crate) mod tier;
pub(crate) mod trigger;
mod zones;

pub(crate) use budget::Budget;
pub(crate) use call_options::CallOptions;
pub(crate) use outputs::Output;
use regex::RegexSet;
pub use tier::Tier;
pub(crate) use zones::Zones;

use crate::config::{CompactionConfig, ConfigError};

/// A config whose values are all in range.
pub(crate) struct Policy {
    pub config: CompactionConfig,
    pins: Option<RegexSet>,
}

impl Policy {
    pub fn new(config: CompactionConfig) -> Result<Self, ConfigError> {
        config.validate()?;
        tier::validate(&config)?;
        let patterns = config.pin.as_deref().filter(|patterns| !patterns.is_empty());
        let pins = patterns.map(RegexSet::new).transpose().map_err(|error| {
            let error = error.to_string().replace("\nerror: ", "\n    ");
            ConfigError::value("pin", "--pin", format!("is not a regular expression: {error}"))
        })?;
        Ok(Self { config, pins })
    }
}
