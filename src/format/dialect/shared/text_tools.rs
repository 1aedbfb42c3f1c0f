//! Tools written as text, in any dialect: the call is a tag or a fence in the response, and its
//! result is the user or tool message after it.

use crate::text::calls;
use crate::text::shorten::gaps;
use crate::transcript::{CallSyntax, Message, PartKind, Role};

/// The bytes of a marker with a few characters on either side.
const LONGEST_STUB: usize = 100;

/// Marks the calls and results that are written as text. Returns whether there are any.
pub(in crate::format) fn recognise(messages: &mut [Message<'_>]) -> bool {
    if messages.iter().any(|message| message.has(PartKind::Call)) {
        return false;
    }
    let says = |message: &Message<'_>, test: fn(&str) -> bool| {
        message.parts().iter().any(|part| part.kind() == PartKind::Text && test(&part.text()))
    };
    let is_evident_result = |message: &Message<'_>| match message.role() {
        Role::User => says(message, |text| calls::looks_like_result(text) || is_cut_output(text)),
        role => role == Role::Tool,
    };
    let has_loose_calls = messages.windows(2).any(|pair| {
        pair[0].role() == Role::Assistant
            && is_evident_result(&pair[1])
            && says(&pair[0], calls::has_loose_call)
    });

    let answers_as_user = messages.windows(2).any(|pair| {
        let is_call = says(&pair[0], calls::has_tagged_call)
            || (has_loose_calls && says(&pair[0], calls::has_loose_call));
        pair[0].role() == Role::Assistant && pair[1].role() == Role::User && is_call
    });

    mark(messages, |text, next| {
        // A harness also answers a response whose call it could not parse.
        let is_answered = answers_as_user
            && next.is_some_and(|next| next.role() == Role::User && is_evident_result(next));
        is_answered
            || calls::has_tagged_call(text)
            || (has_loose_calls && calls::has_loose_call(text))
    })
}

/// Marks as a call each text of a response that `is_call`, given the next message, and the user
/// message after it as its result. Returns whether there are any.
pub(in crate::format) fn mark(
    messages: &mut [Message<'_>],
    is_call: impl Fn(&str, Option<&Message<'_>>) -> bool,
) -> bool {
    let mut found = false;
    let last = messages.len().saturating_sub(1);
    for index in 0..messages.len() {
        let Some((response, later)) = messages[index..].split_first_mut() else { break };
        if response.role() != Role::Assistant {
            continue;
        }
        let mut is_calling = false;
        for part in response.parts.iter_mut().filter(|part| part.kind == PartKind::Text) {
            if is_call(&part.text(), later.first()) {
                (part.kind, part.syntax) = (PartKind::Call, CallSyntax::Prose);
                is_calling = true;
            }
        }
        found |= is_calling;
        if let Some(result) =
            later.first_mut().filter(|next| is_calling && next.role() == Role::User)
        {
            let kind = if index + 1 == last { PartKind::Submission } else { PartKind::Result };
            result
                .parts
                .iter_mut()
                .filter(|part| part.kind == PartKind::Text)
                .for_each(|part| part.kind = kind);
        }
    }
    found
}

/// An output that we cut to almost nothing has lost the opening that showed what it is. A longer
/// text with a marker is a prompt or a block that quotes one.
fn is_cut_output(text: &str) -> bool {
    text == gaps::ELLIPSIS || (text.len() <= LONGEST_STUB && gaps::has_marker(text))
}
