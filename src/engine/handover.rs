//! One block for a whole history, for an agent that keeps its latest messages itself. It reads a
//! bounded excerpt, so that it takes about as long for any session.

use std::iter;

use super::Engine;
use crate::config::{CompactionConfig, Target};
use crate::policy::CallOptions;
use crate::text::boundary_before;
use crate::transcript::{
    Conversation, Message, Part, PartKind, Role, Rules, Standing, Text, Transcript, block,
};

/// From the newest turns back: how many bytes are read in each way.
const REACHES: [(Detail, usize); 3] =
    [(Detail::Whole, 2_000_000), (Detail::Calls, 300_000), (Detail::Talk, 300_000)];
/// No text is read beyond this many bytes, which is more than an agent lets a tool return.
const LONGEST_TEXT: usize = 1_000_000;
/// The first prompts set the task and its rules, however long ago that was.
const FIRST_PROMPTS: usize = 20;
/// The size of the messages that stand around the history.
const SURROUNDINGS: usize = 24;

#[derive(Clone, Copy, Eq, PartialEq)]
enum Detail {
    Whole,
    /// Calls and outputs keep only their ends.
    Calls,
    /// Only prompts, and the replies that come before them.
    Talk,
}

impl Engine {
    /// The block, or blocks, for all of `history` within `tokens`. None if nothing happened in it.
    pub(crate) fn handover(
        history: &Transcript<'_>,
        tokens: usize,
        focus: Option<String>,
        recall_line: &str,
    ) -> Option<String> {
        let config = CompactionConfig {
            force: true,
            target: Some(Target::Tokens(tokens + SURROUNDINGS)),
            max_summary_tokens: Some(tokens),
            keep_first_turns: Some(1),
            keep_recent_turns: Some(1),
            terminal_min_recent: Some(1),
            focus_message: focus,
            ..CompactionConfig::default()
        };
        let engine = Self::new(config).ok()?;
        let turns = turns_to_read(history);
        // All of the history must be the middle, so a turn of nothing stands on each side of it.
        let nothing =
            || [Role::User, Role::Assistant].map(|role| Message::new(role).with_text("."));
        let numbers = Vec::from_iter(iter::once(0).chain(turns.iter().map(|(number, _)| *number)));
        let messages = nothing()
            .into_iter()
            .chain(turns.into_iter().flat_map(|(_, own)| own))
            .chain(nothing());
        let mut excerpt = engine
            .counted(Conversation::default())
            .excerpt(messages.collect(), numbers.into_iter());
        recall_line.clone_into(&mut excerpt.recall_line);
        let rules = Rules { is_session: true, results_may_lag: true, ..Rules::default() };
        let draft =
            engine.draft(&excerpt, rules, CallOptions::default(), &mut engine.new_report()).ok()?;
        let blocks =
            block::find_all(&mut draft.to_messages(&excerpt)).into_iter().map(|block| block.text);
        blocks.reduce(|all, next| all + "\n\n" + &next)
    }
}

/// Turns with their numbers, oldest first. The preamble is part of the first.
fn turns_to_read<'a>(history: &Transcript<'a>) -> Vec<(usize, Vec<Message<'a>>)> {
    let (turns, messages) = (history.turns(), history.messages());
    let range_of = |turn: usize| if turn == 0 { 0 } else { turns[turn].messages().start }..turns[turn].messages().end;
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
        let mut ends = REACHES.iter().scan(0, |end, (detail, bytes)| {
            *end += bytes;
            Some((*detail, *end))
        });
        let detail = ends.find(|(_, end)| spent < *end).map(|(detail, _)| detail);
        let Some(detail) = detail.or((turn <= last_early).then_some(Detail::Talk)) else {
            continue;
        };
        if detail == Detail::Talk && !is_asked(turn) && !is_asked(turn + 1) {
            continue;
        }
        let mut own = Vec::from_iter(
            messages[range_of(turn)].iter().filter_map(|message| abridged(message, detail)),
        );
        let response = own.iter().position(|message| message.role == Role::Assistant);
        own.extend(response.is_none().then(|| Message::new(Role::Assistant).with_text("…")));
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
