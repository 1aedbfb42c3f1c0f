//! Mending the order of roles that trainers refuse. No response is invented or reworded.

use crate::chain::Conversion;
use crate::format::chat_row;
use crate::format::dialect::shared::labels;
use crate::transcript::{Message, PartKind, Role};

/// Stands before work whose prompt is not in the file, as in a session that continues another.
const MISSING_OPENING: &str = "[the start of this conversation is missing]";

/// Flattened `messages`, with at most one system message, then a user's, and a response last.
/// With no complete response, nothing is left. If the row `has_answers`, they are that response.
pub(crate) fn repair(
    messages: Vec<Message<'static>>,
    has_answers: bool,
    notes: &mut Conversion,
) -> Vec<Message<'static>> {
    let mut kept: Vec<Message<'static>> = Vec::new();
    // Whether the last message has a call. Looking again after each join would take quadratic time.
    let mut has_call = false;
    for mut message in messages {
        if message.role != Role::Assistant && kept.pop_if(|last| only_reasons(last)).is_some() {
            notes.note_repair("unfinished_response_dropped", 1);
        }
        if message.role == Role::System && kept.last().is_some_and(|last| last.role != Role::System)
        {
            (message.role, message.is_meta) = (Role::User, true);
            notes.note_repair("late_system_as_user", 1);
        }
        let follows_call =
            std::mem::replace(&mut has_call, chat_row::calls(&message).next().is_some());
        match kept.last_mut().filter(|last| may_join(last, follows_call, &message)) {
            Some(last) => {
                let is_system = last.role == Role::System;
                notes.note_repair(if is_system { "system_joined" } else { "same_role_joined" }, 1);
                last.is_meta &= message.is_meta;
                // What must not be learned from stays so, whatever it is joined to.
                if !last.mask().is_some_and(labels::is_off) {
                    last.set_mask(message.mask());
                }
                last.parts.append(&mut message.parts);
            }
            None => kept.push(message),
        }
    }
    open_with_user(&mut kept, notes);
    if has_answers {
        return kept;
    }

    let is_complete =
        |message: &Message<'_>| message.role == Role::Assistant && !only_reasons(message);
    let end = kept.iter().rposition(is_complete).map_or(0, |last| last + 1);
    notes.note_repair("trailing_message_dropped", kept.len() - end);
    kept.truncate(end);
    kept
}

fn open_with_user(messages: &mut Vec<Message<'static>>, notes: &mut Conversion) {
    let first = messages.iter().take_while(|message| message.role == Role::System).count();
    match &messages[first..] {
        [opening, ..] if opening.role == Role::User => {}
        [opening, ..] if opening.has(PartKind::Call) => {
            let mut marker = Message::new(Role::User).with_text(MISSING_OPENING);
            marker.is_meta = true;
            messages.insert(first, marker);
            notes.note_repair("missing_opening_marked", 1);
        }
        [_, ..] => {
            messages.remove(first);
            notes.note_repair("greeting_dropped", 1);
        }
        [] => {}
    }
}

/// Text that follows a call cannot join it, since a message's text comes before its calls.
fn may_join(last: &Message<'_>, has_call: bool, next: &Message<'_>) -> bool {
    last.role == next.role && last.role != Role::Tool && !has_call
}

fn only_reasons(message: &Message<'_>) -> bool {
    message.parts.iter().all(|part| part.kind() == PartKind::Reasoning)
}
