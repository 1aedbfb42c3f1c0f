//! Problems with files, worded for the user.

use std::fmt::Display;
use std::io::{self, ErrorKind};
use std::path::Path;

/// A problem with a file or with the command, worded for the user: what, where, and what to do.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct BatchError(pub(crate) String);

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct WithAdvice(String);

impl BatchError {
    /// A `problem` with the file at `path`.
    pub(crate) fn at(path: &Path, problem: impl Display) -> Self {
        Self(format!("{}: {problem}", path.display()))
    }

    /// The message without the name of the file that it is about.
    pub(crate) fn cause_in(&self, file: &str) -> String {
        self.0.strip_prefix(&format!("{file}: ")).unwrap_or(&self.0).to_owned()
    }

    pub(crate) fn unwritable(path: &Path, error: &io::Error) -> Self {
        use ErrorKind::{
            FileTooLarge, PermissionDenied, QuotaExceeded, ReadOnlyFilesystem, StorageFull,
        };
        let has_advice = error.kind() == ErrorKind::Other && error.to_string().contains("; ");
        if has_advice {
            return Self::at(path, format!("cannot write: {error}"));
        }
        let advice = match error.kind() {
            StorageFull | QuotaExceeded | FileTooLarge => {
                "free some space, or write somewhere else"
            }
            PermissionDenied | ReadOnlyFilesystem => "write to a folder that you may change",
            _ => "check the path and run again",
        };
        Self::at(path, format!("cannot write: {error}; {advice}"))
    }
}

/// An error about what a file holds. Its `message` says what to do, so [`read_failure`] adds nothing.
pub(crate) fn bad_content(message: String) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, WithAdvice(message))
}

pub(crate) fn unreadable(path: &Path, cause: &dyn Display) -> BatchError {
    BatchError::at(path, format!("cannot read: {cause}; check the path and its permissions"))
}

/// As [`unreadable`], for the errors of reading rows, some of which have their own advice.
pub(crate) fn read_failure(path: &Path, error: &io::Error) -> BatchError {
    if error.get_ref().is_some_and(|cause| cause.is::<WithAdvice>()) {
        BatchError::at(path, error)
    } else if error.kind() == ErrorKind::OutOfMemory {
        BatchError::at(
            path,
            "a transcript does not fit in memory; allow the run more, or remove it",
        )
    } else {
        unreadable(path, error)
    }
}
