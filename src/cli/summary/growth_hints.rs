//! The hints of the closing summary that are about idleness and tiers.

use super::Tally;
use crate::policy::arming::is_armed;
use crate::text::plural;
use crate::{CompactionConfig, Trigger};

/// Why nothing changed, where `idle` or `pressure` was the only way that anything could.
pub(in crate::cli) fn nothing_fired(config: &CompactionConfig) -> Option<String> {
    if is_armed(config, Trigger::Idle) {
        Some("nothing is both idle and over the target".to_owned())
    } else {
        is_armed(config, Trigger::Pressure).then(|| {
            "no tier has blocks to merge or shrink; see `tcompact blocks list`, or lower --window"
                .to_owned()
        })
    }
}

/// Why a setting for `idle` or for the tiers had no effect.
pub(in crate::cli) fn unused_settings(config: &CompactionConfig, tally: &Tally) -> Vec<String> {
    let remedy = if config.when.is_some() { "add pressure to --when" } else { "give --window too" };
    let tiers = (config.sets_a_tier() && !is_armed(config, Trigger::Pressure))
        .then(|| format!("the tiers had no effect, since the pressure trigger is off; {remedy}"));
    idleness(config, tally).into_iter().chain(tiers).collect()
}

fn idleness(config: &CompactionConfig, tally: &Tally) -> Option<String> {
    let Some(after) = config.idle_after() else {
        let is_named = config.when.as_ref().is_some_and(|when| when.contains(&Trigger::Idle));
        return (is_named || config.now.is_some())
            .then(|| "the idle trigger is off; give --idle-after, as in 30m".to_owned());
    };
    if !is_armed(config, Trigger::Idle) {
        Some("--idle-after had no effect, since the idle trigger is off; add idle to --when".into())
    } else if tally.undated > 0 {
        Some(format!(
            "{} had no timestamp on the last response or tool result, and can never be idle",
            plural(tally.undated, "transcript")
        ))
    } else if tally.idle > 0 {
        None
    } else if tally.triggered > 0 {
        Some("--idle-after had no effect, since another trigger fired; use --when idle".to_owned())
    } else {
        Some(format!(
            "no transcript over the target of {} has been idle for {after:#}; lower --idle-after or --target",
            config.target()
        ))
    }
}
