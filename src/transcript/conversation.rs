//! What a reader hands over.

use super::{Message, Recorded, Text};

/// A compaction reads a text about five times, so the newest stay decoded. The bound keeps a huge
/// session from taking twice its size.
pub(super) const MOST_DECODED_BYTES: usize = 2 << 20;

/// A row's completion, or one of the answers that it compares, after its name. It follows the
/// messages, and is never edited.
pub(crate) type Answer<'a> = (&'static str, Vec<Message<'a>>);

/// What a reader found, before anything is counted.
#[derive(Clone, Default)]
pub(crate) struct Conversation<'a> {
    /// A system prompt that the format keeps outside its messages.
    pub system: Option<Message<'a>>,
    pub tools: Option<Text<'a>>,
    pub messages: Vec<Message<'a>>,
    pub answers: Vec<Answer<'a>>,
    pub recorded: Recorded,
}

impl Conversation<'_> {
    /// Decodes the newest texts once for all who read them.
    pub fn keep_decoded(&mut self) {
        let mut room = MOST_DECODED_BYTES;
        for part in self.messages.iter_mut().rev().flat_map(|message| &mut message.parts) {
            part.text.keep_decoded(&mut room);
        }
    }

    pub fn into_owned(self) -> Conversation<'static> {
        let owned = |all: Vec<Message<'_>>| all.into_iter().map(Message::into_owned).collect();
        Conversation {
            system: self.system.map(Message::into_owned),
            tools: self.tools.map(Text::into_owned),
            messages: owned(self.messages),
            answers: self.answers.into_iter().map(|(name, answer)| (name, owned(answer))).collect(),
            recorded: self.recorded,
        }
    }
}
