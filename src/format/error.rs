//! Why bytes could not be read.

/// Why bytes are not a transcript. It never quotes them.
#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct ReadError {
    /// The line within the bytes, from 0.
    pub(crate) line: usize,
    pub(crate) cause: String,
}

impl ReadError {
    /// The line within the bytes at which the fault is, from 1.
    pub fn line(&self) -> usize {
        self.line + 1
    }

    pub(crate) fn new(cause: impl Into<String>) -> Self {
        Self { line: 0, cause: cause.into() }
    }
}
