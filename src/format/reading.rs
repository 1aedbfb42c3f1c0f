//! What a dialect makes of bytes: a [`Reading`], or a [`ReadError`].

use super::WriteBack;
use crate::transcript::{Conversation, Rules};

/// A transcript as a dialect read it.
pub(crate) struct Reading<'a> {
    /// The name of its format in the registry. A dialect leaves it empty.
    pub format: &'static str,
    pub id: Option<String>,
    pub conversation: Conversation<'a>,
    pub rules: Rules,
    pub warnings: Vec<String>,
    /// It holds token ids, which any edit makes stale.
    pub has_token_ids: bool,
    /// The line of each message, where the file has one a line.
    pub lines: Vec<usize>,
    /// The line on which a second session starts, in a file that was joined from several.
    pub joint: Option<usize>,
    /// Most of a session's messages are left out, for no reason that its agent would have.
    pub is_mostly_unread: bool,
    /// The time of the last response or tool result.
    pub last_activity: Option<jiff::Timestamp>,
    pub write_back: Box<dyn WriteBack + 'a>,
}

impl<'a> Reading<'a> {
    /// A reading with only what every format has.
    pub(super) fn new(
        conversation: Conversation<'a>,
        rules: Rules,
        write_back: impl WriteBack + 'a,
    ) -> Self {
        Self {
            format: "",
            id: None,
            conversation,
            rules,
            warnings: Vec::new(),
            has_token_ids: false,
            lines: Vec::new(),
            joint: None,
            is_mostly_unread: false,
            last_activity: None,
            write_back: Box::new(write_back),
        }
    }
}

/// Why bytes are not a transcript. It never quotes them.
#[derive(Clone, Debug, thiserror::Error)]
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
