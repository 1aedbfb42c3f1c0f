//! What the contract never drops, and how large that is at its shortest.

use std::collections::BTreeSet;
use std::ops::Range;

use tcompact::{CompactionConfig, Purpose};

use super::read::{Chat, Message, Role};
use super::without_blocks;

/// The most that a bare marker costs, and a block with nothing in it.
const MARKER_TOKENS: usize = 22;
const BLOCK_TOKENS: usize = 45;

/// The messages of each turn. The preamble is in none.
pub fn turns(messages: &[Message]) -> Vec<Range<usize>> {
    let mut turns: Vec<Range<usize>> = Vec::new();
    let mut has_response = false;
    for (index, message) in messages.iter().enumerate() {
        let is_response = message.role == Role::Assistant;
        match turns.last_mut() {
            None if !is_response => continue,
            Some(turn) if !has_response || !message.outputs.is_empty() => turn.end += 1,
            _ => {
                turns.push(index..index + 1);
                has_response = false;
            }
        }
        has_response |= is_response;
    }
    turns
}

pub fn latest_prompt(messages: &[Message]) -> Option<usize> {
    messages.iter().rposition(|message| {
        let has_text = !without_blocks(&message.prose.concat()).trim().is_empty();
        message.role == Role::User && (has_text || message.other_parts > 0)
    })
}

/// The messages of the pinned turns. Pins are plain words here, and so are the tools' names.
pub fn pinned(messages: &[Message], config: &CompactionConfig) -> BTreeSet<usize> {
    let is_training = config.purpose == Some(Purpose::Training);
    let has_pin = |message: &Message| {
        let outputs = message.outputs.iter().map(|output| &output.text);
        let signed = message.signed_thoughts.iter().filter(|_| is_training);
        let texts = message.prose.iter().chain(outputs).chain(&message.thoughts).chain(signed);
        let matches = |pin: &String| texts.clone().any(|text| without_blocks(text).contains(pin));
        let calls =
            |tool: &String| !message.calls.is_empty() && message.raw().concat().contains(tool);
        config.pin.iter().flatten().any(matches) || config.pin_tools.iter().flatten().any(calls)
    };
    let turns = turns(messages).into_iter();
    turns.filter(|turn| messages[turn.clone()].iter().any(has_pin)).flatten().collect()
}

/// The preamble, the pins, the floor, and the zones that the user set.
pub fn never_dropped(messages: &[Message], config: &CompactionConfig) -> BTreeSet<usize> {
    let turns = turns(messages);
    let preamble = 0..turns.first().map_or(messages.len(), |turn| turn.start);
    let floor = messages.len().saturating_sub(config.terminal_min_recent.unwrap_or(4).max(1));
    let spans_all = config.compaction_scope.is_none();
    let first = config.keep_first_turns.filter(|_| spans_all).unwrap_or(0);
    let recent = config.keep_recent_turns.filter(|_| spans_all).unwrap_or(0);
    let stays = |(index, turn): &(usize, &Range<usize>)| {
        turn.end > floor || *index < first || index + recent >= turns.len()
    };
    let kept = turns.iter().enumerate().filter(stays).flat_map(|(_, turn)| turn.clone());
    preamble.chain(kept).chain(pinned(messages, config)).collect()
}

/// A size that the transcript can surely reach, when the user set no zones and no pins.
pub fn reachable_size(chat: &Chat, config: &CompactionConfig) -> usize {
    let messages = &chat.messages;
    let overhead = config.message_overhead.unwrap_or(3);
    let mut kept = never_dropped(messages, config);
    let first_response = turns(messages).first().map_or(messages.len(), |turn| turn.start);
    kept.extend(latest_prompt(messages));
    // A prompt that cannot be joined to another needs the turns on both sides of it.
    let has_image = |&at: &usize| messages[at].role == Role::User && messages[at].other_parts > 0;
    for prompt in kept.clone().into_iter().filter(has_image) {
        let touches = |turn: &Range<usize>| turn.start <= prompt && prompt <= turn.end;
        kept.extend(turns(messages).into_iter().filter(touches).flatten());
    }
    let saving = |(index, message): (usize, &Message)| match kept.contains(&index) {
        _ if index < first_response => 0,
        true => message.outputs.iter().map(|it| it.tokens.saturating_sub(shortest(&it.text))).sum(),
        false => message.tokens + overhead,
    };
    let saved: usize = messages.iter().enumerate().map(saving).sum();
    chat.tokens(overhead) - saved + BLOCK_TOKENS + overhead
}

/// Each of Hermes's results keeps its tags and has a marker of its own.
fn shortest(output: &str) -> usize {
    MARKER_TOKENS * output.matches("<tool_response>").count().max(1)
}
