//! Which triggers may fire.

use super::Conditions;
use crate::config::{CompactionConfig, Trigger};

/// Whether `trigger` can fire at all under `config`.
pub(crate) fn is_armed(config: &CompactionConfig, trigger: Trigger) -> bool {
    let is_named = config.when.as_ref().map(|when| when.contains(&trigger));
    let says_when = config.target.is_some()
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
