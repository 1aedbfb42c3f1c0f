//! Bytes to messages, and a draft back to bytes. A [`Dialect`] detects and reads one format;
//! the [`Reading`] it gives holds the conversation and a [`WriteBack`], which splices a draft's
//! edits into the original bytes, so that everything else is copied as it was.

mod activity;
pub(crate) mod chat_row;
mod container;
pub(crate) mod dialect;
mod foreign;
mod json;
mod session;

use std::io::{self, Write};
use std::str::FromStr;

pub(crate) use container::continuation::continued;
pub(crate) use container::limit::MaxBytes;
pub(crate) use container::message_lists::MessageLists;
use container::records::Records;
use container::row::Row;
pub(crate) use container::row::opens_chat;
use container::{limit, row};
pub(crate) use dialect::provider_items::summary_in;
use dialect::{anthropic, openai, provider_items, responses, sharegpt, text_tools};
pub(crate) use foreign::{describe, name_of_binary};
use json::Json;
pub(crate) use json::patch::Patch;
pub(crate) use json::split_values;
use session::Extent;
pub(crate) use session::{Agent, CompactedCopy, Fork, SessionFile};

use crate::transcript::{Conversation, Draft, Rules, Transcript};

/// Files that were joined have one where each began.
pub(crate) const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// In the order of detection: the most particular first.
const DIALECTS: [&dyn Dialect; 4] =
    [&responses::Responses, &sharegpt::ShareGpt, &anthropic::Anthropic, &openai::OpenAi];

/// One format of a dataset row.
trait Dialect: Sync {
    fn name(&self) -> &'static str;
    fn detects(&self, row: &Row<'_>) -> bool;
    fn read<'a>(&self, row: &Row<'a>) -> Result<Reading<'a>, ReadError>;
}

/// Writes a draft of the transcript that was read with it.
pub(crate) trait WriteBack {
    fn write(
        &self,
        transcript: &Transcript<'_>,
        draft: &Draft,
        out: &mut dyn Write,
    ) -> io::Result<()>;

    /// The other ways to write it, if it is an agent's session.
    fn session(&self) -> Option<&dyn SessionFile> {
        None
    }
}

/// A transcript as a dialect read it.
pub(crate) struct Reading<'a> {
    pub format: &'static str,
    pub id: Option<String>,
    pub conversation: Conversation<'a>,
    pub rules: Rules,
    pub warnings: Vec<String>,
    /// Fields with token ids, which any edit makes stale.
    pub token_id_fields: Vec<&'static str>,
    /// The line of each message, where the file has one a line.
    pub lines: Vec<usize>,
    /// The line on which a second session starts, in a file that was joined from several.
    pub joint: Option<usize>,
    /// The time of the last response or tool result.
    pub last_activity: Option<jiff::Timestamp>,
    pub write_back: Box<dyn WriteBack + 'a>,
}

/// Why bytes are not a transcript. It never quotes them.
#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub(crate) struct ReadError {
    /// The line within the bytes, from 0.
    pub line: usize,
    pub cause: String,
}

impl ReadError {
    pub fn new(cause: impl Into<String>) -> Self {
        Self { line: 0, cause: cause.into() }
    }
}

/// A transcript format, named as `--format` takes it: `openai`, `anthropic`, `sharegpt`,
/// `responses`, `claude-code`, `codex` or `pi`.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Format(&'static str);

impl FromStr for Format {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let lower = name.to_ascii_lowercase();
        let wanted = match lower.as_str() {
            "openai-chat" => "openai",
            "openai-responses" => "responses",
            "claude" => "claude-code",
            other => other,
        };
        let names = [&DIALECTS.map(Dialect::name)[..], &Agent::ALL.map(Agent::name)].concat();
        let found = names.iter().copied().find(|&known| known == wanted).map(Self);
        found.ok_or_else(|| format!("unknown format {name:?}; use one of {}", names.join(", ")))
    }
}

/// How the bytes of one transcript are laid out.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum Shape {
    /// One JSON value.
    Row,
    /// A record a line.
    Records,
}

/// What one JSON value at the top of a file says about that file.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum Evidence {
    /// It is a whole transcript, or one record of one.
    Of(Shape),
    /// It has a `type`, as the bookkeeping records of a session do.
    Bookkeeping,
    Unknown,
    NotJson,
}

