//! One entry of pi: the message in it, and new ones like it.

use crate::format::dialect::shared::{
    Located, Site, call_in, message_of, read_element, read_result, text_element,
};
use crate::format::json::{Json, Object};
use crate::format::session::OUR_KEY;
use crate::format::session::shared::{time_json, time_of};
use crate::transcript::{Part, PartKind, Role, Seal, Text};

/// The message that pi sends for an entry, with the content of a `context_edit` if one is given.
pub(super) fn locate<'a>(fields: &Object<'a>, edited: Option<Json<'a>>) -> Option<Located<'a>> {
    let message = fields.object("message");
    let content = edited.or_else(|| message.get("content"));
    match (fields.kind(), &*message.role()) {
        ("message", "user") => Some(user(content, false)),
        ("message", "custom" | "hookmessage") => Some(user(content, true)),
        ("message", "assistant") if !has_failed(&message) => {
            Some(response(&message, content?)).filter(|found| !found.message.parts.is_empty())
        }
        ("message", "toolresult") => {
            let mut located = Located::new(Role::Tool);
            read_result(&mut located, message.id(&["toolCallId"]), content);
            located.note_failure(message.is_true("isError"));
            Some(located)
        }
        ("message", "bashexecution") if !message.is_true("excludeFromContext") => {
            let mut located = user(None, true);
            let text =
                Text::Pieces(vec![message.text(&["command"]), message.text(&["output"])].into());
            located.push(Part::new(PartKind::Text, text), Site::Fixed);
            Some(located)
        }
        ("custom_message", _) => Some(user(edited.or_else(|| fields.get("content")), true)),
        ("compaction" | "branch_summary", _) => {
            let is_typed = fields.object(OUR_KEY).is_true("typed");
            Some(user(Some(fields.first_of(&["summary"])?), !is_typed))
        }
        _ => None,
    }
}

/// The size of the context that a response reports.
pub(super) fn usage_of(message: &Object<'_>) -> usize {
    let usage = message.object("usage");
    usage.sum(&["input", "output", "cacheRead", "cacheWrite"]).max(usage.sum(&["totalTokens"]))
}

/// Whether a response broke off. pi does not send it again.
pub(super) fn has_failed(message: &Object<'_>) -> bool {
    matches!(message.raw("stopReason"), Some("error" | "aborted"))
}

fn user(content: Option<Json<'_>>, is_meta: bool) -> Located<'_> {
    let mut located = message_of(Role::User, content);
    located.message.is_meta = is_meta;
    located
}

fn response<'a>(message: &Object<'a>, list: Json<'a>) -> Located<'a> {
    if !list.is_array() {
        return message_of(Role::Assistant, Some(list));
    }
    let mut located = Located::new(Role::Assistant);
    located.set_list(list);
    for element in list.elements() {
        let block = element.fields();
        match block.kind() {
            "toolCall" => located.push(call_in(&block, ["id", "name", "arguments"]), Site::Fixed),
            "thinking" => {
                let part = Part::reasoning(block.text(&["thinking"]), seal(message, &block));
                located.push(part, Site::Element { list, element, string: block.get("thinking") });
            }
            // pi leaves these out of its requests.
            "text" if block.text(&["text"]).is_blank() => {}
            _ => read_element(&mut located, list, element),
        }
    }
    located
}

/// What `thinkingSignature` holds depends on the provider's API.
fn seal(message: &Object<'_>, block: &Object<'_>) -> Seal {
    match message.raw("api").unwrap_or("anthropic") {
        _ if block.first_of(&["thinkingSignature"]).is_none() => Seal::None,
        api if api.starts_with("anthropic") || api.starts_with("bedrock") => Seal::Signed,
        "openai-completions" => Seal::None,
        _ => Seal::Encrypted,
    }
}

/// A new entry with the time of `neighbour`. It has no links yet.
pub(super) fn user_message(neighbour: &Object<'_>, text: &str) -> String {
    let time = time_of(neighbour).unwrap_or_default();
    format!(
        r#"{{"type":"message","timestamp":{},"message":{{"role":"user","content":[{}],"timestamp":{}}}}}"#,
        time_json(time),
        text_element("text", text),
        time.as_millisecond()
    )
}
