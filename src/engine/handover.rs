//! One block for a whole history, for an agent that keeps its latest messages itself. It reads a
//! bounded excerpt, so that it takes about as long for any session.

use std::error::Error;
use std::fmt::Write;

use super::open::Opened;
use super::plan::plan;
use super::request::Request;
use super::setup::Engine;
use crate::config::{CompactionConfig, Target};
use crate::policy::Zones;
use crate::text::boundary_before;
use crate::transcript::{
    Block, Conversation, Message, Part, PartKind, Role, Rules, Standing, Text, Transcript, TurnSet,
    block,
};

/// From the newest turns back: up to how many bytes each [`Detail`] is read.
const WHOLE_BYTES: usize = 2_000_000;
const CALLS_BYTES: usize = WHOLE_BYTES + 300_000;
const TALK_BYTES: usize = CALLS_BYTES + 300_000;
/// No text is read beyond this many bytes, which is more than an agent lets a tool return.
const LONGEST_TEXT: usize = 1_000_000;
/// The first prompts set the task and its rules, however long ago that was.
const FIRST_PROMPTS: usize = 20;
/// The target is this much more than the block, for the message that holds it.
const SURROUNDINGS: usize = 8;

#[derive(Clone, Copy, Eq, PartialEq)]
enum Detail {
    Whole,
    /// Calls and outputs keep only their ends.
    Calls,
    /// Only prompts, and the replies that come before them.
    Talk,
}

/// The block, or blocks, for all of `history` within `tokens`. None if nothing happened in it.
pub(crate) fn handover(
    history: &Transcript<'_>,
    tokens: usize,
    config: CompactionConfig,
    recall_line: &str,
) -> Result<Option<String>, Box<dyn Error + Send + Sync>> {
    let config = CompactionConfig {
        force: true,
        target: Some(Target::Tokens(tokens + SURROUNDINGS)),
        max_summary_tokens: Some(tokens),
        ..config
    };
    let engine = Engine::new(config)?;
    let (numbers, turns): (Vec<_>, Vec<_>) = turns_to_read(history).into_iter().unzip();
    let messages = turns.into_iter().flatten().collect();
    let excerpt = engine.counted(Conversation::default()).excerpt(messages, numbers.into_iter());
    let mut excerpt = excerpt.into_past();
    recall_line.clone_into(&mut excerpt.recall_line);
    let zones = Zones::all_middle(&excerpt);
    let rules = Rules { is_session: true, results_may_lag: true, ..Rules::default() };
    let opened = Opened::of(excerpt, rules);
    let request = Request { zones: Some(&zones), ..Request::default() };
    let draft = plan(&engine, &opened, &request)?.draft;
    let mut blocks = block::find_all(&mut draft.to_messages(&opened.transcript));
    name_all_turns(&mut blocks, history);
    Ok(blocks.into_iter().map(|block| block.text).reduce(|all, next| all + "\n\n" + &next))
}

/// The turns of `history` that the config pins, as text to follow its block. Of those, the newest
/// that fit `most_bytes` are given whole.
pub(crate) fn pinned_turns(engine: &Engine, history: &Transcript<'_>, most_bytes: usize) -> String {
    let zones = Zones::new(history, &engine.policy, 1);
    let mut all = String::new();
    for (index, turn) in history.turns().iter().enumerate().rev() {
        if !zones.is_pinned(index) {
            continue;
        }
        let number = turn.number();
        let mut text = format!("\n\n[pinned turn {number}]\n");
        for (at, part) in history.parts(turn.messages()) {
            let own = part.own_text();
            text += &match (part.kind(), history.messages()[at.message].role) {
                (PartKind::Call, _) => format!("did: {} {own}\n", part.tool_names().join(", ")),
                (PartKind::Result, _) => block::output_section(number, "", &own),
                (PartKind::Text, Role::Assistant) => format!("said: {own}\n"),
                (PartKind::Text, Role::User) => format!("user: {own}\n"),
                _ => continue,
            };
        }
        let _ = write!(text, "[end of pinned turn {number}]");
        if all.len() + text.len() <= most_bytes {
            all.insert_str(0, &text);
        }
    }
    all
}

