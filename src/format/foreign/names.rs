//! The names of formats that we do not read, by what only they have.

use crate::format::container::parquet;
use crate::format::json::{Json, Object};
use crate::format::registry;
use crate::format::{Item, ParsedRow};

/// What some input is, and the nearest way to read it, if there is a particular one.
#[derive(Clone, Debug, Eq, PartialEq)]
pub(crate) struct Foreign {
    pub what: String,
    pub advice: Option<String>,
}

/// What a format is called, and what to do about it.
type Name = (&'static str, &'static str);

const SPANS: &str = "export its traces as OTLP's JSON";
const ONE_TURN: &str =
    "one prompt and its answer have no turns to fold, so filter such rows by length";

/// The keys that a row has, all of them, and what it is then.
const BY_ROW: &[(&[&str], Name)] = &[
    (
        &["chosen", "rejected"],
        ("a preference row of plain text", "write its prompt as a list of messages"),
    ),
    (
        &["prompt", "completion"],
        ("a prompt-completion row of plain text", "write its prompt as a list of messages"),
    ),
    (&["instruction", "output"], ("an Alpaca row", ONE_TURN)),
    (
        &["eval", "plan"],
        (
            "an Inspect log",
            "give its file to the command, or each of its samples to the library; a log without samples holds no transcript",
        ),
    ),
    (&["span_id"], ("a span of a tracing tool that is not known", SPANS)),
    (
        &["sessionTitle", "owner"],
        (
            "a Droid session",
            "give a file of only its messages, which are Anthropic's: jq -c '.message // empty'",
        ),
    ),
];

/// The same for the keys of any of its messages, or of an element of their content.
const BY_MESSAGE: &[(&[&str], Name)] = &[
    (&["tool_uses"], ("a DataClaw conversation", "give the agent's session that it was made from")),
    (&["role", "parts"], ("a list of OpenTelemetry messages", "give the spans that they are from")),
];

