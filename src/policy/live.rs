//! When a running agent's request is cut, and how deep. A cut throws away the provider's cache, so
//! it must buy room for many turns.

use super::arming::is_armed;
use super::{Budget, Policy, Zones};
use crate::config::{CompactionConfig, Target, Trigger};
use crate::transcript::{PartKind, Rules, Transcript};

/// The share of the free room that a cut leaves filled. docs/live.md has the measurements.
const PERCENT_LEFT: usize = 20;

/// The size that a request may have.
#[derive(Clone, Copy)]
pub(crate) struct Ceiling {
    pub tokens: usize,
    /// What crossing it fires. With none, it only says how deep another trigger cuts.
    pub trigger: Option<Trigger>,
}

/// What one cut aims at.
pub(crate) struct Depth {
    pub aim: usize,
    pub zones: Zones,
    /// What must stay leaves so little room that the next cut will follow soon.
    pub is_cramped: bool,
}

/// The ceiling for requests whose system prompt and tools take `system` tokens.
pub(crate) fn ceiling(config: &CompactionConfig, system: usize) -> Ceiling {
    let conversation = config.threshold().saturating_sub(system.max(config.reserve()));
    let mut limits = vec![(system + conversation, Trigger::Threshold)];
    if let Some(Target::Tokens(tokens)) = config.target {
        limits.insert(0, (tokens, Trigger::Target));
    }
    let armed = limits.iter().filter(|(_, trigger)| is_armed(config, *trigger));
    match armed.min_by_key(|(tokens, _)| *tokens) {
        Some(&(tokens, trigger)) => Ceiling { tokens, trigger: Some(trigger) },
        None => Ceiling { tokens: limits[0].0, trigger: None },
    }
}

/// The cut of `request` for a `ceiling` by our own count.
pub(crate) fn depth(
    request: &Transcript<'_>,
    policy: &Policy,
    rules: Rules,
    mut zones: Zones,
    ceiling: usize,
) -> Depth {
    let least = Budget::least_useful(request, policy, rules, zones.clone(), ceiling);
    let cramped_from = ceiling - ceiling / 4;
    let Some(room) = ceiling.checked_sub(least) else {
        // Last resorts are needed, and they must free some room too.
        return Depth { aim: cramped_from, zones, is_cramped: true };
    };

    // The model has not seen the newest outputs yet. If they were cut, it would ask for them again.
    let newest = request.turns().last().map_or(0..0, |turn| turn.messages());
    let outputs = request.parts(newest).filter(|(_, part)| part.kind() == PartKind::Result);
    let unseen: usize = outputs.map(|(_, part)| part.tokens()).sum();
    let config = &policy.config;
    let has_exact_limit =
        config.tool_output_max_lines.is_some() || config.tool_output_max_tokens.is_some();
    let for_unseen = if has_exact_limit { 0 } else { unseen.min(room / 2) };
    if unseen > 0 && for_unseen == unseen {
        zones.unseen = request.turns().len().checked_sub(1);
    }
    let aim = least + for_unseen + (room - for_unseen) / 100 * PERCENT_LEFT;
    Depth { aim, zones, is_cramped: least > cramped_from }
}
