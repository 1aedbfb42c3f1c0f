//! Whether a transcript is compacted, and why.

use jiff::Timestamp;

use super::arming::{is_armed, may_fire};
use super::{Conditions, tier};
use crate::config::{CompactionConfig, Trigger};
use crate::transcript::Transcript;

/// The first trigger that fires for `transcript`. Whether it `is_over_target` depends on how it is
/// measured, so the caller says.
pub(crate) fn first_fired(
    config: &CompactionConfig,
    transcript: &Transcript<'_>,
    conditions: Conditions<'_>,
    is_over_target: bool,
    last_activity: Option<Timestamp>,
) -> Option<Trigger> {
    let tokens = transcript.tokens();
    let fires = |trigger: &Trigger| match trigger {
        Trigger::Forced => true,
        Trigger::Overflow => transcript.recorded.has_overflowed,
        Trigger::Target => is_over_target,
        Trigger::Threshold => window_use(config, transcript) > config.threshold(),
        Trigger::Idle => {
            let idle_from = last_activity.and_then(|last| idle_from(config, last));
            tokens > scaled_target(config, transcript)
                && idle_from.is_some_and(|from| from <= conditions.now)
        }
        Trigger::Pressure => {
            tier::due(config, transcript, window_use(config, transcript), conditions).is_some()
        }
    };
    Trigger::ALL
        .iter()
        .copied()
        .filter(|&trigger| may_fire(config, trigger, conditions))
        .find(fires)
}

/// The size to land at: the config's, unless the caller has its own `aim`. An overflow shows that
/// the window is smaller than our count suggests.
pub(crate) fn target(
    config: &CompactionConfig,
    transcript: &Transcript<'_>,
    conditions: Conditions<'_>,
    aim: Option<usize>,
) -> usize {
    let target = aim.unwrap_or_else(|| scaled_target(config, transcript));
    match transcript.recorded.has_overflowed && may_fire(config, Trigger::Overflow, conditions) {
        true => target.min(transcript.tokens() / 2),
        false => target,
    }
}

/// The default target is a share of the window, which the agent fills by its own count.
fn scaled_target(config: &CompactionConfig, transcript: &Transcript<'_>) -> usize {
    let tokens = transcript.tokens();
    if config.target.is_some() || is_armed(config, Trigger::Forced) {
        return config.target().of(tokens);
    }
    let target = config.default_target(transcript.system_tokens());
    let larger = transcript.agent_tokens().filter(|&agents| agents > tokens);
    larger.map_or(target, |agents| rescaled(target, agents, tokens))
}

/// `size` in a count that gives `to` where its own gives `from`.
pub(crate) fn rescaled(size: usize, from: usize, to: usize) -> usize {
    let scaled = (size as u128 * to as u128).checked_div(from as u128);
    scaled.map_or(to, |scaled| scaled.try_into().unwrap_or(usize::MAX))
}

/// When a transcript becomes idle, if it ever does.
pub(crate) fn idle_from(config: &CompactionConfig, last_activity: Timestamp) -> Option<Timestamp> {
    last_activity.checked_add(config.idle_after()?).ok()
}

/// The conversation, and the system prompt or the room reserved for it. The agent's own figure
/// counts if it is larger.
pub(crate) fn window_use(config: &CompactionConfig, transcript: &Transcript<'_>) -> usize {
    let system = transcript.system_tokens();
    let ours = (transcript.tokens() - system).saturating_add(system.max(config.reserve()));
    ours.max(transcript.agent_tokens().unwrap_or(0))
}
