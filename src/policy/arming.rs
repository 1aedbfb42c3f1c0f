//! Which triggers may fire, and under what [`Conditions`].

use jiff::Timestamp;

use crate::config::{CompactionConfig, Trigger};
use crate::transcript::Block;

/// Whether `trigger` can fire at all under `config`.
pub(crate) fn is_armed(config: &CompactionConfig, trigger: Trigger) -> bool {
    let is_named = config.when.as_ref().map(|when| when.contains(&trigger));
    let says_when = config.target.is_some()
        || config.is_live()
        || config.max_context_tokens.is_some()
        || config.system_prompt_tokens.is_some()
        || config.idle_compact_after_seconds.is_some()
        || config.sets_a_tier()
        || config.compact_at_pct.is_some()
        || config.compact_budget_threshold_pct.is_some();
    match trigger {
        Trigger::Forced => {
            config.force
                || config.when.as_deref() == Some(&[Trigger::Forced])
                || (!says_when && is_named != Some(false))
        }
        Trigger::Overflow => is_named != Some(false),
        Trigger::Target => config.target.is_some() && is_named != Some(false),
        Trigger::Idle => config.idle_after().is_some() && is_named != Some(false),
        // Someone who gives only a target has not told us their window.
        Trigger::Threshold | Trigger::Pressure => {
            is_named.unwrap_or(config.target.is_none() || config.max_context_tokens.is_some())
        }
    }
}

/// Whether `trigger` is armed, and not muted.
pub(crate) fn may_fire(
    config: &CompactionConfig,
    trigger: Trigger,
    conditions: Conditions<'_>,
) -> bool {
    is_armed(config, trigger) && !conditions.muted.contains(&trigger)
}

/// What a decision to compact depends on, beyond the transcript and the config.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Conditions<'c> {
    pub now: Timestamp,
    /// The fingerprints of the blocks that are marked for merging.
    pub marks: &'c [String],
    /// Triggers that do not fire this time, whatever the config says.
    pub muted: &'c [Trigger],
}

impl Conditions<'_> {
    pub fn is_marked(&self, block: &Block) -> bool {
        !self.marks.is_empty() && self.marks.contains(&block.fingerprint())
    }
}
