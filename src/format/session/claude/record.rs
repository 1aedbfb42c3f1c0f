//! One record of Claude Code: the message in it, and new ones like it.

use crate::format::dialect::shared::{Located, message_of};
use crate::format::json::Object;
use crate::format::session::OUR_KEY;
use crate::text::escapes;
use crate::transcript::{Host, PartKind, Role};

/// The fields that say where a record was written, and that a new one takes from its neighbour.
const ENVELOPE: [&str; 10] = [
    "isSidechain",
    "userType",
    "entrypoint",
    "cwd",
    "sessionId",
    "version",
    "gitBranch",
    "agentId",
    "teamName",
    "slug",
];

/// The message of a `user` or `assistant` record.
pub(super) fn locate<'a>(fields: &Object<'a>) -> Option<Located<'a>> {
    let role = match fields.kind() {
        "user" => Role::User,
        "assistant" => Role::Assistant,
        _ => return None,
    };
    let mut located = message_of(role, Some(fields.object("message").get("content")?));
    let message = &mut located.message;
    if !message.parts.is_empty() && message.parts.iter().all(|part| part.kind == PartKind::Result) {
        message.role = Role::Tool;
        message.host = Host::Closed;
    }
    if fields.is_true("isMeta") {
        // Readers hide it, and would hide a block in it.
        message.host = Host::Closed;
    }
    let is_summary = fields.is_true("isCompactSummary") && !fields.object(OUR_KEY).is_true("typed");
    let is_synthetic = fields.object("message").raw("model") == Some("<synthetic>");
    message.is_meta = fields.is_true("isMeta") || is_summary || is_synthetic;
    Some(located)
}

/// What the person typed while a turn ran, if this record is that.
pub(super) fn queued_prompt(fields: &Object<'_>) -> Option<String> {
    if fields.kind() != "attachment" {
        return None;
    }
    let attachment = fields.object("attachment");
    let is_typed = attachment.kind() == "queued_command"
        && attachment.raw("commandMode").is_none_or(|mode| mode == "prompt")
        && attachment.object("origin").raw("kind").is_none_or(|kind| kind == "human");
    let text = message_of(Role::User, attachment.get("prompt")).message.prompt_text();
    if is_typed && !text.is_empty() { Some(text) } else { None }
}

/// What hooks added to the context, if this record is that.
pub(super) fn hook_texts(fields: &Object<'_>) -> Vec<String> {
    let attachment = fields.object("attachment");
    let texts =
        attachment.get("content").filter(|_| attachment.kind() == "hook_additional_context");
    let texts = texts.map(|texts| texts.elements()).unwrap_or_default();
    texts.into_iter().filter_map(|text| text.string().map(String::from)).collect()
}

/// A new record with the members `own`, from the same place as `neighbour`. It has no links yet.
pub(super) fn beside(neighbour: &Object<'_>, own: &str) -> String {
    let shared = neighbour.members().filter(|(key, _)| ENVELOPE.contains(key));
    let envelope: String = shared.map(|(key, value)| format!("\"{key}\":{},", value.0)).collect();
    let time = neighbour.json("timestamp");
    format!(r#"{{"parentUuid":null,{envelope}{own},"uuid":null,"timestamp":{time}}}"#)
}

pub(super) fn user_message(neighbour: &Object<'_>, text: &str) -> String {
    let content = escapes::quote(text);
    beside(neighbour, &format!(r#""type":"user","message":{{"role":"user","content":{content}}}"#))
}
