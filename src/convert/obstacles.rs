//! What no repair can mend without inventing text, and only a new row gets around.

use crate::format::{self, chat_row};
use crate::tokens::Habits;
use crate::transcript::{Message, PartKind, Role, Transcript};

/// Why the turn at `index` cannot be trained on in the same row as the turn before it.
pub(super) fn break_before(transcript: &Transcript<'_>, index: usize) -> Option<&'static str> {
    let (messages, turns) = (transcript.messages(), transcript.turns());
    let previous = turns.get(index.checked_sub(1)?)?.response;
    let between = messages.get(previous + 1..turns.get(index)?.response)?;
    let results = between.iter().filter(|message| message.role() == Role::Tool).count();
    if results < chat_row::calls(&messages[previous]).count() {
        Some("follows a call that got no result")
    } else if results > 0 && results < between.len() {
        Some("has a user message directly after a tool result")
    } else {
        None
    }
}

/// The index of the first response that makes a template with these `habits` leave out the
/// reasoning of an earlier one.
pub(crate) fn first_to_hide_reasoning(messages: &[Message<'_>], habits: Habits) -> Option<usize> {
    if !(habits.forgets_at_call || habits.forgets_at_reply || habits.forgets_at_prompt) {
        return None;
    }
    let (mut has_reasoned, mut has_prompt) = (false, false);
    for (index, message) in messages.iter().enumerate() {
        if message.role() != Role::Assistant {
            has_prompt |= message.role() == Role::User;
            continue;
        }
        let hides = match chat_row::calls(message).next() {
            _ if has_prompt => habits.forgets_at_prompt,
            Some(_) => habits.forgets_at_call,
            None => habits.forgets_at_reply,
        };
        if has_reasoned && hides {
            return Some(index);
        }
        has_reasoned |= message.has(PartKind::Reasoning);
        has_prompt = false;
    }
    None
}

pub(super) fn has_broken_call(response: &Message<'_>) -> bool {
    chat_row::calls(response).any(|call| !format::is_json(call.text().as_bytes()))
}

/// The index of the first turn from which a repaired transcript can be one training row.
pub(crate) fn start_after_obstacles(transcript: &Transcript<'_>) -> usize {
    let turns = transcript.turns();
    let follows_broken_call =
        |index: usize| has_broken_call(&transcript.messages()[turns[index - 1].response]);
    (1..turns.len())
        .rfind(|&index| break_before(transcript, index).is_some() || follows_broken_call(index))
        .unwrap_or(0)
}

/// Why a repaired transcript cannot be one training row, and what to do.
pub(crate) fn first_obstacle(transcript: &Transcript<'_>) -> Option<String> {
    transcript.turns().iter().enumerate().find_map(|(index, turn)| {
        let (problem, remedy) = match break_before(transcript, index) {
            Some(problem) => (problem, "start a new row there"),
            None if has_broken_call(transcript.messages().get(turn.response)?) => {
                ("has call arguments that are not JSON", "leave it out")
            }
            None => return None,
        };
        let turn = turn.number();
        Some(format!("turn {turn} {problem}, which trainers refuse; use --split to {remedy}"))
    })
}
