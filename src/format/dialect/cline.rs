//! The task histories of Cline and Roo Code: Anthropic's messages, in which a result may be plain
//! text under a heading, and a call may be XML in the response.

use memchr::memmem;
use rustc_hash::FxHashSet;

use super::shared::{Located, Site, Style, read_each};
use super::{Dialect, openai};
use crate::format::json::{Json, Object};
use crate::format::{Item, ParsedRow, ReadError, Reading};
use crate::text::elements;
use crate::transcript::{
    Bill, CallSyntax, Host, Message, Part, PartKind, Role, Rules, Standing, Text,
};

const STYLE: Style =
    Style::chat(|items| items.iter().map(|item| read_message(&item.fields)).collect());
const DETAILS: &str = "<environment_details>";
/// How a text starts that holds a person's words, and so is no result even where one is due.
const PROMPT_OPENINGS: [&str; 6] = [
    "<task>",
    "<user_message>",
    "<feedback>",
    "[TASK RESUMPTION]",
    "The user provided the following feedback",
    "[tcompact:v",
];

pub(crate) struct Cline;

impl Dialect for Cline {
    fn detects(&self, row: &ParsedRow<'_>) -> bool {
        let has = |text: &str| memmem::find(row.source, text.as_bytes()).is_some();
        let opens = |element: &Object<'_>, test: fn(&str) -> bool| {
            element.kind() == "text" && element.raw("text").is_some_and(test)
        };
        let is_own =
            |text: &str| text.starts_with(DETAILS) || elements::after_heading(text).is_some();
        (has(DETAILS) || has("] Result:"))
            && row.any_element_of("content", |element| opens(element, is_own))
            && !row.any_item_has("tool_calls")
    }

    fn read<'a>(&self, row: &ParsedRow<'a>) -> Result<Reading<'a>, ReadError> {
        let mut reading = read_each(row, STYLE, Rules::default())?;
        let messages = &mut reading.conversation.messages;
        hide_condensed(messages, row.required_items()?);
        for index in 0..messages.len() {
            if let [response, later @ ..] = &mut messages[index..]
                && response.role == Role::Assistant
            {
                let reply = later.iter_mut().find(|message| !message.is_ignored);
                reading.rules.alternates |= pair(response, reply);
            }
        }
        Ok(reading)
    }
}

fn read_message<'a>(fields: &Object<'a>) -> Located<'a> {
    // Roo keeps the sealed reasoning of OpenAI's models as an item of its own.
    if fields.kind() == "reasoning" {
        let mut located = Located::new(Role::Other);
        located.message.is_ignored = true;
        return located;
    }
    let mut located = openai::read_message(&fields.role(), fields);
    if located.message.role == Role::User {
        located = with_headings_joined(located);
    }
    if fields.is_true("isSummary") || fields.is_true("isTruncationMarker") {
        // Without it, Roo would send what it hides again.
        located.message.is_meta = true;
        located.message.parts.iter_mut().for_each(|part| part.standing = Standing::Needed);
    }
    located.message.set_bill(bill_of(fields));
    located
}

/// Cline gives one figure for what was read from the cache and what was written to it.
fn bill_of(message: &Object<'_>) -> Option<Bill> {
    let tokens = message.object("metrics").object("tokens");
    let input = tokens.sum(&["prompt", "cached"]);
    (input > 0).then(|| Bill {
        model: message.object("modelInfo").string("modelId").map(String::from),
        input,
        cached: tokens.sum(&["cached"]),
        output: tokens.sum(&["completion"]),
        ..Bill::default()
    })
}

