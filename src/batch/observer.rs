//! What a run tells whoever started it.

use super::BatchError;
use crate::chain::ChainReport;

/// Follows a run, for the progress bar and the closing summary.
pub(crate) trait Observer {
    fn transcript(&mut self, report: &ChainReport);
    /// A transcript failed for a problem that is told once for its whole file.
    fn unwritten(&mut self, report: &ChainReport);
    fn progress(&mut self, bytes: usize);
    /// A file held no transcripts of ours. There is a `lookalike` warning if it seems to hold some.
    fn skipped(&mut self, lookalike: Option<&BatchError>);
    /// A file could not be read or written. The run goes on.
    fn problem(&mut self, problem: &BatchError);
}
