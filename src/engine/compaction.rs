//! The outcome for one transcript, as a value, and the report that is made of it.

use super::open::Origin;
use super::setup::Engine;
use crate::chain::{ChainReport, ChainRun, Conclusion};
use crate::config::Trigger;
use crate::format::ReadError;
use crate::policy::Tier;
use crate::transcript::Draft;

/// [`ChainReport`] explains the fields that it shares with this.
#[derive(Default)]
pub(crate) struct Compaction {
    pub draft: Draft,
    pub run: ChainRun,
    pub trigger: Option<Trigger>,
    pub cuts: usize,
    pub tier: Option<Tier>,
    pub nudge: Option<String>,
    /// These three are by the call's measure, while the draft's size is the sum of its parts.
    pub target: usize,
    pub before: usize,
    pub after: usize,
    pub agent_before: Option<usize>,
    pub agent_after: Option<usize>,
    pub stable_prefix: usize,
    pub last_turn: usize,
    pub relaxed: Vec<String>,
    pub pinned_turns: usize,
    pub ungrounded: usize,
    pub ungrounded_quotes: usize,
    pub warnings: Vec<String>,
}

impl Compaction {
    pub(super) fn invalid(error: ReadError) -> Self {
        let run = ChainRun { conclusion: Conclusion::Invalid(error), ..ChainRun::default() };
        Self { run, ..Self::default() }
    }

    /// What is left of it when the original is kept after all: what was tried, and no edit.
    pub(super) fn withdrawn(self, conclusion: Conclusion) -> Self {
        Self {
            run: ChainRun { conclusion, compactor: None, ..self.run },
            trigger: self.trigger,
            target: self.target,
            before: self.before,
            after: self.before,
            agent_before: self.agent_before,
            agent_after: self.agent_before,
            stable_prefix: self.before,
            last_turn: self.last_turn,
            relaxed: self.relaxed,
            pinned_turns: self.pinned_turns,
            warnings: self.warnings,
            ..Self::default()
        }
    }

    /// All of the report but what only bytes can tell. Its `line` is counted from 0.
    pub(super) fn into_report(self, engine: &Engine, origin: &Origin) -> ChainReport {
        let status = self.run.conclusion.status();
        let (winning_stage, error, line) = match self.run.conclusion {
            Conclusion::Compacted { winner } => (winner, None, 0),
            Conclusion::Unchanged | Conclusion::OverBudget => (None, None, 0),
            Conclusion::Failed(cause) => (None, Some(cause), 0),
            Conclusion::Invalid(error) => (None, Some(error.cause), error.line),
        };
        let mut llm = engine.config().unused_model();
        if let Some(usage) = &self.run.usage {
            llm.get_or_insert_default().add(usage);
        }
        ChainReport {
            version: ChainReport::VERSION,
            line,
            id: origin.id.clone(),
            format: origin.format.map(str::to_owned),
            tokenizer: origin.tokenizer.clone(),
            status,
            trigger: self.trigger,
            cuts: self.cuts,
            tier: self.tier,
            nudge: self.nudge,
            last_activity: origin.last_activity.map(|time| time.to_string()),
            target_tokens: self.target,
            tokens_before: self.before,
            tokens_after: self.after,
            last_turn: self.last_turn,
            stable_prefix_tokens: self.stable_prefix,
            agent_tokens_before: self.agent_before,
            agent_tokens_after: self.agent_after,
            winning_stage,
            compactor: self.run.compactor,
            stages: self.run.stages,
            llm,
            edits: self.draft.edits,
            relaxed: self.relaxed,
            ungrounded: self.ungrounded,
            ungrounded_quotes: self.ungrounded_quotes,
            pinned_turns: self.pinned_turns,
            warnings: [&origin.warnings[..], &self.warnings, &self.run.warnings].concat(),
            error,
            settings: engine.settings.clone(),
            config_hash: engine.config_hash.clone(),
            ..ChainReport::default()
        }
    }
}

/// The report of what could not be read.
pub(crate) fn unread_report(engine: &Engine, error: ReadError) -> ChainReport {
    let origin = Origin { tokenizer: engine.counter.name().to_owned(), ..Origin::default() };
    Compaction::invalid(error).into_report(engine, &origin)
}
