//! Dividing messages into [`Turn`]s, numbered as they were before any compaction.

use std::ops::Range;

use super::{Block, Conversation, Message, Role, Transcript, TurnSet, bonds};

/// One model response, the results that answer its calls, and the user messages directly
/// before it.
#[derive(Clone, Debug)]
pub struct Turn {
    messages: Range<usize>,
    /// The index of the response; the end of the turn if it is still to come.
    pub(crate) response: usize,
    number: usize,
    tokens: usize,
}

impl Turn {
    /// The indices of the turn's messages.
    pub fn messages(&self) -> Range<usize> {
        self.messages.clone()
    }

    /// The turn's number from 1, counting the turns that earlier compactions folded.
    pub fn number(&self) -> usize {
        self.number
    }

    /// The size of the turn's messages.
    pub fn tokens(&self) -> usize {
        self.tokens
    }
}

impl<'a> Transcript<'a> {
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
}

pub(super) fn divide(messages: &[Message<'_>], blocks: &[Block]) -> Vec<Turn> {
    let is_response = |message: &Message<'_>| message.role == Role::Assistant;
    let Some(first) = messages.iter().position(is_response) else { return Vec::new() };

    let mut last_result = vec![0; messages.len()];
    for (index, message) in messages.iter().enumerate() {
        for call in message.parts.iter().filter_map(|part| part.call) {
            last_result[call.message] = index;
        }
    }

    for span in bonds::spans(messages) {
        let opened = span.opened.unwrap_or(span.last);
        last_result[opened] = last_result[opened].max(span.last);
    }

    let mut starts = vec![first];
    let mut has_response = false;
    let mut open_until = first;
    for (index, message) in messages.iter().enumerate().skip(first) {
        let trails = message.is_answer() || message.role == Role::Other;
        if has_response && !trails && index > open_until {
            starts.push(index);
            has_response = false;
        }
        has_response |= is_response(message);
        open_until = open_until.max(last_result[index]);
    }

    let folded = TurnSet::union(blocks.iter().map(|block| &block.header.turns));
    let ends = starts.iter().copied().skip(1).chain([messages.len()]);
    let ranges = starts.iter().copied().zip(ends);
    ranges
        .zip(folded.absent_numbers())
        .map(|((start, end), number)| {
            let members = &messages[start..end];
            Turn {
                messages: start..end,
                response: members.iter().position(is_response).map_or(end, |at| start + at),
                number,
                tokens: members.iter().map(Message::tokens).sum(),
            }
        })
        .collect()
}
