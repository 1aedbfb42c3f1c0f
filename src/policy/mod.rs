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

use std::borrow::Cow;

pub(crate) use budget::Budget;
pub(crate) use call_options::CallOptions;
pub(crate) use outputs::Output;
use regex::RegexSet;
pub use tier::Tier;
pub(crate) use zones::Zones;

use crate::config::{CompactionConfig, ConfigError};
use crate::transcript::Transcript;

/// A config whose values are all in range.
#[derive(Clone)]
pub(crate) struct Policy {
    pub config: CompactionConfig,
    pins: Option<RegexSet>,
}

impl Policy {
    pub fn new(mut config: CompactionConfig) -> Result<Self, ConfigError> {
        config.validate()?;
        // Whatever asks whether there is a target need not know its units.
        config.target = config.meter.or(config.target);
        tier::validate(&config)?;
        let patterns = config.pin.as_deref().filter(|patterns| !patterns.is_empty());
        let pins = patterns.map(RegexSet::new).transpose().map_err(|error| {
            let error = error.to_string().replace("\nerror: ", "\n    ");
            ConfigError::value("pin", "--pin", format!("is not a regular expression: {error}"))
        })?;
        Ok(Self { config, pins })
    }

    /// This policy with the window that `transcript` records, unless the user set one.
    pub fn for_transcript(&self, transcript: &Transcript<'_>) -> Cow<'_, Self> {
        let mut policy = Cow::Borrowed(self);
        if transcript.recorded.window.is_some() && self.config.max_context_tokens.is_none() {
            policy.to_mut().config.recorded_window = transcript.recorded.window;
        }
        policy
    }
}
