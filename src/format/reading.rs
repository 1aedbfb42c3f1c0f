//! What a dialect makes of bytes: a [`Reading`], or a [`ReadError`].

use std::io::{self, Write};

use super::session::SessionFile;
use crate::transcript::{Conversation, Draft, Rules, Transcript};

/// Writes a draft of the transcript that was read with it.
pub(crate) trait WriteBack {
    fn write(
        &self,
        transcript: &Transcript<'_>,
        draft: &Draft,
        out: &mut dyn Write,
    ) -> io::Result<()>;

    /// The other ways to write it, if it is an agent's session.
    fn session(&self) -> Option<&dyn SessionFile> {
        None
    }
}

/// A transcript as a dialect read it.
pub(crate) struct Reading<'a> {
    pub format: &'static str,
    pub id: Option<String>,
    pub conversation: Conversation<'a>,
    pub rules: Rules,
    pub warnings: Vec<String>,
    /// Fields with token ids, which any edit makes stale.
    pub token_id_fields: Vec<&'static str>,
    /// The line of each message, where the file has one a line.
    pub lines: Vec<usize>,
    /// The line on which a second session starts, in a file that was joined from several.
    pub joint: Option<usize>,
    /// The time of the last response or tool result.
    pub last_activity: Option<jiff::Timestamp>,
    pub write_back: Box<dyn WriteBack + 'a>,
}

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