/// Whether a record is of one agent's sessions.
type IsOwn = fn(&Object<'_>) -> bool;

/// The sessions of agents that we do not read, by any one of their records.
const BY_RECORD: &[(IsOwn, Name)] = &[
    (
        |record| record.kind() == "session.start" && record.get("data").is_some(),
        (
            "a GitHub Copilot CLI session",
            "write its user.message, assistant.message and tool.execution_complete events as OpenAI chat messages",
        ),
    ),
    (
        |record| record.kind() == "metadata" && record.get("protocol_version").is_some(),
        (
            "a Kimi Code wire log",
            "write the messages that its events add to the context as OpenAI chat messages",
        ),
    ),
    (
        |record| record.get("sessionId").and(record.object("message").get("parts")).is_some(),
        (
            "a Qwen Code session",
            "give only its messages, which are Gemini's: jq -cs '{contents: map(.message // empty)}'",
        ),
    ),
    (
        |record| {
            record.get("uuid").is_some()
                && record.raw("sessionId").is_some_and(|id| id.starts_with("session-"))
        },
        (
            "an iFlow session",
            "give only its messages, which are Anthropic's: jq -c '.message // empty'",
        ),
    ),
    (
        |record| record.get("role").and(record.object("message").get("content")).is_some(),
        (
            "a Cursor agent transcript",
            "give only its messages, which are Anthropic's: jq -c '{role} + .message'",
        ),
    ),
    (
        |record| record.kind() == "user" && record.get("prompt_index").is_some(),
        (
            "a Grok CLI session",
            "write it as OpenAI chat messages, with each type as a role and tool_result as tool",
        ),
    ),
];

const AS_CHAT: &str = "write each conversation as a row of OpenAI chat messages";

const BY_MAGIC: [(&[u8], Name); 10] = [
    (
        b"# aider chat started",
        (
            "an Aider chat history",
            "log Aider's API calls with a gateway, or write the chat as OpenAI chat messages",
        ),
    ),
    (b"PAR1", ("a Parquet file", parquet::ADVICE)),
    (b"PARE", ("an encrypted Parquet file", "decrypt it first")),
    (
        b"PK\x03\x04",
        (
            "a zip archive, as an Inspect .eval log is",
            "unpack it, or use `inspect log convert --to json`",
        ),
    ),
    (b"ARROW1", ("an Arrow file", "save it as Parquet")),
    (b"SQLite format 3", ("a SQLite database", "export its conversations as JSON lines")),
    (b"\x1f\x8b", ("gzip, in a file whose name does not end in .gz", "rename it")),
    (b"\x28\xb5\x2f\xfd", ("Zstandard, in a file whose name does not end in .zst", "rename it")),
    (b"BZh", ("a bzip2 file", "decompress it first")),
    (b"\xfd7zXZ", ("an xz file", "decompress it first")),
];

impl Foreign {
    /// A file with no JSON in it.
    pub fn text() -> Self {
        Self::from(("text that is not JSON", AS_CHAT))
    }

    /// A Parquet table with these columns, of which none holds messages.
    pub fn table_with(columns: &[&str]) -> Self {
        Self {
            what: format!("it is a Parquet file with no column of messages; it has {columns:?}"),
            advice: Some(
                "give each row a whole conversation, and name its column with --messages-path"
                    .to_owned(),
            ),
        }
    }
}

impl From<Name> for Foreign {
    fn from((name, advice): Name) -> Self {
        Self { what: format!("it is {name}"), advice: Some(advice.to_owned()) }
    }
}

pub(super) fn of(row: &ParsedRow<'_>) -> Option<Foreign> {
    let items = row.items().unwrap_or_default();
    let by = |table: &[(&[&str], Name)], fields: &Object<'_>| {
        let has = |keys: &[&str]| keys.iter().all(|key| fields.get(key).is_some());
        table.iter().find(|(keys, _)| has(keys)).map(|(_, name)| *name)
    };
    if let Some(agent) = items.iter().find_map(|item| registry::of_record(&item.fields)) {
        return Some(Foreign {
            what: format!("it is a {} session saved as one JSON array", agent.name()),
            advice: Some("undo that with jq -c '.[]'".to_owned()),
        });
    }
    let of_message = |Item { fields, .. }: &Item<'_>| {
        let elements =
            fields.first_of(&["content", "parts"]).map(Json::elements).unwrap_or_default();
        by(BY_MESSAGE, fields)
            .or_else(|| elements.iter().find_map(|element| by(BY_MESSAGE, &element.fields())))
    };
    let of_element = || by(BY_ROW, &items.first().filter(|_| row.fields.is_empty())?.fields);
    let name = by(BY_ROW, &row.fields).or_else(|| items.iter().find_map(of_message));
    let of_records = || of_record(items.first().map_or(&row.fields, |first| &first.fields));
    name.or_else(of_element).map(Foreign::from).or_else(of_records)
}

/// The session that has a record with these `fields`, if it is one that we do not read.
pub(super) fn of_record(fields: &Object<'_>) -> Option<Foreign> {
    BY_RECORD.iter().find(|(is_own, _)| is_own(fields)).map(|(_, name)| Foreign::from(*name))
}

/// What a file that starts with `start` is, if it is known not to be JSON.
pub(crate) fn name_of_binary(start: &[u8]) -> Option<Foreign> {
    let by_magic = BY_MAGIC.iter().find(|(magic, _)| start.trim_ascii_start().starts_with(magic));
    let header = start.split(|&byte| byte == b'\n').next()?.trim_ascii();
    let is_header = |separator: u8| {
        let is_column = |name: &[u8]| {
            let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-.\" ".contains(byte);
            name.len() <= 40 && !name.starts_with(b" ") && name.iter().all(is_plain)
        };
        header.contains(&separator) && header.split(|&byte| byte == separator).all(is_column)
    };
    let is_table = b",\t;".iter().any(|&separator| is_header(separator));
    let table = is_table.then_some(("a CSV or TSV table", "save it as Parquet or as JSON lines"));
    by_magic.map(|(_, name)| *name).or(table).map(Foreign::from)
}