/// A heading in an element of its own is one part with the text after it.
fn with_headings_joined(mut located: Located<'_>) -> Located<'_> {
    let parts = std::mem::take(&mut located.message.parts);
    let mut rest = parts.into_iter().zip(std::mem::take(&mut located.site.parts)).peekable();
    while let Some((mut part, mut site)) = rest.next() {
        if let Site::Element { list, element: heading, .. } = site
            && has_heading(&part)
            && elements::after_heading(&part.text()) == Some("")
            && let Some((body, Site::Element { string: Some(string), .. })) = rest.peek()
            && body.kind == PartKind::Text
            && !body.text.opening().starts_with(DETAILS)
            && !has_heading(body)
        {
            part.text = Text::Pieces([part.text.clone(), body.text.clone()].into());
            site = Site::Headed { list, heading, string: *string };
            rest.next();
        }
        located.push(part, site);
    }
    located
}

fn has_heading(part: &Part<'_>) -> bool {
    part.kind == PartKind::Text
        && part.text.opening().starts_with('[')
        && elements::after_heading(&part.text()).is_some()
}

/// Marks the texts of `reply` that answer `response`. Returns whether the call is written as text.
fn pair(response: &mut Message<'_>, reply: Option<&mut Message<'_>>) -> bool {
    let native = response.parts.iter().filter(|part| part.kind == PartKind::Call).count();
    let is_text = |part: &Part<'_>| native == 0 && part.kind == PartKind::Text;
    let written = response
        .parts
        .iter()
        .rposition(|part| is_text(part) && elements::call_in(&part.text()).is_some());
    let calls = native + usize::from(written.is_some());
    let is_answered = match reply {
        Some(reply) => reply.role == Role::User && mark_results(reply, calls),
        None => written.is_some(),
    };
    // A heading shows that there was a call, even one too malformed to be found.
    match written.or_else(|| response.parts.iter().rposition(is_text)) {
        Some(call) if is_answered => {
            response.parts[call].kind = PartKind::Call;
            response.parts[call].syntax = CallSyntax::Prose;
            true
        }
        _ => false,
    }
}

/// Returns whether any text is a result. Some models get no headings, and a cut may take one, so a
/// text is also a result while one of the `calls` is open.
fn mark_results(reply: &mut Message<'_>, calls: usize) -> bool {
    let is_result = |part: &&Part<'_>| part.kind == PartKind::Result || has_heading(part);
    let mut open = calls.saturating_sub(reply.parts.iter().filter(is_result).count());
    let mut has_marked = false;
    for part in reply.parts.iter_mut().filter(|part| part.kind == PartKind::Text) {
        let opening = part.text.opening();
        let is_prompt = PROMPT_OPENINGS.iter().any(|known| opening.starts_with(known));
        if !has_heading(part) {
            if open == 0 || is_prompt || !part.is_typed() {
                continue;
            }
            open -= 1;
        }
        part.kind = PartKind::Result;
        has_marked = true;
    }
    let is_typed = |part: &Part<'_>| part.kind == PartKind::Text && part.is_typed();
    if reply.has(PartKind::Result) && !reply.parts.iter().any(is_typed) {
        // The rest is the state of the editor, or a screenshot that the tool took.
        reply.is_meta = true;
        let notes = reply.parts.iter_mut().filter(|part| part.kind != PartKind::Result);
        notes.for_each(|note| note.runs_on = true);
    }
    if has_marked && reply.host == Host::String {
        reply.host = Host::Closed;
    }
    has_marked
}

/// Roo keeps what it has condensed or truncated in the file, and does not send it.
fn hide_condensed(messages: &mut [Message<'_>], items: &[Item<'_>]) {
    let ids = items.iter().filter_map(|item| item.fields.first_of(&["condenseId", "truncationId"]));
    let ids = FxHashSet::from_iter(ids.map(|Json(id)| id));
    let summary = items.iter().rposition(|item| item.fields.is_true("isSummary")).unwrap_or(0);
    // Where the summary is a response, the task still stands before it.
    let keeps_task = messages.get(summary).is_some_and(|summary| summary.role == Role::Assistant);
    for (index, (message, Item { fields, .. })) in messages.iter_mut().zip(items).enumerate() {
        let has_parent = |key| fields.get(key).is_some_and(|Json(id)| ids.contains(id));
        let is_summarised = index < summary && !(keeps_task && index == 0);
        if is_summarised || has_parent("condenseParent") || has_parent("truncationParent") {
            *message = Message::of(Role::Other, Vec::new(), Host::Closed);
            message.is_ignored = true;
        }
    }
}
