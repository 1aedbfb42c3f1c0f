//! Which of a row's other fields its converted rows keep.

use crate::format::container::row::Row;
use crate::format::dialect::shared::labels::ROW_LABELS;
use crate::text::escapes::{minify, unescape};

/// The keys that a converted row has of its own.
const WRITTEN_FIELDS: [&str; 6] = ["id", "messages", "tools", "prompt", "chosen", "rejected"];
/// The fields of a row that some dialect reads as its id or as part of the conversation.
const READ_FIELDS: &[&str] = &[
    "id",
    "instance_id",
    "conversation_id",
    "session_id",
    "system",
    "system_prompt",
    "systemInstruction",
    "system_instruction",
    "instructions",
    "tools",
    "toolConfig",
    "functions",
    "input",
    "output",
    "responses_create_params",
    "request",
    "body",
    "response",
    "previous_response_id",
];

/// The labels of `row` and the fields that are `wanted`, each after a comma, and how many other
/// fields are dropped.
pub(crate) fn kept_fields(row: &[u8], path: Option<&str>, wanted: &[String]) -> (String, usize) {
    let Ok(row) = Row::parse_at(row, path) else { return Default::default() };
    let (mut kept, mut dropped) = (String::new(), 0);
    let wants = |name: &str| wanted.iter().any(|it| *it == unescape(name));
    for (key, value) in row.fields.members() {
        let is_read = READ_FIELDS.contains(&key) || row.has_messages_in(value);
        let is_label = ROW_LABELS.contains(&key);
        // Of the fields that an id may come from, all but one would be lost.
        let is_own = is_read && (!key.ends_with("_id") || key == "previous_response_id");
        let is_wanted = wants(key) || (wants("all") && !is_own) || (is_label && value.0 != "null");
        if is_wanted && !WRITTEN_FIELDS.contains(&key) {
            kept += &format!(",\"{key}\":{}", minify(value.0));
        } else {
            dropped += usize::from(!is_read && !is_label);
        }
    }
    (kept, dropped)
}
