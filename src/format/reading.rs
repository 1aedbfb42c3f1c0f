//! What a dialect makes of bytes: a [`Reading`].

use super::WriteBack;
use crate::transcript::{Conversation, Rules};

/// A transcript as a dialect read it.
pub(crate) struct Reading<'a> {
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
    /// The time of the last response or tool result.
    pub last_activity: Option<jiff::Timestamp>,
    pub write_back: Box<dyn WriteBack + 'a>,
}
