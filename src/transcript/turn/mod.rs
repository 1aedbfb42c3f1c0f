//! Dividing messages into [`Turn`]s, numbered as they were before any compaction.

pub(super) mod turn_set;
mod unfinished;

use std::ops::Range;

use super::{Block, Message, Role, TurnSet, bonds};

/// One model response, the results that answer its calls, and the user messages directly
/// before it.
#[derive(Clone, Debug)]
pub struct Turn {
    pub(super) messages: Range<usize>,
    /// The index of the response; the end of the turn if it is still to come.
    pub(crate) response: usize,
    pub(super) number: usize,
    pub(super) tokens: usize,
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

pub(super) fn divide(messages: &[Message<'_>], blocks: &[Block]) -> Vec<Turn> {
    let is_response = |message: &Message<'_>| message.role == Role::Assistant;
    let Some(first) = messages.iter().position(is_response) else { return Vec::new() };

    let mut last_result = vec![0; messages.len()];
    for (index, message) in messages.iter().enumerate() {
        for call in message.parts.iter().filter_map(|part| part.call) {
            last_result[call.message] = index;
        }
    }

    for work in bonds::server_work(messages) {
        let opened = work.opened.unwrap_or(work.last);
        last_result[opened] = last_result[opened].max(work.last);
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
