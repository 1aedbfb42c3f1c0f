//! How a transcript ended up, and what the chain did for it.

use super::report::{StageOutcome, Status};
use crate::format::ReadError;
use crate::llm::ModelUsage;

/// A report's status, winner and error all come from this, so that they cannot disagree.
#[derive(Clone, Default)]
pub(crate) enum Conclusion {
    /// With the stage that won, unless blocks were only merged or rows only cut.
    Compacted {
        winner: Option<String>,
    },
    #[default]
    Unchanged,
    OverBudget,
    /// The original stays, for this cause.
    Failed(String),
    Invalid(ReadError),
}

impl Conclusion {
    pub fn status(&self) -> Status {
        match self {
            Self::Compacted { .. } => Status::Compacted,
            Self::Unchanged => Status::Unchanged,
            Self::OverBudget => Status::OverBudget,
            Self::Failed(_) => Status::Failed,
            Self::Invalid(_) => Status::Invalid,
        }
    }
}

/// What the stages did. By default none has run.
#[derive(Clone, Default)]
pub(crate) struct ChainRun {
    pub conclusion: Conclusion,
    /// What made the draft, whether or not it won.
    pub compactor: Option<String>,
    pub stages: Vec<StageOutcome>,
    pub usage: Option<ModelUsage>,
    pub warnings: Vec<String>,
}

impl ChainRun {
    /// Adds what a model was asked for in another run for the same transcript.
    pub fn add_usage(&mut self, usage: Option<ModelUsage>) {
        if let Some(usage) = usage {
            self.usage.get_or_insert_default().add(&usage);
        }
    }

    /// Notes that the transcript has changed, although no stage may have won.
    pub fn note_edit(&mut self) {
        if let Conclusion::Unchanged = self.conclusion {
            self.conclusion = Conclusion::Compacted { winner: None };
        }
    }

    /// This run, and then a `later` one on its result.
    pub fn followed_by(mut self, later: Self) -> Self {
        self.add_usage(later.usage);
        self.stages.extend(later.stages);
        self.warnings.extend(later.warnings);
        self.compactor = later.compactor.or(self.compactor);
        if later.conclusion.status() != Status::Unchanged {
            self.conclusion = later.conclusion;
        }
        self
    }

    /// Adds the run for another block of the same transcript. The stages that stay are those of
    /// the block that fell back furthest.
    pub fn add_block(&mut self, other: Self) {
        self.add_usage(other.usage);
        for warning in other.warnings {
            if !self.warnings.contains(&warning) {
                self.warnings.push(warning);
            }
        }
        let is_worse = match (&self.conclusion, &other.conclusion) {
            (_, Conclusion::Failed(_)) => true,
            (Conclusion::Failed(_), _) => false,
            (_, Conclusion::Compacted { .. }) => other.stages.len() > self.stages.len(),
            _ => false,
        };
        if is_worse {
            self.conclusion = other.conclusion;
            self.compactor = other.compactor;
            self.stages = other.stages;
        }
    }
}
