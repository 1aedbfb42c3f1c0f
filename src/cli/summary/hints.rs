//! The end of the closing summary: why nothing happened, or why a setting had no effect, and
//! which flag would change that.

use super::Tally;
use crate::cli::term::print::figure;
use crate::policy::arming::is_armed;
use crate::text::plural;
use crate::{CompactionConfig, Status, Trigger};

pub(in crate::cli) fn of(
    config: &CompactionConfig,
    tally: &Tally,
    is_in_place: bool,
) -> Vec<String> {
    let mut hints = Vec::new();
    if tally.transcripts() == tally.count(Status::Invalid) {
        return hints;
    }
    if tally.count(Status::OverBudget) > tally.training.rejected(Status::OverBudget) {
        hints.push(over_budget(config, is_in_place));
    }
    let did_nothing =
        tally.count(Status::Unchanged) + tally.count(Status::Invalid) == tally.transcripts();
    if did_nothing && !tally.training.has_converted {
        hints.push(nothing_changed(config, tally));
    } else {
        hints.extend(unused_settings(config, tally));
    }
    hints.extend(unused_threshold(config));
    hints.extend(unused_idle_after(config, tally));
    if config.sets_a_tier() && !is_armed(config, Trigger::Pressure) {
        let remedy =
            if config.when.is_some() { "add pressure to --when" } else { "give --window too" };
        hints.push(format!("the tiers had no effect, since the pressure trigger is off; {remedy}"));
    }
    hints.extend(unused_endpoint(config));
    hints.into_iter().map(|hint| format!("note: {hint}")).collect()
}

/// The same for a run with `--split`, which has no zones and no triggers.
pub(in crate::cli) fn of_split(config: &CompactionConfig, tally: &Tally) -> Vec<String> {
    let mut hints = Vec::new();
    if tally.count(Status::OverBudget) > 0 {
        let cause = "no response fits beside their system prompt, tools and first prompt";
        hints.push(format!("over_budget transcripts gave no row, since {cause}; raise --target"));
    }
    let unused = given(&[
        ("--keep-first", config.keep_first_turns.is_some()),
        ("--keep-recent", config.keep_recent_turns.is_some()),
        ("--pin", config.pin.is_some()),
        ("--pin-tool", config.pin_tools.is_some()),
        ("--scope", config.compaction_scope.is_some()),
        ("--tool-lines", config.tool_output_max_lines.is_some()),
        ("--tool-tokens", config.tool_output_max_tokens.is_some()),
        ("--when", config.when.is_some()),
        ("--force", config.force),
    ]);
    if let Some(flags) = unused {
        hints.push(format!("{flags} had no effect, since --split keeps every turn as it is"));
    }
    hints.extend(unused_endpoint(config));
    hints.into_iter().map(|hint| format!("note: {hint}")).collect()
}

fn over_budget(config: &CompactionConfig, is_in_place: bool) -> String {
    let held = given(&[
        ("--keep-first", config.keep_first_turns.is_some()),
        ("--keep-recent", config.keep_recent_turns.is_some()),
        ("--pin", config.pin.is_some()),
        ("--pin-tool", config.pin_tools.is_some()),
        ("--min-recent", config.min_recent() > 1),
    ]);
    let fate = if is_in_place {
        "were left as they were"
    } else if config.is_dry_run {
        "would be written as small as the chain can make them"
    } else {
        "were written as small as the chain can make them"
    };
    let other = held.map_or(String::new(), |flags| format!(", or ask for less with {flags}"));
    let size = if config.meter.is_some() { "--meter" } else { "--target" };
    format!("over_budget transcripts {fate}; raise {size}{other}")
}

