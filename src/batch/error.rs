//! Problems with files, worded for the user.

/// A problem with a file or with the command, worded for the user: what, where, and what to do.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct BatchError(pub(crate) String);

impl BatchError {
    /// The message without the name of the file that it is about.
    pub(crate) fn cause_in(&self, file: &str) -> String {
        self.0
            .strip_prefix(file)
            .and_then(|rest| rest.strip_prefix(": "))
            .unwrap_or(&self.0)
            .to_owned()
    }

    pub(crate) fn unwritable(path: &std::path::Path, error: &std::io::Error) -> Self {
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

impl From<crate::archive::ArchiveError> for BatchError {
    fn from(error: crate::archive::ArchiveError) -> Self {
        Self(error.to_string())
    }
}
