//! What a reader hands over.

use super::{Message, Role, Text};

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

/// What an agent wrote down about its own context, beside the messages.
#[derive(Clone, Debug, Default)]
pub(crate) struct Recorded {
    /// The model that the conversation is sent to, or that wrote its last response.
    pub model: Option<String>,
    /// That of the last response, if the context has not been cut since.
    pub usage: Option<Usage>,
    /// Those of all responses, in order.
    pub usages: Vec<Usage>,
    /// The size of the model's context window.
    pub window: Option<usize>,
    /// A provider refused the context as too long, and no response has come since.
    pub has_overflowed: bool,
    /// Prompts that were typed while a turn ran, and that the agent keeps outside its messages,
    /// each after the number of messages before it.
    pub asides: Vec<(usize, String)>,
    /// What hooks added to the context, where the agent keeps that outside its messages.
    pub hook_texts: Vec<String>,
    /// In a whole history: the prompts and replies that the agent's last compaction picked from it
    /// to start the new context.
    pub carried: Vec<(Role, String)>,
}

/// The size that a provider reported for the context, up to and with one response.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Usage {
    pub tokens: usize,
    pub(super) response: usize,
}

impl Usage {
    /// A count of 0 has been reset, or was never made.
    pub fn of(tokens: usize, response: usize) -> Option<Self> {
        (tokens > 0).then_some(Self { tokens, response })
    }
}

impl Recorded {
    /// What holds for any part of the conversation.
    pub fn of_excerpt(&self) -> Self {
        Self { model: self.model.clone(), ..Self::default() }
    }

    /// Notes the `model` of the latest response, if it names one.
    pub fn note_model(&mut self, model: Option<&str>) {
        if model.is_some() && model != self.model.as_deref() {
            self.model = model.map(str::to_owned);
        }
    }

    /// Notes the `usage` of the latest response.
    pub fn measure(&mut self, usage: Option<Usage>) {
        self.usage = usage;
        if let Some(usage) = usage {
            self.usages.pop_if(|last| last.response == usage.response);
            self.usages.push(usage);
        }
    }

    /// Notes that the context has been cut.
    pub fn forget(&mut self) {
        self.usage = None;
        self.usages.clear();
    }
}
