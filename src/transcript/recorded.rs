//! What an agent wrote down about its own context, beside the messages.

use super::{Message, Transcript};

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Recorded {
    pub usage: Option<Usage>,
    /// A provider refused the context as too long, and no response has come since.
    pub has_overflowed: bool,
}

/// The size that a provider reported for the context, up to and with one response.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Usage {
    tokens: usize,
    response: usize,
}

impl Usage {
    /// A count of 0 has been reset, or was never made.
    pub fn of(tokens: usize, response: usize) -> Option<Self> {
        (tokens > 0).then_some(Self { tokens, response })
    }
}

impl Transcript<'_> {
    /// The agent's own figure for the size: its last usage, and our count of what came after.
    pub(crate) fn agent_tokens(&self) -> Option<usize> {
        let Usage { tokens, response } = self.recorded.usage?;
        let later = self.messages.iter().skip(response + 1).map(Message::tokens);
        Some(later.fold(tokens, usize::saturating_add))
    }
}
