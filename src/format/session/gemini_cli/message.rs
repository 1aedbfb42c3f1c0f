//! What Gemini CLI sends for each of its messages.

use crate::format::dialect::gemini::read_part;
use crate::format::dialect::shared::content::{read_content_with, read_result};
use crate::format::dialect::shared::site::{Located, Site};
use crate::format::json::{Json, Object};
use crate::format::session::about::{About, prompt_in};
use crate::format::session::shared::listed::Listed;
use crate::format::session::shared::log::time_of;
use crate::transcript::{Part, PartKind, Role, Seal, Text};

/// How the user messages start that are for the CLI itself.
const UNSENT: [&str; 4] = ["/", "?", "<session_context>", "<hook_context>"];
/// What the CLI puts in the model's mouth after a summary.
const ACKNOWLEDGEMENT: &str = "Got it. Thanks for the additional context!";

pub(super) fn listed<'a>(items: &[Json<'a>]) -> Listed<'a> {
    let items = Vec::from_iter(items.iter().map(|item| item.fields()));
    let located = items
        .iter()
        .enumerate()
        .map(|(index, item)| (index, locate(item, &answers_after(&items, index))));
    Listed(located.collect())
}

/// The ids of the calls of a response whose results the messages after it hold.
pub(super) fn answers_after<'a>(items: &[Object<'a>], response: usize) -> Vec<Option<&'a str>> {
    let later = items[response + 1..]
        .iter()
        .take_while(|it| items[response].kind() == "gemini" && it.kind() != "gemini");
    let parts = later.filter_map(|item| item.get("content")).flat_map(Json::elements_with_fields);
    parts.filter_map(|(_, part)| Some(part.get("functionResponse")?.fields().raw("id"))).collect()
}

/// The message of an item, and that of the results which are not `answered` later.
pub(super) fn locate<'a>(item: &Object<'a>, answered: &[Option<&str>]) -> Vec<Located<'a>> {
    let (mut said, mut results) = (Located::new(Role::User), Located::new(Role::Tool));
    let content = item.first_of(&["content"]);
    match item.kind() {
        "user" => {
            read_content_with(&mut said, content, read_part);
            let first = said.message.parts.first().filter(|part| part.kind == PartKind::Text);
            if first.is_some_and(|it| {
                UNSENT.iter().any(|start| it.text.opening().trim_start().starts_with(start))
            }) {
                return Vec::new();
            }
            if said.message.parts.iter().all(|part| part.kind == PartKind::Result) {
                said.message.role = Role::Tool;
            }
        }
        "gemini" => {
            said.message.role = Role::Assistant;
            let mut elements = content.into_iter().flat_map(Json::elements_with_fields);
            let is_whole = elements
                .any(|(_, part)| part.get("functionCall").is_some() || part.is_true("thought"));
            let own = |key| item.get(key).into_iter().flat_map(Json::elements).map(Json::fields);
            for thought in own("thoughts").filter(|_| !is_whole) {
                let text = Text::Pieces(
                    [thought.text(&["subject"]), thought.text(&["description"])].into(),
                );
                said.push(Part::reasoning(text, Seal::Encrypted), Site::Fixed);
            }
            read_content_with(&mut said, content, read_part);
            said.message.is_meta =
                said.message.parts.first().is_some_and(|part| part.text() == ACKNOWLEDGEMENT);
            for call in own("toolCalls") {
                if !is_whole {
                    let arguments = call.get("args").map_or(Text::Json("{}"), Json::text);
                    said.push(
                        Part::call(call.id(&["id"]), call.text(&["name"]), arguments),
                        Site::Fixed,
                    );
                }
                if !answered.contains(&call.raw("id")) {
                    read_output(&call, &mut results);
                }
            }
        }
        _ => {}
    }
    [said, results].into_iter().filter(|located| !located.message.parts.is_empty()).collect()
}

fn read_output<'a>(call: &Object<'a>, results: &mut Located<'a>) {
    let before = results.message.parts.len();
    match call.first_of(&["result"]) {
        Some(list) if list.is_array() => {
            list.elements().into_iter().for_each(|part| read_part(results, list, part))
        }
        Some(part) if part.escaped().is_none() => read_part(results, part, part),
        text => read_result(results, call.id(&["id"]), text),
    }
    for part in &mut results.message.parts[before..] {
        part.is_error |= call.raw("status") == Some("error");
        // What a tool returns beside its response is no one's words.
        part.kind = if part.kind == PartKind::Text { PartKind::Other } else { part.kind };
    }
}

pub(super) fn is_header(record: &Object<'_>) -> bool {
    record.raw("sessionId").is_some() && record.raw("projectHash").is_some()
}

/// What one record, or a whole document, says of its session.
pub(super) fn glance(record: &Object<'_>) -> About {
    let settings = record.get("$set").map_or_else(|| record.clone(), Json::fields);
    let is_user = record.kind() == "user";
    let mut about = About {
        id: settings.string("sessionId").map(String::from),
        name: settings.string("summary").map(String::from),
        prompt: is_user.then(|| prompt_in(locate(record, &[]).pop())).flatten(),
        tokens: record.object("tokens").number("total"),
        time: time_of(record),
        ..About::default()
    };
    let messages = settings.get("messages").into_iter().flat_map(Json::elements_with_fields);
    for (_, message) in messages {
        if message.get("messages").or(message.get("$set")).is_none() {
            about.add(glance(&message));
        }
    }
    about
}
