//! What no repair can mend without inventing text, and only a new row gets around.

use crate::format::{self, chat_row};
use crate::transcript::{Message, Role, Transcript};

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

pub(super) fn has_broken_call(response: &Message<'_>) -> bool {
    chat_row::calls(response).any(|call| !format::is_json(call.text().as_bytes()))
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