fn nothing_changed(config: &CompactionConfig, tally: &Tally) -> String {
    let largest = figure(tally.largest);
    if config.is_live() {
        format!(
            "no request needs a cut (the largest has {largest} tokens); lower --target to see one"
        )
    } else if is_armed(config, Trigger::Forced) {
        let kept = config.keep_first().saturating_add(config.keep_recent());
        format!(
            "nothing to fold beyond the {kept} first and recent turns; lower --keep-first or --keep-recent, or give a --target"
        )
    } else if tally.triggered > 0
        && is_armed(config, Trigger::Target)
        && !is_armed(config, Trigger::Threshold)
    {
        "nothing can be removed: all of it is preamble, pins or the floor; lower --min-recent"
            .to_owned()
    } else if tally.triggered > 0
        || (is_armed(config, Trigger::Target) && !is_armed(config, Trigger::Threshold))
    {
        format!(
            "nothing is over the target of {} (the largest has {largest} tokens); lower --target, or use --force",
            config.target()
        )
    } else if is_armed(config, Trigger::Threshold) {
        let limit = figure(config.threshold().saturating_sub(config.reserve()));
        format!(
            "no conversation is over the threshold of {limit} tokens (the largest has {largest}); lower --window or --target, or use --force"
        )
    } else if is_armed(config, Trigger::Idle) {
        "nothing is both idle and over the target".to_owned()
    } else if is_armed(config, Trigger::Pressure) {
        "no tier has blocks to merge or shrink; see `tcompact blocks list`, or lower --window"
            .to_owned()
    } else {
        "no trigger in --when can fire; give a --target, or use --force".to_owned()
    }
}

fn unused_settings(config: &CompactionConfig, tally: &Tally) -> Vec<String> {
    let for_blocks = given(&[
        ("--focus", config.focus().is_some()),
        ("--summary-tokens", config.max_summary_tokens.is_some()),
    ]);
    let limits = given(&[
        ("--tool-lines", config.tool_output_max_lines.is_some_and(|lines| lines > 0)),
        ("--tool-tokens", config.tool_output_max_tokens.is_some_and(|tokens| tokens > 0)),
    ]);
    let pins =
        given(&[("--pin", config.pin.is_some()), ("--pin-tool", config.pin_tools.is_some())]);
    let mut hints = Vec::new();
    if tally.folded == 0
        && let Some(flags) = for_blocks
    {
        hints.push(format!(
            "no turn was folded, so no block shows {flags}; lower --target, or use --force"
        ));
    }
    if tally.shortened == 0
        && let Some(flags) = limits
    {
        hints.push(format!(
            "{flags} had no effect: no kept output after the first turns is that long"
        ));
    }
    if tally.pinned == 0
        && let Some(flags) = pins
    {
        hints.push(format!("{flags} had no effect: no turn of a compacted transcript matches"));
    }
    hints
}

fn unused_threshold(config: &CompactionConfig) -> Option<String> {
    let flags = given(&[
        ("--reserve", config.system_prompt_tokens.is_some()),
        ("--compact-at", config.compact_at_pct.is_some()),
        ("--headroom", config.compact_budget_threshold_pct.is_some()),
    ])?;
    if is_armed(config, Trigger::Forced) {
        Some(format!("{flags} had no effect, since the compaction is forced; drop --force"))
    } else if is_armed(config, Trigger::Threshold) {
        None
    } else {
        let remedy =
            if config.when.is_some() { "add threshold to --when" } else { "give --window too" };
        Some(format!("{flags} had no effect, since the threshold trigger is off; {remedy}"))
    }
}

fn unused_idle_after(config: &CompactionConfig, tally: &Tally) -> Option<String> {
    let Some(after) = config.idle_after() else {
        let is_named = config.when.as_ref().is_some_and(|when| when.contains(&Trigger::Idle));
        if is_named || config.now.is_some() {
            return Some("the idle trigger is off; give --idle-after, as in 30m".to_owned());
        }
        return None;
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

fn unused_endpoint(config: &CompactionConfig) -> Option<String> {
    let has_endpoint = config.base_url.is_some() || config.provider.is_some();
    if !has_endpoint || config.model_name().is_some() {
        return None;
    }
    Some("no model was asked, since none is named; give --model too".to_owned())
}

/// The flags that were given, as a list.
fn given(flags: &[(&str, bool)]) -> Option<String> {
    let given: Vec<&str> =
        flags.iter().filter(|(_, is_given)| *is_given).map(|(flag, _)| *flag).collect();
    (!given.is_empty()).then(|| given.join(", "))
}
