//! Many transcripts at once. [`Inputs`] finds the files, and [`stream`] cuts them into rows,
//! works on those in a thread pool, and hands the results back in order as [`Event`]s.
//! A [`Batch`] says what to compact and where it goes, and becomes a [`Run`](job::Run).

pub(crate) mod blocks;
mod compact;
mod convert;
mod gate;
mod input;
mod job;
mod journal;
mod marks;
mod output;
mod pipeline;
mod stream;

pub(crate) use gate::{Coverage, FileFinding, Gate, Severity, Waivers};
pub(crate) use input::files::{Input, Inputs, nothing_in, shared_file};
pub(crate) use input::shard::Shard;
pub(crate) use input::skipped::{SkipReason, Skipped};
pub use job::{Batch, Output};
pub(crate) use journal::Journal;
pub(crate) use journal::reports::{find_reports, incomplete_runs};
pub(crate) use marks::{Marks, addressed};
pub(crate) use output::destination::Destination;
pub(crate) use output::mark_transfer::marked_blocks;
pub(crate) use stream::{Ending, Event, Options, stream};

use crate::chain::ChainReport;
pub(crate) use crate::format::Row;
pub(crate) use crate::fs::{BatchError, read_failure, unreadable};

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
