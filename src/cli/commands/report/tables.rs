//! The totals of a report, as tables.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use serde::Serialize;

use super::command;
use crate::Status;
use crate::cli::term::print::{figure, inert_line, percent, place, quantity};
use crate::cli::term::sheet::{Cell, Section};
use crate::inspect::{Causes, ReportLine, Sizes, Totals, steps};

const THE_REST: &str = "the page that --html writes has them all";

#[derive(Serialize)]
pub(super) struct Summary {
    pub headline: String,
    pub commands: Vec<String>,
    /// What the runs had set, and what they counted with.
    pub settings: Vec<String>,
    pub transcripts: usize,
    pub tokens_before: usize,
    pub tokens_after: usize,
    pub troubled: usize,
    pub cautions: Vec<String>,
    pub sections: Vec<Section>,
}

impl Summary {
    pub fn of(mut totals: Totals, cautions: Vec<String>) -> Self {
        let all = totals.all;
        let mut headline = quantity(all.transcripts, "transcript");
        if all.before > 0 {
            let (before, after) = (figure(all.before), figure(all.after));
            headline +=
                &format!(", {before} -> {after} tokens ({})", percent(all.after, all.before));
        }
        if totals.rejected > 0 {
            headline += &format!("; {} rejected", figure(totals.rejected));
        }
        let mut sections = vec![statuses(&totals)];
        if !totals.sizes_before.is_empty() {
            let before = Sizes::new(std::mem::take(&mut totals.sizes_before));
            let after = Sizes::new(std::mem::take(&mut totals.sizes_after));
            let rows = [("before", before.percentiles()), ("after", after.percentiles())];
            sections.extend([Section::percentiles("Size", rows), histogram(&before, &after)]);
        }
        sections.extend([
            stages(&totals),
            edits(&totals),
            relaxed(&totals),
            models(&totals),
            causes("Why stages failed", &totals.stage_errors),
            causes("Warnings", &totals.warnings),
            troubled(&totals),
        ]);
        sections.retain(|section| !section.rows.is_empty());
        Self {
            headline,
            commands: totals
                .invocations
                .iter()
                .map(|run| inert_line(&command::spelled(run)))
                .collect(),
            settings: settings(&totals),
            transcripts: all.transcripts,
            tokens_before: all.before,
            tokens_after: all.after,
            troubled: totals.troubled,
            cautions,
            sections,
        }
    }
}

fn settings(totals: &Totals) -> Vec<String> {
    let mut settings = BTreeSet::new();
    for (key, value) in totals.invocations.iter().flat_map(|run| &run.settings) {
        if key != "tokenizer" {
            settings.insert(format!("{key} = {}", command::text_of(key, value)));
        }
    }
    for tokenizer in totals.tokenizers.iter().take(Totals::LISTED) {
        settings.insert(format!("tokenizer = {tokenizer}"));
    }
    settings.iter().map(|setting| inert_line(setting)).collect()
}

fn statuses(totals: &Totals) -> Section {
    let mut statuses: Vec<_> = totals.statuses.iter().collect();
    statuses.sort_by_key(|(_, change)| Reverse(change.transcripts));
    let rows = statuses.into_iter().map(|(status, change)| {
        vec![
            Cell::Text(status.clone()),
            Cell::count(change.transcripts),
            Cell::share(change.transcripts, totals.all.transcripts),
            Cell::count(change.before),
            Cell::count(change.after),
        ]
    });
    Section::new("Status", &["status", "transcripts", "share", "tokens before", "after"], rows)
}

fn histogram(before: &Sizes, after: &Sizes) -> Section {
    let (old, new) = (before.percentiles(), after.percentiles());
    let steps = steps(old.min.min(new.min), old.max.max(new.max));
    let (before, after) = (before.histogram(&steps), after.histogram(&steps));
    let longest = before.iter().chain(&after).copied().max().unwrap_or(0);
    let rows = steps.iter().zip(before).zip(after).map(|((&step, before), after)| {
        let [before, after] =
            [before, after].map(|count| [Cell::count(count), Cell::bar(count, longest)]);
        std::iter::once(Cell::step(step)).chain(before).chain(after).collect()
    });
    Section::new("Transcripts by size", &["up to", "before", "", "after", ""], rows)
}

fn stages(totals: &Totals) -> Section {
    let mut stages: Vec<_> = totals.stages.iter().collect();
    stages.sort_by_key(|(_, stage)| stage.position);
    let rows = stages.into_iter().map(|(name, stage)| {
        let counts = [stage.won, stage.missed, stage.failed].map(Cell::count);
        let time = Cell::Number(format!("{:.1} s", stage.milliseconds as f64 / 1e3));
        std::iter::once(Cell::Text(name.clone())).chain(counts).chain([time]).collect()
    });
    Section::new("Stages", &["stage", "won", "missed target", "failed", "time"], rows)
}

fn edits(totals: &Totals) -> Section {
    let mut actions: Vec<_> = totals.actions.iter().collect();
    actions.sort_by_key(|(_, action)| Reverse(action.tokens));
    let rows = actions.into_iter().map(|(name, action)| {
        // These are tokens that were removed.
        let sign = match action.tokens {
            ..0 => "+",
            0 => "",
            1.. => "-",
        };
        let tokens = format!("{sign}{}", figure(action.tokens.unsigned_abs() as usize));
        vec![Cell::Text(name.clone()), Cell::count(action.transcripts), Cell::Number(tokens)]
    });
    Section::new("Edits", &["action", "transcripts", "tokens"], rows)
}

fn relaxed(totals: &Totals) -> Section {
    let row = |(key, &count): (&String, _)| vec![Cell::Text(key.clone()), Cell::count(count)];
    let rows = totals.relaxed.iter().map(row);
    Section::new("Defaults that gave way to the target", &["setting", "transcripts"], rows)
}

fn models(totals: &Totals) -> Section {
    let rows = totals.models.values().map(|usage| {
        let counts =
            [usage.calls, usage.cached, usage.input_tokens, usage.output_tokens].map(Cell::count);
        std::iter::once(Cell::Text(usage.model.clone())).chain(counts).collect()
    });
    let is_estimate = totals.models.values().any(|usage| usage.dry_run);
    Section {
        note: is_estimate.then(|| "estimates from a dry run, which sent nothing".to_owned()),
        ..Section::new("Models", &["model", "calls", "cached", "tokens in", "out"], rows)
    }
}

fn causes(title: &str, causes: &Causes) -> Section {
    let ranked = causes.ranked();
    let row = |&(count, cause): &(_, &str)| vec![Cell::count(count), Cell::Text(cause.to_owned())];
    Section::new(title, &["times", "for example"], ranked.iter().take(Totals::LISTED).map(row))
        .out_of(ranked.len(), THE_REST)
}

fn troubled(totals: &Totals) -> Section {
    let rows = totals.first_troubled.iter().map(|line| {
        [line.status.clone(), place(&line.source, line.line), problem(line)].map(Cell::Text).into()
    });
    Section::new("Needs a look", &["status", "transcript", "why"], rows)
        .out_of(totals.troubled, THE_REST)
}

/// What is wrong with a transcript that needs a look.
fn problem(line: &ReportLine) -> String {
    match (&line.error, line.lost_prompts()) {
        (Some(error), _) => error.clone(),
        (None, Some(loss)) if line.status != Status::OverBudget.name() => loss.clone(),
        _ => {
            let (after, target) = (figure(line.tokens_after), figure(line.target_tokens));
            format!("{after} tokens, for a target of {target}")
        }
    }
}
