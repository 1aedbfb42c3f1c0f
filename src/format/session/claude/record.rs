//! One record of Claude Code: the message in it, and new ones like it.

use crate::format::dialect::shared::content::read_content;
use crate::format::dialect::shared::site::Located;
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
    let mut located = Located::new(match fields.kind() {
        "user" => Role::User,
        "assistant" => Role::Assistant,
        _ => return None,
    });
    read_content(&mut located, Some(fields.object("message").get("content")?));
    let message = &mut located.message;
    if !message.parts.is_empty() && message.parts.iter().all(|part| part.kind == PartKind::Result) {
        (message.role, message.host) = (Role::Tool, Host::Closed);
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
    let attachment = (fields.kind() == "attachment").then(|| fields.object("attachment"))?;
    let is_typed = attachment.kind() == "queued_command"
        && attachment.raw("commandMode").is_none_or(|mode| mode == "prompt")
        && attachment.object("origin").raw("kind").is_none_or(|kind| kind == "human");
    let mut located = Located::new(Role::User);
    read_content(&mut located, attachment.get("prompt").filter(|_| is_typed));
    Some(located.message.prompt_text()).filter(|text| !text.is_empty())
}

/// A new record with the members `own`, from the same place as `neighbour`. It has no links yet.
pub(super) fn beside(neighbour: &Object<'_>, own: &str) -> String {
    let shared = neighbour.members().filter(|(key, _)| ENVELOPE.contains(key));
    let envelope: String = shared.map(|(key, value)| format!("\"{key}\":{},", value.0)).collect();
    let time = neighbour.get("timestamp").map_or("null", |time| time.0);
    format!(r#"{{"parentUuid":null,{envelope}{own},"uuid":null,"timestamp":{time}}}"#)
}

pub(super) fn user_message(neighbour: &Object<'_>, text: &str) -> String {
    let content = escapes::quote(text);
    beside(neighbour, &format!(r#""type":"user","message":{{"role":"user","content":{content}}}"#))
}
