//! Many transcripts at once. [`Inputs`] finds the files, and [`stream`] cuts them into rows,
//! works on those in a thread pool, and hands the results back in order as [`Event`]s.
//! [`compact`] is the run that writes them to a [`Destination`].

mod compact;
mod convert;
mod input;
mod journal;
mod marks;
mod output;
mod pipeline;
mod restore;
mod stream;

pub(crate) use compact::{Observer, compact};
pub(crate) use convert::Converting;
pub(crate) use input::files::{Input, Inputs, nothing_in, read_failure, shared_file, unreadable};
pub(crate) use input::shard::Shard;
pub(crate) use input::single::row_at;
pub(crate) use input::split::{Contents, Row, Splitter};
pub(crate) use journal::Journal;
pub(crate) use journal::reports::{find_reports, incomplete_runs};
pub(crate) use journal::resume::Run;
pub(crate) use marks::{Marks, addressed};
pub(crate) use output::archiver::Archiver;
pub(crate) use output::destination::Destination;
pub(crate) use output::mark_transfer::marked_blocks;
pub(crate) use output::rejects::Rejects;
pub(crate) use restore::RestoredFile;
pub(crate) use stream::{Ending, Event, Options, stream};

/// A problem with a file or with the command, worded for the user: what, where, and what to do.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct BatchError(pub String);

impl BatchError {
    /// The message without the name of the file that it is about.
    pub fn cause_in(&self, file: &str) -> String {
        self.0
            .strip_prefix(file)
            .and_then(|rest| rest.strip_prefix(": "))
            .unwrap_or(&self.0)
            .to_owned()
    }

    pub fn unwritable(path: &std::path::Path, error: &std::io::Error) -> Self {
        use std::io::ErrorKind::{
            FileTooLarge, PermissionDenied, QuotaExceeded, ReadOnlyFilesystem, StorageFull,
        };
        if error.kind() == std::io::ErrorKind::Other && error.to_string().contains("; ") {
            return Self(format!("{}: cannot write: {error}", path.display()));
        }
        let advice = match error.kind() {
            StorageFull | QuotaExceeded | FileTooLarge => {
                "free some space, or write somewhere else"
            }
            PermissionDenied | ReadOnlyFilesystem => "write to a folder that you may change",
            _ => "check the path and run again",
        };
        Self(format!("{}: cannot write: {error}; {advice}", path.display()))
    }
}
