//! The sum of a report's lines. Anyone can edit a report, so no sum may overflow.

use std::collections::{BTreeMap, BTreeSet};

use super::{Causes, Invocation, ReportLine};
use crate::ModelUsage;

#[derive(Default)]
pub(crate) struct Totals {
    /// The first few of the runs that the lines are from.
    pub invocations: Vec<Invocation>,
    pub all: Change,
    pub statuses: BTreeMap<String, Change>,
    pub rejected: usize,
    pub sizes_before: Vec<usize>,
    pub sizes_after: Vec<usize>,
    pub stages: BTreeMap<String, StageTotals>,
    pub actions: BTreeMap<String, ActionTotals>,
    pub models: BTreeMap<String, ModelUsage>,
    pub relaxed: BTreeMap<String, usize>,
    pub stage_errors: Causes,
    pub warnings: Causes,
    pub tokenizers: BTreeSet<String>,
    pub newest_version: u32,
    /// How many lines need a look, and the first of them.
    pub troubled: usize,
    pub first_troubled: Vec<ReportLine>,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Change {
    pub transcripts: usize,
    pub before: usize,
    pub after: usize,
}

#[derive(Default)]
pub(crate) struct StageTotals {
    /// The furthest place that it had in a chain.
    pub position: usize,
    pub won: usize,
    /// It gave a valid plan that was too large.
    pub missed: usize,
    pub failed: usize,
    pub milliseconds: usize,
}

#[derive(Default)]
pub(crate) struct ActionTotals {
    pub transcripts: usize,
    pub tokens: i64,
}

impl Totals {
    /// As many as a summary lists of anything.
    pub const LISTED: usize = 10;

    pub fn add(&mut self, line: ReportLine) {
        self.all.add(&line);
        self.statuses.entry(line.status.clone()).or_default().add(&line);
        self.rejected += usize::from(line.rejected);
        self.newest_version = self.newest_version.max(line.version);
        if line.has_size() {
            self.sizes_before.push(line.tokens_before);
            self.sizes_after.push(line.tokens_after);
            self.tokenizers.insert(line.tokenizer.clone());
        }
        self.add_invocation(&line);
        self.add_stages(&line);
        self.add_edits(&line);
        if let Some(usage) = &line.llm {
            self.models.entry(usage.model.clone()).or_default().add(usage);
        }
        for key in &line.relaxed {
            *self.relaxed.entry(key.clone()).or_default() += 1;
        }
        line.warnings.iter().for_each(|warning| self.warnings.add(warning));
        if line.needs_a_look() {
            self.troubled += 1;
            if self.first_troubled.len() < Self::LISTED {
                self.first_troubled.push(line);
            }
        }
    }

    fn add_invocation(&mut self, line: &ReportLine) {
        let Some(settings) = &line.settings else { return };
        if let Some(known) = self.invocations.iter_mut().find(|run| run.settings == *settings) {
            known.add(&line.source);
        } else if self.invocations.len() < Self::LISTED {
            self.invocations.push(Invocation::new(settings.clone(), &line.source));
        }
    }

    fn add_stages(&mut self, line: &ReportLine) {
        for (position, stage) in line.stages.iter().enumerate() {
            let totals = self.stages.entry(stage.name.clone()).or_default();
            totals.position = totals.position.max(position);
            totals.milliseconds = totals.milliseconds.saturating_add(stage.duration_ms);
            let has_won = line.winning_stage.is_some() && position + 1 == line.stages.len();
            if !stage.success {
                totals.failed += 1;
            } else if has_won {
                totals.won += 1;
            } else {
                totals.missed += 1;
            }
            if let Some(error) = &stage.error {
                self.stage_errors.add(&format!("{}: {error}", stage.name));
            }
        }
    }

    fn add_edits(&mut self, line: &ReportLine) {
        let mut seen = BTreeSet::new();
        for edit in &line.edits {
            let totals = self.actions.entry(edit.action.clone()).or_default();
            totals.transcripts += usize::from(seen.insert(&edit.action));
            totals.tokens = totals.tokens.saturating_add(edit.tokens);
        }
    }
}

impl Change {
    fn add(&mut self, line: &ReportLine) {
        self.transcripts += 1;
        self.before = self.before.saturating_add(line.tokens_before);
        self.after = self.after.saturating_add(line.tokens_after);
    }
}
