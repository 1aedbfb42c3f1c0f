//! What a format and a purpose demand of an output, as plain data.

use serde::{Deserialize, Serialize};

use crate::text::media_marks;

/// What the compacted transcript is for.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Purpose {
    /// A provider will accept it, so signed reasoning that an edit invalidates is removed.
    #[default]
    Replay,
    /// An assistant message is kept whole or not at all, and roles keep alternating.
    Training,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Rules {
    pub purpose: Purpose,
    /// The format needs strict alternation whatever the purpose.
    pub alternates: bool,
    /// Its provider refuses a conversation that does not alternate, or opens with a response.
    pub refuses_same_role: bool,
    /// A system message after the start must follow a user message, and come before a response or last.
    pub places_system: bool,
    /// All the results of a response share one message.
    pub one_result_message: bool,
    /// Other messages may come between a call and its result.
    pub results_may_lag: bool,
    /// The conversation began on the provider's server, so its first calls may be missing.
    pub continues_stored_history: bool,
    /// It is an agent's session, where neighbours of one role are normal.
    pub is_session: bool,
    /// Each mark such as `<image>` in its text stands for one entry of a list beside the messages.
    pub has_media_marks: bool,
    /// Some item can be read only because others show the format, and a fold may take those.
    pub has_vague_items: bool,
    /// The first message in which a secret was replaced, which is an edit like any other.
    pub first_redacted: Option<usize>,
}

impl Rules {
    /// `text`, which we wrote, without anything that the format would take for more than text.
    pub fn inert(self, text: String) -> String {
        if self.has_media_marks { media_marks::spelled_out(text) } else { text }
    }

    /// Whether only a response may follow a result.
    pub fn is_strict(self) -> bool {
        self.alternates || self.purpose == Purpose::Training
    }
}
