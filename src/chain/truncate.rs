//! The stage that cannot fail, and the wrapper that makes it the end of a chain.

use super::{Context, ContextCompactor, StageError};
use crate::transcript::Plan;

/// Cuts tool outputs to their limits and drops the oldest middle turns, leaving only a marker.
#[derive(Clone, Copy, Debug, Default)]
pub struct TruncatingCompactor {
    preserve_recent: usize,
}

impl TruncatingCompactor {
    /// A truncator that keeps at least the newest `preserve_recent` messages.
    pub fn new(preserve_recent: usize) -> Self {
        Self { preserve_recent }
    }
}

impl ContextCompactor for TruncatingCompactor {
    fn compact(&self, context: &Context<'_>) -> Result<Plan, StageError> {
        let transcript = context.transcript();
        let preserved = transcript.messages().len().saturating_sub(self.preserve_recent);
        let mut candidates = context.middle();
        candidates.retain(|&turn| transcript.turns()[turn].messages().end <= preserved);
        Ok(context.give_back(context.fold_fewest(&candidates, |_| 0)))
    }
}

/// A truncator that is held to a floor, whatever it was set to keep.
#[derive(Clone, Copy, Debug)]
pub struct TerminalCapture {
    truncator: TruncatingCompactor,
}

impl TerminalCapture {
    /// Keeps the larger of the truncator's own number of messages and `min_recent`, and at least one.
    pub(crate) fn new(truncator: &TruncatingCompactor, min_recent: usize) -> Self {
        Self {
            truncator: TruncatingCompactor::new(truncator.preserve_recent.max(min_recent).max(1)),
        }
    }

    /// The number of newest messages that survive.
    pub(crate) fn min_recent(&self) -> usize {
        self.truncator.preserve_recent
    }
}

impl ContextCompactor for TerminalCapture {
    fn compact(&self, context: &Context<'_>) -> Result<Plan, StageError> {
        self.truncator.compact(context)
    }
}
