//! A conversation, whatever its format. A [`Transcript`] is an immutable view of [`Message`]s
//! grouped into [`Turn`]s. A [`Plan`] lists edits against it, and [`apply`] resolves a plan into
//! a [`Draft`], which is counted and valid and is all that a format ever writes.

pub(crate) mod block;
mod conversation;
mod edit;
pub(crate) mod grounding;
mod message;
mod meter;
mod prefix;
mod prompt;
mod turn;
pub(crate) mod validity;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

pub(crate) use block::Block;
use conversation::MOST_DECODED_BYTES;
pub(crate) use conversation::{Answer, Conversation, Recorded, Usage};
pub use edit::apply::PlanError;
pub(crate) use edit::apply::{IMAGE_MARKER, INTERRUPTED_ROUND, apply};
pub(crate) use edit::draft::{Change, Draft, MessageEdit};
pub use edit::draft::{Edit, EditAction};
pub(crate) use edit::fold::Fold;
pub use edit::plan::Plan;
pub(crate) use edit::plan::{Merge, Replacement};
pub(crate) use grounding::quotes;
pub(crate) use message::part::{Bond, CallSyntax, Form, Media, Seal, Standing, sealed_tokens};
pub use message::part::{Part, PartId, PartKind};
pub(crate) use message::text::Text;
pub(crate) use message::{Bill, Host};
pub use message::{Message, Role};
pub(crate) use meter::Meter;
pub(crate) use prompt::is_prompt;
use rustc_hash::FxHashMap;
pub use turn::Turn;
pub(crate) use turn::turn_set::TurnSet;
pub use validity::rules::Purpose;
pub(crate) use validity::rules::Rules;
use validity::{bonds, pairing};

use crate::text::arguments::Argument;
use crate::tokens::{Family, TokenCounter};

/// One conversation, counted and divided into turns.
pub struct Transcript<'a> {
    pub(crate) system: Option<Message<'a>>,
    pub(crate) tools: Option<Text<'a>>,
    pub(crate) blocks: Vec<Block>,
    pub(crate) overhead: usize,
    /// What a block that is made of it says about getting removed text back, if anything.
    pub(crate) recall_line: String,
    pub(crate) recorded: Recorded,
    messages: Vec<Message<'a>>,
    turns: Vec<Turn>,
    latest_prompt: Option<usize>,
    outside_tokens: usize,
    /// The size of the longest answer, if the row compares some.
    pub(crate) answer_tokens: Option<usize>,
    tokens: usize,
    counter: Arc<dyn TokenCounter>,
    analysis: Analysis,
}

impl<'a> Transcript<'a> {
    pub(crate) fn new(
        mut conversation: Conversation<'a>,
        counter: Arc<dyn TokenCounter>,
        overhead: usize,
    ) -> Self {
        conversation.keep_decoded();
        let Conversation { system, tools, messages, answers, recorded } = &mut conversation;
        let family = recorded.model.as_deref().map(Family::of).unwrap_or_default();
        let in_answers = answers.iter_mut().flat_map(|(_, answer)| answer);
        for message in system.iter_mut().chain(messages).chain(in_answers) {
            message.count(&*counter, family, overhead);
        }
        let outside_tokens = system.as_ref().map_or(0, Message::tokens)
            + tools.as_ref().map_or(0, |tools| tools.count(&*counter));
        let answer_tokens =
            answers.iter().map(|(_, answer)| answer.iter().map(Message::tokens).sum()).max();
        Self::of_counted(conversation, counter, overhead, outside_tokens, answer_tokens)
    }

    fn of_counted(
        conversation: Conversation<'a>,
        counter: Arc<dyn TokenCounter>,
        overhead: usize,
        outside_tokens: usize,
        answer_tokens: Option<usize>,
    ) -> Self {
        let Conversation { system, tools, mut messages, recorded, .. } = conversation;
        let blocks = block::find_all(&mut messages);
        prompt::mark_all(&mut messages);
        pairing::link_results(&mut messages);
        bonds::close_to_text(&mut messages);
        let own_tokens: usize = messages.iter().map(Message::tokens).sum();
        Self {
            answer_tokens,
            turns: turn::divide(&messages, &blocks),
            latest_prompt: prompt::latest(&messages),
            tokens: outside_tokens + own_tokens + answer_tokens.unwrap_or(0),
            system,
            tools,
            blocks,
            overhead,
            recall_line: String::new(),
            recorded,
            messages,
            outside_tokens,
            counter,
            analysis: Analysis::default(),
        }
    }

