//! Tools written as text, in any dialect: the call is a tag or a fence in the response, and its
//! result is the user or tool message after it.

use crate::text::calls;
use crate::text::shorten::gaps;
use crate::transcript::{CallSyntax, Message, PartKind, Role};

/// Marks the calls and results that are written as text. Returns whether there are any.
pub(crate) fn recognise(messages: &mut [Message<'_>]) -> bool {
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
    let has_loose_calls = always_acts(messages)
        || messages.windows(2).any(|pair| {
            pair[0].role() == Role::Assistant
                && is_evident_result(&pair[1])
                && says(&pair[0], calls::has_loose_call)
        });

    let answers_as_user = messages.windows(2).any(|pair| {
        let is_call = says(&pair[0], calls::has_tagged_call)
            || (has_loose_calls && says(&pair[0], calls::has_loose_call));
        pair[0].role() == Role::Assistant && pair[1].role() == Role::User && is_call
    });

    // Where results have a wrapper, a message without one is a prompt, and the call did not run.
    let replies = messages.windows(2).filter(|pair| {
        let may_call = |text: &str| calls::has_tagged_call(text) || calls::has_loose_call(text);
        answers_as_user
            && pair[0].role() == Role::Assistant
            && pair[1].role() == Role::User
            && says(&pair[0], may_call)
    });
    let (wrapped, bare): (Vec<_>, Vec<_>) =
        replies.partition(|pair| says(&pair[1], calls::looks_like_result));
    let (cut, bare): (Vec<_>, Vec<_>) =
        bare.into_iter().partition(|pair| says(&pair[1], may_be_unwrapped_result));
    let have_wrapper = !wrapped.is_empty() && wrapped.len() + cut.len() >= bare.len();

    mark(messages, |text, next| {
        let reply = next.filter(|next| next.role() == Role::User);
        if reply.is_some_and(is_evident_result) && answers_as_user {
            // A harness also answers a response whose call it could not parse.
            return true;
        }
        let is_prompt = |reply: &Message<'_>| {
            have_wrapper && !says(reply, may_be_unwrapped_result) && !calls::submits(text)
        };
        let is_call =
            calls::has_tagged_call(text) || (has_loose_calls && calls::has_loose_call(text));
        is_call && !reply.is_some_and(is_prompt)
    })
}

/// Whether the responses that get a reply close with an action, as in a game or a simulator, whose
/// replies have no wrapper. The first may only accept the rules, and one in ten may go astray.
fn always_acts(messages: &[Message<'_>]) -> bool {
    let answered = messages
        .windows(2)
        .filter(|pair| pair[0].role() == Role::Assistant && pair[1].role() == Role::User);
    let mut actions = 0;
    let mut others = 0;
    for (nth, pair) in answered.enumerate() {
        let text = pair[0].parts().iter().rfind(|part| part.kind() == PartKind::Text);
        if text.is_some_and(|text| calls::ends_in_action(&text.text())) {
            actions += 1;
        } else if nth > 0 {
            others += 1;
        }
    }
    actions >= 2 && others * 10 <= actions
}

/// Whether `text` is a harness's complaint about a call, or an output that lost its wrapper when we
/// cut it.
fn may_be_unwrapped_result(text: &str) -> bool {
    let own = text.split_once("[tcompact:").map_or(text, |(own, _)| own);
    text.trim().is_empty()
        || text == gaps::ELLIPSIS
        || gaps::has_marker(own)
        || calls::looks_like_complaint(text)
}

/// Marks as a call each text of a response that `is_call`, given the next message, and the user
/// message after it as its result. Returns whether there are any.
pub(crate) fn mark(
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
                part.kind = PartKind::Call;
                part.syntax = CallSyntax::Prose;
                is_calling = true;
            }
        }
        found |= is_calling;
        if let Some(result) =
            later.first_mut().filter(|next| is_calling && next.role() == Role::User)
        {
            let kind = if index + 1 == last { PartKind::Submission } else { PartKind::Result };
            for part in result.parts.iter_mut().filter(|part| part.kind == PartKind::Text) {
                part.kind = kind;
            }
        }
    }
    found
}

/// An output that we cut to almost nothing has lost the opening that showed what it is. A longer
/// text with a marker is a prompt or a block that quotes one.
fn is_cut_output(text: &str) -> bool {
    text == gaps::ELLIPSIS || (text.len() <= gaps::LONGEST_STUB && gaps::has_marker(text))
}
