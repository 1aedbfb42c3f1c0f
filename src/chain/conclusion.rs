//! How a transcript ended up. A report's status, winner and error are set from this alone, so
//! that they cannot disagree.

use super::{ChainReport, Status};

pub(crate) enum Conclusion {
    /// With the stage that won, unless blocks were only merged or rows only cut.
    Compacted {
        winner: Option<String>,
    },
    Unchanged,
    OverBudget,
    /// The original stays, for this cause.
    Failed(String),
    /// `line` is counted from 0 within the transcript.
    Invalid {
        line: usize,
        cause: String,
    },
}

impl ChainReport {
    pub(crate) fn conclude(&mut self, conclusion: Conclusion) {
        (self.status, self.winning_stage, self.error) = match conclusion {
            Conclusion::Compacted { winner } => (Status::Compacted, winner, None),
            Conclusion::Unchanged => (Status::Unchanged, None, None),
            Conclusion::OverBudget => (Status::OverBudget, None, None),
            Conclusion::Failed(cause) => (Status::Failed, None, Some(cause)),
            Conclusion::Invalid { line, cause } => {
                self.line = line;
                (Status::Invalid, None, Some(cause))
            }
        };
    }

    /// Makes this the report of a transcript whose result was not written, for this `cause`.
    pub(crate) fn fail(&mut self, cause: String) {
        self.keep_original();
        self.conclude(Conclusion::Failed(cause));
    }
}
