//! Anthropic Messages: the system prompt beside the messages, and calls, results and thinking as
//! elements of their content.

use super::{Dialect, openai};
use crate::format::container::parsed_row::{Item, ParsedRow};
use crate::format::json::Json;
use crate::format::{ReadError, Reading};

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

pub(in crate::format) struct Anthropic;

impl Dialect for Anthropic {
    fn detects(&self, row: &ParsedRow<'_>) -> bool {
        let has_own_element = |item: &Item<'_>| {
            let elements = item.fields.get("content").map(Json::elements).unwrap_or_default();
            elements.iter().any(|element| OWN_TYPES.contains(&element.fields().kind()))
        };
        row.any_item_has("role")
            && row.any_item_has("content")
            && !row.any_item_has("tool_calls")
            && (row.request().get("system").is_some()
                || row.items().unwrap_or_default().iter().any(has_own_element))
    }

    fn is_imitated(&self) -> bool {
        true
    }

    fn read<'a>(&self, row: &ParsedRow<'a>) -> Result<Reading<'a>, ReadError> {
        let mut reading = openai::read_chat(row)?;
        reading.rules.places_system = true;
        Ok(reading)
    }
}
