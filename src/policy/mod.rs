//! When to compact, and what must stay. [`CompactionConfig`] is what the user set; a [`Policy`]
//! is that config, validated. [`trigger`] says whether a transcript is compacted, and a
//! [`Layout`] settles its [`Zones`] and how far each tool output may be cut.

mod config;
mod config_file;
mod instructions;
mod layout;
mod model_settings;
pub(crate) mod nudge;
mod occasion;
mod outputs;
mod pastes;
mod relax;
mod scope;
#[cfg(feature = "cli")]
mod switch;
pub(crate) mod tier;
pub(crate) mod trigger;
mod units;
mod zones;

use regex::RegexSet;

pub use config::{CompactionConfig, ConfigError};
pub(crate) use layout::Layout;
pub(crate) use occasion::Occasion;
pub(crate) use outputs::Output;
pub use scope::Scope;
pub use tier::Tier;
pub use trigger::Trigger;
pub use units::Target;
pub(crate) use units::{parse_share, parse_size};
pub(crate) use zones::Zones;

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