pub(crate) fn evidence(value: &[u8]) -> Evidence {
    let Ok(row) = Row::parse(value) else { return Evidence::NotJson };
    if Agent::of_record(&row.fields).is_some() {
        Evidence::Of(Shape::Records)
    } else if DIALECTS.iter().any(|dialect| dialect.detects(&row)) {
        Evidence::Of(Shape::Row)
    } else if row::is_message(&row.fields) {
        Evidence::Of(Shape::Records)
    } else if row.fields.get("type").is_some() {
        Evidence::Bookkeeping
    } else {
        Evidence::Unknown
    }
}

/// Whether `value` is one message of a chat, and no record of an agent's.
pub(crate) fn is_bare_message(value: &[u8]) -> bool {
    Row::parse(value)
        .is_ok_and(|it| row::is_message(&it.fields) && Agent::of_record(&it.fields).is_none())
}

/// The shape of bytes that are known to hold one transcript.
pub(crate) fn shape_of(bytes: &[u8]) -> Shape {
    match json::leading_value(bytes).map(|(first, _)| evidence(first)) {
        Some(Evidence::Of(Shape::Records) | Evidence::Bookkeeping) => Shape::Records,
        _ => Shape::Row,
    }
}

/// Reads one transcript, in `format` or in the format that it is detected to have.
pub(crate) fn read(
    bytes: &[u8],
    shape: Shape,
    format: Option<Format>,
) -> Result<Reading<'_>, ReadError> {
    let mut reading = read_as_stored(bytes, shape, format)?;
    provider_items::start_at_summary(&mut reading.conversation.messages);
    Ok(reading)
}

/// As [`read`], but with the messages that a provider's own summary has taken the place of.
pub(crate) fn read_as_stored(
    bytes: &[u8],
    shape: Shape,
    format: Option<Format>,
) -> Result<Reading<'_>, ReadError> {
    read_as_far_as(Extent::Live, bytes, shape, format)
}

fn read_as_far_as(
    extent: Extent,
    bytes: &[u8],
    shape: Shape,
    format: Option<Format>,
) -> Result<Reading<'_>, ReadError> {
    if shape == Shape::Records {
        limit::admit(1 + memchr::memmem::find_iter(bytes, b"\n{").count())?;
    }
    match agent_of(bytes, shape, format) {
        Some(agent) => Ok(agent.read(bytes, extent)),
        None => read_row(bytes, shape, format),
    }
}

fn read_row(bytes: &[u8], shape: Shape, format: Option<Format>) -> Result<Reading<'_>, ReadError> {
    let (row, warnings) = match shape {
        Shape::Row => (Row::parse(bytes)?, Vec::new()),
        Shape::Records => {
            let records = Records::parse(bytes);
            (Row::of_records(bytes, records.records)?, records.warnings)
        }
    };
    limit::admit(row.items().map_or(0, <[_]>::len))?;
    let dialect = DIALECTS.into_iter().find(|dialect| match format {
        Some(Format(name)) => dialect.name() == name,
        None => dialect.detects(&row),
    });
    let refusal = || match row::is_message(&row.fields) {
        true => ReadError::new("it is one message, among whole transcripts; move or remove it"),
        false => ReadError::unsupported(foreign::describe_row(&row).as_deref()),
    };
    let dialect = dialect.ok_or_else(refusal)?;
    // Whoever names a format has not left it to a guess.
    format.is_none().then(|| foreign::misfit(&row)).flatten().map_or(Ok(()), Err)?;
    let mut reading = dialect.read(&row)?;
    reading.rules.alternates |= text_tools::recognise(&mut reading.conversation.messages);
    reading.last_activity = activity::last(&row, &reading.conversation.messages);
    reading.warnings.extend(warnings);
    Ok(reading)
}

/// As [`read`], but with a session's whole main history, as if it had never been compacted in
/// place. Such a reading is not for writing back.
pub(crate) fn read_history(
    bytes: &[u8],
    shape: Shape,
    format: Option<Format>,
) -> Result<Reading<'_>, ReadError> {
    read_as_far_as(Extent::History, bytes, shape, format)
}

fn agent_of(bytes: &[u8], shape: Shape, format: Option<Format>) -> Option<Agent> {
    match (shape, format) {
        (Shape::Row, _) => None,
        (Shape::Records, None) => Agent::of_file(bytes),
        (Shape::Records, Some(Format(name))) => Agent::ALL.into_iter().find(|it| it.name() == name),
    }
}

/// Whether `bytes` are exactly one JSON value.
pub(crate) fn is_json(bytes: &[u8]) -> bool {
    Json::parse(bytes).is_ok()
}
