//! What a compaction run tells its user: problems as they are met, and a closing summary.

pub(super) mod hints;
mod sessions;
mod training;

use std::collections::BTreeMap;

use sessions::SessionTally;
use training::{TrainingTally, listing};

use super::Verdict;
use super::term::print::{figure, place, skipped};
use super::term::progress::Progress;
use crate::batch::{BatchError, Observer};
use crate::inspect::Causes;
use crate::text::plural;
use crate::{ChainReport, EditAction, Engine, ModelUsage, Status, Target, Trigger};

/// Past these the terminal would scroll, and the report has them all.
const MOST_ERRORS: usize = 50;
const MOST_WARNINGS: usize = 5;

/// The counts of a run.
#[derive(Default)]
pub(super) struct Tally {
    statuses: BTreeMap<Status, usize>,
    wins: BTreeMap<String, usize>,
    model: ModelTally,
    tokens_before: usize,
    tokens_after: usize,
    skipped: usize,
    errors: usize,
    warnings: usize,
    pub problems: usize,
    pub largest: usize,
    pub triggered: usize,
    pub fell_back: usize,
    pub folded: usize,
    pub shortened: usize,
    pub pinned: usize,
    pub sessions: SessionTally,
    pub training: TrainingTally,
    pub idle: usize,
    pub undated: usize,
    nudges: usize,
    merged: usize,
    raised: usize,
}

pub(super) struct Summary {
    tally: Tally,
    progress: Progress,
    is_quiet: bool,
    /// Warnings about the settings, which many reports repeat, and whether each has been printed.
    standing: Vec<(&'static str, bool)>,
    meter: Option<Target>,
}

impl Summary {
    pub fn new(progress: Progress, is_quiet: bool, skipped: usize, engine: &Engine) -> Self {
        let standing = engine
            .chain
            .warning()
            .into_iter()
            .chain(crate::engine::TEMPLATE_WARNINGS)
            .map(|warning| (warning, false))
            .collect();
        let tally = Tally { skipped, ..Tally::default() };
        Self { tally, progress, is_quiet, standing, meter: engine.config().meter }
    }

    pub fn finish(self) -> Tally {
        self.progress.finish();
        self.tally
    }

    /// How far `report` is from what was asked for, in the units that it was asked in.
    fn shortfall(&self, report: &ChainReport) -> String {
        if let Some((meter, shown)) = self.meter.zip(report.agent_tokens_after) {
            return format!("the agent will show about {}, for --meter {meter}", figure(shown));
        }
        let sizes = report.stages.iter().map(|stage| stage.tokens_after);
        let least = figure(sizes.fold(report.tokens_after, usize::min));
        format!("{least} tokens at the least, for a target of {}", figure(report.target_tokens))
    }

    fn warn(&mut self, report: &ChainReport, warning: &str) {
        self.tally.warnings += 1;
        if !self.is_quiet && self.tally.warnings <= MOST_WARNINGS {
            self.note("warning", report, warning);
        }
    }

    fn note(&self, kind: &str, report: &ChainReport, message: &str) {
        self.progress.note(&format!("{kind}: {}: {message}", place(&report.source, report.line)));
    }
}

impl Observer for Summary {
    fn transcript(&mut self, report: &ChainReport) {
        self.tally.add(report);
        if report.rejected
            && let Some(error) = &report.error
        {
            self.warn(report, &format!("rejected: {error}"));
        } else if let Some(error) = &report.error {
            self.tally.errors += 1;
            if self.tally.errors <= MOST_ERRORS {
                let mut message = error.clone();
                for stage in &report.stages {
                    if let Some(cause) = &stage.error {
                        message += &format!("; {}: {cause}", stage.name);
                    }
                }
                self.note("error", report, &message);
            }
        }
        if report.status == Status::OverBudget {
            self.warn(report, &format!("over budget: {}", self.shortfall(report)));
        }
        if let Some(nudge) = &report.nudge
            && !self.is_quiet
            && self.tally.nudges <= MOST_WARNINGS
        {
            self.note("nudge", report, nudge);
        }
        for warning in &report.warnings {
            match self.standing.iter_mut().find(|(standing, _)| standing == warning) {
                Some((_, is_printed @ false)) if !self.is_quiet => {
                    *is_printed = true;
                    self.progress.note(&format!("warning: {warning}"));
                }
                Some(_) => {}
                None => self.warn(report, warning),
            }
        }
    }

    fn unwritten(&mut self, report: &ChainReport) {
        self.tally.add(report);
    }

    fn progress(&mut self, bytes: usize) {
        self.progress.advance(bytes);
    }

    fn skipped(&mut self, lookalike: Option<&BatchError>) {
        if let Some(problem) = lookalike {
            self.progress.note(&skipped(problem));
        }
        self.tally.skipped += 1;
    }

