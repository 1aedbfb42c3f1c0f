//! The names of formats that we do not read, by what only they have.

use crate::format::container::row::{Item, Row};
use crate::format::json::{Json, Object};
use crate::format::registry;

/// The keys that a row has, all of them, and what it is then.
const BY_ROW: [(&[&str], &str); 18] = [
    (&["schema_version", "steps"], "an ATIF trajectory"),
    (&["custom_id", "body"], "a Batch API request"),
    (&["custom_id", "params"], "a Batch API request"),
    (&["mapping"], "a ChatGPT export"),
    (&["chat_messages"], "a Claude.ai export"),
    (&["chosen", "rejected"], "a TRL preference row"),
    (&["prompt", "completion"], "a TRL prompt-completion row"),
    (&["instruction", "output"], "an Alpaca row"),
    (&["contents"], "a Gemini request"),
    (&["sessionId", "projectHash"], "a Gemini CLI session"),
    (&["info", "messages"], "an OpenCode session"),
    (&["eval", "plan"], "an Inspect log"),
    (&["epoch", "messages"], "an Inspect sample"),
    (&["traj"], "a tau-bench result"),
    (&["trajectory"], "a SWE-agent trajectory row"),
    (&["span_id"], "an OpenTelemetry span"),
    (&["resourceSpans"], "an OpenTelemetry trace"),
    (&["sessionTitle", "owner"], "a Droid session"),
];

/// The same for the keys of any of its messages, or of an element of their content.
const BY_MESSAGE: [(&[&str], &str); 12] = [
    (&["toolUse"], "a Bedrock Converse conversation"),
    (&["toolResult"], "a Bedrock Converse conversation"),
    (&["toolCallId", "toolName"], "a list of the Vercel AI SDK's ModelMessage"),
    (&["toolInvocations"], "a list of the Vercel AI SDK's UIMessage"),
    (&["id", "role", "parts"], "a list of the Vercel AI SDK's UIMessage"),
    (&["tool_uses"], "a DataClaw conversation"),
    (&["lc", "kwargs"], "a list of LangChain messages"),
    (&["additional_kwargs"], "a list of LangChain messages"),
    (&["source", "action"], "a list of OpenHands events"),
    (&["source", "observation"], "a list of OpenHands events"),
    (&["mapping"], "a ChatGPT export"),
    (&["role", "parts"], "a list of Gemini or OpenTelemetry messages, with parts for content"),
];

#[cfg(feature = "files")]
const BY_MAGIC: [(&[u8], &str); 9] = [
    (b"PAR1", "a Parquet file"),
    (b"PARE", "an encrypted Parquet file"),
    (b"PK\x03\x04", "a zip archive, as an Inspect .eval log is"),
    (b"ARROW1", "an Arrow file"),
    (b"SQLite format 3", "a SQLite database"),
    (b"\x1f\x8b", "gzip, in a file whose name does not end in .gz"),
    (b"\x28\xb5\x2f\xfd", "Zstandard, in a file whose name does not end in .zst"),
    (b"BZh", "a bzip2 file"),
    (b"\xfd7zXZ", "an xz file"),
];

pub(super) fn of(row: &Row<'_>) -> Option<String> {
    let items = row.items().unwrap_or_default();
    let by = |table: &[(&[&str], &'static str)], fields: &Object<'_>| {
        let has = |keys: &[&str]| keys.iter().all(|key| fields.get(key).is_some());
        table.iter().find(|(keys, _)| has(keys)).map(|(_, name)| *name)
    };
    if let Some(agent) = items.iter().find_map(|item| registry::of_record(&item.fields)) {
        let name = agent.name();
        return Some(format!(
            "a {name} session saved as one JSON array, which `jq -c '.[]'` undoes"
        ));
    }
    let of_message = |Item { fields, .. }: &Item<'_>| {
        let elements = fields.get("content").map(Json::elements).unwrap_or_default();
        let is_swift = fields.role() == "tool_call";
        (is_swift.then_some("an ms-swift agent row").or_else(|| by(&BY_MESSAGE, fields)))
            .or_else(|| elements.iter().find_map(|element| by(&BY_MESSAGE, &element.fields())))
    };
    let is_quoted = ["messages", "conversations"].iter().any(|key| row.fields.raw(key).is_some());
    let of_element = || by(&BY_ROW, &items.first().filter(|_| row.fields.is_empty())?.fields);
    let name =
        by(&BY_ROW, &row.fields).or_else(|| items.iter().find_map(of_message)).or_else(of_element);
    name.or(is_quoted.then_some("a row whose messages are a string of JSON")).map(str::to_owned)
}

/// What a file that starts with `start` is, if it is known not to be JSON.
#[cfg(feature = "files")]
pub(crate) fn name_of_binary(start: &[u8]) -> Option<&'static str> {
    let by_magic = BY_MAGIC.iter().find(|(magic, _)| start.starts_with(magic));
    let header = start.split(|&byte| byte == b'\n').next()?.trim_ascii();
    let is_header = |separator: u8| {
        let is_column = |name: &[u8]| {
            let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-.\" ".contains(byte);
            name.len() <= 40 && !name.starts_with(b" ") && name.iter().all(is_plain)
        };
        header.contains(&separator) && header.split(|&byte| byte == separator).all(is_column)
    };
    let is_table = b",\t;".iter().any(|&separator| is_header(separator));
    by_magic.map(|(_, name)| *name).or(is_table.then_some("a CSV or TSV table"))
}
