//! What Gemini CLI sends for each of its messages.

use crate::format::dialect::gemini::read_part;
use crate::format::dialect::shared::{Located, Site, call_in, read_content_with, read_result};
use crate::format::json::{Json, Object};
use crate::format::session::about::{About, prompt_in};
use crate::format::session::shared::{Listed, time_of};
use crate::transcript::{Part, PartKind, Role, Seal, Text};

/// How the user messages start that are for the CLI itself.
const UNSENT: [&str; 4] = ["/", "?", "<session_context>", "<hook_context>"];
/// What the CLI puts in the model's mouth after a summary.
const ACKNOWLEDGEMENT: &str = "Got it. Thanks for the additional context!";

pub(super) fn listed<'a>(items: &[Json<'a>]) -> Listed<'a> {
    let items = Vec::from_iter(items.iter().map(|item| item.fields()));
    let located = |index| (index, locate(&items[index], &answers_after(&items, index)));
    Listed((0..items.len()).map(located).collect())
}

/// The ids of the calls of a response whose results the messages after it hold.
pub(super) fn answers_after<'a>(items: &[Object<'a>], response: usize) -> Vec<Option<&'a str>> {
    let later = items[response + 1..]
        .iter()
        .take_while(|item| items[response].kind() == "gemini" && item.kind() != "gemini");
    let parts = later.filter_map(|item| item.get("content")).flat_map(Json::elements_with_fields);
    parts.filter_map(|(_, part)| Some(part.get("functionResponse")?.fields().raw("id"))).collect()
}

/// The message of an item, and that of the results which are not `answered` later.
pub(super) fn locate<'a>(item: &Object<'a>, answered: &[Option<&str>]) -> Vec<Located<'a>> {
    let mut said = Located::new(Role::User);
    let mut results = Located::new(Role::Tool);
    let content = item.first_of(&["content"]);
    match item.kind() {
        "user" => {
            read_content_with(&mut said, content, read_part);
            let first = said.message.parts.first().filter(|part| part.kind == PartKind::Text);
            if first.is_some_and(|part| {
                UNSENT.iter().any(|start| part.text.opening().trim_start().starts_with(start))
            }) {
                return Vec::new();
            }
            if said.message.parts.iter().all(|part| part.kind == PartKind::Result) {
                said.message.role = Role::Tool;
            }
        }
        "gemini" => {
            said.message.role = Role::Assistant;
            let is_whole = item
                .objects("content")
                .any(|part| part.get("functionCall").is_some() || part.is_true("thought"));
            for thought in item.objects("thoughts").filter(|_| !is_whole) {
                let pieces = [thought.text(&["subject"]), thought.text(&["description"])];
                said.push(
                    Part::reasoning(Text::Pieces(pieces.into()), Seal::Encrypted),
                    Site::Fixed,
                );
            }
            read_content_with(&mut said, content, read_part);
            said.message.is_meta =
                said.message.parts.first().is_some_and(|part| part.text() == ACKNOWLEDGEMENT);
            for call in item.objects("toolCalls") {
                if !is_whole {
                    said.push(call_in(&call, ["id", "name", "args"]), Site::Fixed);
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
        Some(part) if !part.is_string() => read_part(results, part, part),
        text => read_result(results, call.id(&["id"]), text),
    }
    for part in &mut results.message.parts[before..] {
        part.is_error |= call.raw("status") == Some("error");
        // What a tool returns beside its response is no one's words.
        if part.kind == PartKind::Text {
            part.kind = PartKind::Other;
        }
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
        prompt: if is_user { prompt_in(locate(record, &[]).pop()) } else { None },
        tokens: record.object("tokens").number("total"),
        time: time_of(record),
        ..About::default()
    };
    for message in settings.objects("messages") {
        if message.get("messages").or(message.get("$set")).is_none() {
            about.add(glance(&message));
        }
    }
    about
}