/// Has `blocks` name the turns that were not read too, and none that is still to be answered. The
/// messages after them then go on from the right number.
fn name_all_turns(blocks: &mut [Block], history: &Transcript<'_>) {
    let answered = history.turns().iter().rfind(|turn| turn.response < turn.messages().end);
    let mut first = 1;
    for block in blocks {
        let last = block.header.turns.last().min(answered.map_or(0, |turn| turn.number()));
        if first <= last {
            let named = format!(": turns {} folded", block.header.turns);
            let all = format!(": turns {} folded", TurnSet::span(first, last));
            block.text = block.text.replacen(&named, &all, 1);
            first = last + 1;
        }
    }
}

/// Turns with their numbers, oldest first. The preamble is part of the first.
fn turns_to_read<'a>(history: &Transcript<'a>) -> Vec<(usize, Vec<Message<'a>>)> {
    let (turns, messages) = (history.turns(), history.messages());
    let range_of = |turn: usize| match turn {
        0 => 0..turns[0].messages().end,
        _ => turns[turn].messages(),
    };
    // What was typed while a turn ran is answered by the next.
    let asides_of = |turn: usize| {
        let (asides, response) = (history.recorded.asides.iter(), turns[turn].response);
        let since = turn.checked_sub(1).map_or(0, |previous| turns[previous].response + 1);
        let until = if turn + 1 == turns.len() { usize::MAX } else { response };
        asides
            .filter(move |(at, _)| (since..=until).contains(at))
            .map(|(_, text)| Message::new(Role::User).with_text(text.clone()))
    };
    let is_asked = |turn: usize| {
        turn < turns.len()
            && (messages[range_of(turn)].iter().any(Message::is_prompt)
                || asides_of(turn).next().is_some())
    };
    let last_early =
        (0..turns.len()).filter(|&turn| is_asked(turn)).take(FIRST_PROMPTS).last().unwrap_or(0);
    let (mut read, mut spent) = (Vec::new(), 0);
    for turn in (0..turns.len()).rev() {
        let detail = match spent {
            ..WHOLE_BYTES => Detail::Whole,
            WHOLE_BYTES..CALLS_BYTES => Detail::Calls,
            _ if spent < TALK_BYTES || turn <= last_early => Detail::Talk,
            _ => continue,
        };
        if detail == Detail::Talk && !is_asked(turn) && !is_asked(turn + 1) {
            continue;
        }
        let mut own = Vec::from_iter(
            messages[range_of(turn)].iter().filter_map(|message| abridged(message, detail)),
        );
        let response = own.iter().position(|message| message.role == Role::Assistant);
        if response.is_none() {
            own.push(Message::new(Role::Assistant).with_text("…"));
        }
        let place = response.unwrap_or(own.len() - 1);
        own.splice(place..place, asides_of(turn));
        spent +=
            own.iter().flat_map(Message::parts).map(|part| part.text().len() + 40).sum::<usize>();
        read.push((turns[turn].number(), own));
    }
    read.reverse();
    read
}

fn abridged<'a>(message: &Message<'a>, detail: Detail) -> Option<Message<'a>> {
    let most = |part: &Part<'_>| match (part.kind(), detail) {
        _ if !part.ours.is_empty() => Some(usize::MAX),
        // What later requests need, such as the tools that a search declared, the agent keeps itself.
        _ if part.standing != Standing::None => None,
        (PartKind::Text | PartKind::Result, Detail::Whole) => Some(LONGEST_TEXT),
        (PartKind::Text, _) => {
            (message.is_prompt() || message.role == Role::Assistant).then_some(3_000)
        }
        (PartKind::Result, Detail::Calls) => Some(400),
        (PartKind::Call, Detail::Whole | Detail::Calls) => Some(usize::MAX),
        _ => None,
    };
    let clipped = message.parts().iter().filter_map(|part| {
        let (most, mut own) = (most(part)?, part.clone());
        let text = part.text();
        if text.len() > most {
            let [head, tail] =
                [most / 2, text.len() - most / 2].map(|at| boundary_before(&text, at));
            own.text = Text::Plain([&text[..head], "\n…\n", &text[tail..]].concat().into());
        }
        Some(own)
    });
    let parts = Vec::from_iter(clipped);
    (!parts.is_empty() && message.role != Role::System).then(|| message.with_parts(parts))
}
