//! Anthropic Messages: the system prompt beside the messages, and calls, results and thinking as
//! elements of their content.

use super::{Dialect, openai};
use crate::format::{ParsedRow, ReadError, Reading};

const OWN_TYPES: [&str; 10] = [
    "tool_use",
    "tool_result",
    "thinking",
    "redacted_thinking",
    "image",
    "document",
    "server_tool_use",
    "compaction",
    "search_result",
    "mcp_tool_use",
];

pub(crate) struct Anthropic;

impl Dialect for Anthropic {
    fn detects(&self, row: &ParsedRow<'_>) -> bool {
        row.any_item_has("role")
            && row.any_item_has("content")
            && !row.any_item_has("tool_calls")
            && (row.request().get("system").is_some()
                || row.any_element_of("content", |element| OWN_TYPES.contains(&element.kind())))
    }

    fn read<'a>(&self, row: &ParsedRow<'a>) -> Result<Reading<'a>, ReadError> {
        let mut reading = openai::read_chat(row)?;
        reading.rules.places_system = true;
        Ok(reading)
    }
}