    /// A transcript in which every size is 0, for work of which counting would be the most.
    pub(crate) fn uncounted(conversation: Conversation<'a>) -> Self {
        struct Uncounted;

        impl TokenCounter for Uncounted {
            fn name(&self) -> &str {
                "none"
            }

            fn count(&self, _: &str) -> usize {
                0
            }
        }

        Self::new(conversation, Arc::new(Uncounted), 0)
    }

    /// A transcript of `messages`, counted as this one is, whose turns have the given `numbers`.
    pub(crate) fn excerpt(
        &self,
        messages: Vec<Message<'a>>,
        numbers: impl Iterator<Item = usize>,
    ) -> Self {
        let conversation = Conversation {
            messages,
            recorded: self.recorded.of_excerpt(),
            ..Conversation::default()
        };
        let mut excerpt = Self::new(conversation, self.counter.clone(), self.overhead);
        excerpt.turns.iter_mut().zip(numbers).for_each(|(turn, number)| turn.number = number);
        excerpt
    }

    /// This transcript with other `messages`, which are counted as its own are.
    pub(crate) fn with_messages(&self, messages: Vec<Message<'a>>) -> Self {
        let mut conversation = Conversation {
            system: self.system.clone(),
            tools: self.tools.clone(),
            messages,
            answers: Vec::new(),
            recorded: self.recorded.clone(),
        };
        conversation.keep_decoded();
        let counter = self.counter.clone();
        Self::of_counted(
            conversation,
            counter,
            self.overhead,
            self.outside_tokens,
            self.answer_tokens,
        )
    }

    /// Gives `message` the size that it would have in this transcript, by an equal `counter`.
    pub(crate) fn count(&self, message: &mut Message<'_>, counter: &dyn TokenCounter) {
        let family = self.recorded.model.as_deref().map(Family::of).unwrap_or_default();
        message.count(counter, family, self.overhead);
    }

    /// The same as a past that something else goes on from, so that all of it can be folded. The
    /// preamble is part of the first turn, and no prompt is the latest.
    pub(crate) fn into_past(mut self) -> Self {
        self.latest_prompt = None;
        if let Some(first) = self.turns.first_mut() {
            first.messages.start = 0;
            first.tokens = self.messages[first.messages()].iter().map(Message::tokens).sum();
        }
        self
    }

    /// The messages, in order.
    pub fn messages(&self) -> &[Message<'a>] {
        &self.messages
    }

    /// The turns, in order. The messages before the first response are in none of them.
    pub fn turns(&self) -> &[Turn] {
        &self.turns
    }

    /// The size of everything that the model sees.
    pub fn tokens(&self) -> usize {
        self.tokens
    }

    /// The counter that measured this transcript.
    pub fn counter(&self) -> &dyn TokenCounter {
        &*self.counter
    }