    fn problem(&mut self, problem: &BatchError) {
        self.tally.problems += 1;
        self.progress.note(&format!("error: {problem}"));
    }
}

impl Tally {
    pub fn count(&self, status: Status) -> usize {
        self.statuses.get(&status).copied().unwrap_or(0)
    }

    pub fn transcripts(&self) -> usize {
        self.statuses.values().sum()
    }

    pub fn verdict(&self) -> Verdict {
        let kept = |status| self.count(status) - self.training.rejected(status);
        if self.problems + kept(Status::Invalid) > 0 {
            Verdict::Trouble
        } else if kept(Status::OverBudget) + kept(Status::Failed) > 0 {
            Verdict::Faults
        } else {
            Verdict::Fine
        }
    }

    pub fn lines(&self) -> Vec<String> {
        let mut first = plural(self.transcripts(), "transcript");
        let statuses = self.statuses.iter().map(|(status, &count)| (status.name(), count));
        first = listing(&first, statuses).unwrap_or(first);
        if self.skipped > 0 {
            first = format!("{first}; {} skipped", plural(self.skipped, "other file"));
        }
        let mut lines = vec![first];
        let rounded = self.tokens_after * 100 + self.tokens_before / 2;
        if let Some(percent) = rounded.checked_div(self.tokens_before) {
            let (before, after) = (figure(self.tokens_before), figure(self.tokens_after));
            lines.push(format!("tokens: {before} -> {after} ({percent}%)"));
        }
        lines.extend(self.training.lines());
        lines.extend(self.sessions.figures());
        if !self.wins.is_empty() {
            let wins = self.wins.iter().map(|(stage, &count)| format!("{stage} {}", figure(count)));
            lines.push(format!("wins: {}", Vec::from_iter(wins).join(", ")));
        }
        if self.raised > 0 {
            lines.push(format!(
                "the target was too small for {}, where only what is never dropped is left",
                plural(self.raised, "transcript")
            ));
        }
        if self.merged > 0 {
            lines.push(format!(
                "earlier blocks were merged or shrunk in {}",
                plural(self.merged, "transcript")
            ));
        }
        lines.extend(self.model.lines());
        for (count, shown, kind) in [
            (self.errors, MOST_ERRORS, "more error"),
            (self.warnings, MOST_WARNINGS, "more warning"),
            (self.nudges, MOST_WARNINGS, "more nudge"),
        ] {
            if count > shown {
                lines.push(format!(
                    "{} not shown; the report (--report FILE) has them all",
                    plural(count - shown, kind)
                ));
            }
        }
        lines
    }

    fn add(&mut self, report: &ChainReport) {
        let has = |action| usize::from(report.edits.iter().any(|edit| edit.action == action));
        *self.statuses.entry(report.status).or_default() += 1;
        if let Some(stage) = &report.winning_stage {
            *self.wins.entry(stage.clone()).or_default() += 1;
        }
        self.model.add(report);
        self.tokens_before += report.tokens_before;
        self.tokens_after += report.tokens_after;
        self.largest = self.largest.max(report.tokens_before);
        self.triggered += usize::from(report.trigger.is_some());
        self.fell_back += usize::from(!report.passed_over().is_empty());
        self.folded += has(EditAction::Folded);
        self.shortened += has(EditAction::Shortened);
        self.pinned += report.pinned_turns;
        self.training.add(report);
        if report.conversion.is_none() {
            self.sessions.add(report);
        }
        self.idle += usize::from(report.trigger == Some(Trigger::Idle));
        self.undated += usize::from(report.format.is_some() && report.last_activity.is_none());
        self.nudges += usize::from(report.nudge.is_some());
        self.raised += usize::from(
            report.status == Status::Compacted && report.relaxed.iter().any(|key| key == "target"),
        );
        self.merged += has(EditAction::BlockMerged);
    }
}

const MOST_CAUSES: usize = 3;

/// What the closing summary says of a model: what it cost, and why its stages failed.
#[derive(Default)]
struct ModelTally {
    usage: Option<ModelUsage>,
    failures: Causes,
}

impl ModelTally {
    pub fn add(&mut self, report: &ChainReport) {
        let Some(usage) = &report.llm else { return };
        self.usage.get_or_insert_default().add(usage);
        for stage in &report.stages {
            let Some(error) = &stage.error else { continue };
            self.failures.add(&format!("{}: {error}", stage.name));
        }
    }

    pub fn lines(&self) -> Vec<String> {
        let Some(usage) = &self.usage else { return Vec::new() };
        let mut lines = vec![format!(
            "model {}: {}{}, {} tokens in, {} out; {} from the cache",
            usage.model,
            if usage.dry_run { "nothing was sent; a run would take about " } else { "" },
            plural(usage.calls, "call"),
            figure(usage.input_tokens),
            figure(usage.output_tokens),
            figure(usage.cached),
        )];
        let line = |(count, cause)| format!("failed on {}: {cause}", plural(count, "transcript"));
        lines.extend(self.failures.ranked().into_iter().take(MOST_CAUSES).map(line));
        lines
    }
}
