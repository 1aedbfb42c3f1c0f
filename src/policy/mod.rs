//! When to compact, and what must stay. [`CompactionConfig`] is what the user set; a [`Policy`]
//! is that config, validated. [`trigger`] says whether a transcript is compacted, and a
//! [`Budget`] has its [`Zones`] and how far each tool output may be cut, once what must has given
//! way to the target.

pub(crate) mod arming;
mod budget;
mod fit;
mod give_way;
mod instructions;
pub(crate) mod live;
pub(crate) mod nudge;
mod outputs;
mod pastes;
pub(crate) mod tier;
pub(crate) mod trigger;
mod zones;

use std::borrow::Cow;

pub(crate) use arming::Conditions;
pub(crate) use budget::Budget;
pub(crate) use fit::{Attempt, Limit, shrink_to_fit};
pub(crate) use give_way::Demand;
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

    /// This policy for the block of a training row, from which no zone keeps an earlier turn.
    pub fn for_blocks(&self) -> Self {
        let config = CompactionConfig {
            keep_first_turns: Some(0),
            keep_recent_turns: Some(0),
            pin_tools: None,
            compaction_scope: None,
            tool_output_max_lines: None,
            tool_output_max_tokens: None,
            ..self.config.clone()
        };
        Self { config, pins: None }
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