    /// The part at `id`, if there is one.
    pub fn part(&self, id: PartId) -> Option<&Part<'a>> {
        id.in_messages(&self.messages)
    }

    /// The parts of the messages in `range`, each with its address.
    pub fn parts(&self, range: Range<usize>) -> impl Iterator<Item = (PartId, &Part<'a>)> {
        let messages = range.filter_map(|index| Some((index, self.messages.get(index)?)));
        messages.flat_map(|(index, message)| message.parts_at(index))
    }

    /// The arguments of the call at `at`.
    pub(crate) fn arguments(&self, at: PartId) -> Cow<'_, [Argument]> {
        let parse = || self.part(at).map(Part::arguments).unwrap_or_default();
        match self.analysis.arguments.get_or_init(|| newest_calls(&self.messages)).get(&at) {
            Some(parsed) => Cow::Borrowed(parsed.get_or_init(parse)),
            None => Cow::Owned(parse()),
        }
    }

    /// What a person said in the result at `at`, with the question that it answers.
    pub(crate) fn answer_at(&self, at: PartId) -> Option<&str> {
        let answers = self.analysis.answers.get_or_init(|| {
            let answer = |(at, part)| Some((at, prompt::answer_in(part, &self.messages)?));
            self.parts(0..self.messages.len()).filter_map(answer).collect()
        });
        answers.get(&at).map(String::as_str)
    }

    /// The size of a `text` that a plan adds.
    fn count_added(&self, text: &str) -> usize {
        let mut counts = self.analysis.counts.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&(_, tokens)) = counts.iter().find(|(counted, _)| counted == text) {
            return tokens;
        }
        let tokens = self.counter.count(text);
        counts.insert(0, (text.to_owned(), tokens));
        counts.truncate(MOST_COUNTS);
        tokens
    }

    /// The size of the system prompt and the tool schemas.
    pub(crate) fn system_tokens(&self) -> usize {
        let leading = self.messages.iter().take_while(|message| message.role() == Role::System);
        self.outside_tokens + leading.map(Message::tokens).sum::<usize>()
    }

    /// The size of the tool schemas.
    pub(crate) fn schema_tokens(&self) -> usize {
        self.outside_tokens - self.system.as_ref().map_or(0, Message::tokens)
    }

    /// The index of the turn that holds a message.
    pub(crate) fn turn_of(&self, message: usize) -> Option<usize> {
        self.turns.partition_point(|turn| turn.messages().start <= message).checked_sub(1)
    }

    /// The original number of the turn that holds a message; 0 in the preamble.
    pub(crate) fn turn_number_of(&self, message: usize) -> usize {
        self.turn_of(message).map_or(0, |turn| self.turns[turn].number())
    }

    /// The messages that stay so that the latest prompt does: the prompt with any orphan results
    /// after it, or its whole turn where it stands among the results.
    pub(crate) fn latest_prompt(&self) -> Range<usize> {
        let Some(prompt) = self.latest_prompt else { return 0..0 };
        match self.turn_of(prompt).map(|turn| &self.turns[turn]) {
            Some(turn) if prompt > turn.response => turn.messages(),
            _ => {
                // If these went only with their turn, a second run, to which they may be
                // preamble, could fold that turn where the first could not.
                let orphans =
                    self.messages[prompt + 1..].iter().take_while(|message| message.is_answer());
                prompt..prompt + 1 + orphans.count()
            }
        }
    }

    /// The id that a new block gets.
    pub(crate) fn next_block_id(&self) -> u32 {
        self.blocks.iter().map(|block| block.header.id).max().unwrap_or(0).saturating_add(1)
    }
}

impl std::fmt::Debug for Transcript<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut fields = formatter.debug_struct("Transcript");
        fields.field("messages", &self.messages).field("tokens", &self.tokens);
        fields.finish_non_exhaustive()
    }
}

/// About the bytes of a token, and of what a parsed call takes beside its text.
const BYTES_A_TOKEN: usize = 4;
const BYTES_A_CALL: usize = 200;
const MOST_COUNTS: usize = 3;

/// What is worked out once about a transcript's text, on demand. Policy, the stages and grounding
/// share it.
#[derive(Default)]
struct Analysis {
    /// The newest calls only, so that a huge session is not held twice.
    arguments: OnceLock<FxHashMap<PartId, OnceLock<Vec<Argument>>>>,
    answers: OnceLock<FxHashMap<PartId, String>>,
    /// The texts with blocks that were counted last, since many plans in a row have the same.
    counts: Mutex<Vec<(String, usize)>>,
}

fn newest_calls(messages: &[Message<'_>]) -> FxHashMap<PartId, OnceLock<Vec<Argument>>> {
    let mut calls = FxHashMap::default();
    let mut bytes = 0;
    let parts =
        messages.iter().enumerate().rev().flat_map(|(index, message)| message.parts_at(index));
    for (at, call) in parts.filter(|(_, part)| part.kind() == PartKind::Call) {
        bytes += BYTES_A_CALL + call.tokens() * BYTES_A_TOKEN;
        if bytes > MOST_DECODED_BYTES {
            break;
        }
        calls.insert(at, OnceLock::new());
    }
    calls
}
