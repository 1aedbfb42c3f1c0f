//! From the bytes of one transcript to a [`Reading`], by way of its container and its dialect.

use std::io::{self, Write};

use super::container::limit;
use super::container::parsed_row::{self, ParsedRow};
use super::container::quoted::Opened;
use super::container::records;
use super::dialect::shared::{provider_items, text_tools};
use super::json::{self, Json, Object};
use super::log::{Log, joined};
use super::registry::{self, Reader};
use super::session::Extent;
use super::{Format, ReadError, Reading, Shape, WriteBack, activity, foreign, model_name};
use crate::tokens::is_other_than_claude;
use crate::transcript::{Conversation, Draft, Seal, Transcript};

/// What the user has said of the input, so that it need not be detected.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Hints<'h> {
    pub format: Option<Format>,
    pub messages_path: Option<&'h str>,
}

/// Reads one transcript.
pub(crate) fn read<'a>(
    bytes: &'a [u8],
    shape: Shape,
    hints: Hints<'_>,
) -> Result<Reading<'a>, ReadError> {
    let mut reading = read_as_stored(bytes, shape, hints)?;
    provider_items::start_at_summary(&mut reading.conversation.messages);
    Ok(reading)
}

/// As [`read`], but with the messages that a provider's own summary has taken the place of.
pub(crate) fn read_as_stored<'a>(
    bytes: &'a [u8],
    shape: Shape,
    hints: Hints<'_>,
) -> Result<Reading<'a>, ReadError> {
    read_in_dialect(Extent::Live, bytes, shape, hints)
}

/// As [`read`], but with a session's whole main history, as if it had never been compacted in
/// place. Such a reading is not for writing back.
pub(crate) fn read_history<'a>(
    bytes: &'a [u8],
    shape: Shape,
    hints: Hints<'_>,
) -> Result<Reading<'a>, ReadError> {
    read_in_dialect(Extent::History, bytes, shape, hints)
}

/// Only Claude's signatures cover what came before them. Other vendors borrow the format, and want
/// their reasoning back as it was.
fn keep_signed_reasoning(conversation: &mut Conversation<'_>) {
    if !conversation.recorded.model.as_deref().is_some_and(is_other_than_claude) {
        return;
    }
    let parts = conversation.messages.iter_mut().flat_map(|message| &mut message.parts);
    for part in parts.filter(|part| part.seal == Seal::Signed) {
        part.seal = Seal::None;
        part.is_fixed = true;
    }
}

fn read_in_dialect<'a>(
    extent: Extent,
    bytes: &'a [u8],
    shape: Shape,
    hints: Hints<'_>,
) -> Result<Reading<'a>, ReadError> {
    let read_session = |format: Format| {
        let mut reading = (format.agent()?.read)(bytes, extent);
        reading.format = format.name();
        keep_signed_reasoning(&mut reading.conversation);
        Some(reading)
    };
    if shape == Shape::Row {
        let row = ParsedRow::parse_at(bytes, hints.messages_path)?;
        if let Some(name) = joined::format_of(&row.fields) {
            return read_joined(&row, name, extent);
        }
        let element = || row.items()?.first().filter(|_| row.fields.is_empty());
        if let Some(format) =
            log_format(element().map_or(&row.fields, |first| &first.fields), hints)
        {
            return read_log(bytes, format, extent);
        }
        let mut allowed =
            Format::all().filter(|&format| hints.format.is_none_or(|named| named == format));
        let wrote_it =
            |format: &Format| format.agent().is_some_and(|agent| (agent.wrote_document)(&row));
        if let Some(session) = allowed.find(wrote_it).and_then(read_session) {
            return Ok(session);
        }
        return match row.quoted() {
            Some(string) => read_quoted(Opened::of(bytes, string)?, hints),
            None => read_row(&row, hints),
        };
    }
    limit::admit(1 + memchr::memmem::find_iter(bytes, b"\n{").count())?;
    let first = json::leading_value(bytes).and_then(|(first, _)| Json::parse(first).ok());
    if let Some(format) = first.and_then(|first| log_format(&first.fields(), hints)) {
        return read_log(bytes, format, extent);
    }
    if let Some(session) = hints.format.or_else(|| registry::of_file(bytes)).and_then(read_session)
    {
        if session.is_mostly_unread && hints.format.is_none() {
            return Err(foreign::mostly_unread(bytes));
        }
        return Ok(session);
    }
    let mut all = Vec::new();
    let warnings = records::each(bytes, |record| all.push(record));
    let mut reading = read_row(&ParsedRow::of_records(bytes, all)?, hints)?;
    reading.warnings.extend(warnings);
    Ok(reading)
}

/// The format of the log that has `record`, unless the user has said that it is something else.
fn log_format(record: &Object<'_>, hints: Hints<'_>) -> Option<Format> {
    match hints.format {
        Some(named) => registry::of_log(record).filter(|&format| format == named),
        None if hints.messages_path.is_some() || registry::of_record(record).is_some() => None,
        None => registry::of_log(record),
    }
}

/// Reads a log of one run. A batch has joined the runs of a file before it comes here.
fn read_log<'a>(bytes: &[u8], format: Format, extent: Extent) -> Result<Reading<'a>, ReadError> {
    let Reader::Log(dialect) = format.reader else { return Err(ReadError::unsupported(None)) };
    let mut log = Log::new(format.name(), dialect);
    let (values, rest) = json::split_values(bytes);
    let records = values.into_iter().filter_map(|value| Json::parse(value).ok());
    let mut records =
        records.flat_map(|value| if value.is_array() { value.elements() } else { vec![value] });
    if !rest.trim_ascii().is_empty() || !records.all(|record| log.add(1, record.0.as_bytes())) {
        return Err(ReadError::new(format!(
            "not all of it is {}; remove the other lines",
            dialect.title
        )));
    }
    log.finish();
    let (row, _) = log.next_row().ok_or_else(|| ReadError::new(log.complaint()))?;
    if log.has_row() {
        return Err(ReadError::new(
            "it is a log of several transcripts; give its file to the command or to a batch",
        ));
    }
    let reading = read_joined(&ParsedRow::parse(&row)?, format.name(), extent)?;
    let Reading { format, id, conversation, rules, warnings, last_activity, .. } = reading;
    let owned = Reading::new(conversation.into_owned(), rules, joined::ReadOnly(dialect.title));
    Ok(Reading { format, id, warnings, last_activity, ..owned })
}

/// Reads the row that was made of a run in a log of the format `name`.
fn read_joined<'a>(
    row: &ParsedRow<'a>,
    name: &str,
    extent: Extent,
) -> Result<Reading<'a>, ReadError> {
    let Ok(format @ Format { reader: Reader::Log(dialect), .. }) = name.parse() else {
        return Err(ReadError::unsupported(None));
    };
    limit::admit(row.items().map_or(0, <[_]>::len))?;
    let mut reading = joined::read(row, dialect.title, extent)?;
    if !row.any_item_has("only") && foreign::is_mostly_unread(row, &reading.conversation) {
        return Err(foreign::mostly_unread(row.source));
    }
    reading.format = format.name();
    finish(&mut reading);
    Ok(reading)
}

/// What is done to the messages of a row, whatever its dialect.
fn finish(reading: &mut Reading<'_>) {
    keep_signed_reasoning(&mut reading.conversation);
    reading.conversation.keep_decoded();
    reading.rules.alternates |= text_tools::recognise(&mut reading.conversation.messages);
}

fn read_row<'a>(row: &ParsedRow<'a>, hints: Hints<'_>) -> Result<Reading<'a>, ReadError> {
    let named = hints.format;
    limit::admit(row.items().map_or(0, <[_]>::len))?;
    let format = named.or_else(|| registry::of_row(row));
    let Some(format @ Format { reader: Reader::Rows { dialect, .. }, .. }) = format else {
        return Err(if parsed_row::is_message(&row.fields) {
            ReadError::new("it is one message, among whole transcripts; move or remove it")
        } else {
            ReadError::unsupported(foreign::describe_row(row))
        });
    };
    // Whoever names a format has not left it to a guess.
    let is_guess = named.is_none() && registry::IMITATED.contains(&format.name());
    if is_guess && let Some(refusal) = foreign::misfit(row) {
        return Err(refusal);
    }
    let mut reading = dialect.read(row)?;
    if is_guess
        && hints.messages_path.is_none()
        && foreign::is_mostly_unread(row, &reading.conversation)
    {
        return Err(foreign::mostly_unread(row.source));
    }
    reading.format = format.name();
    reading.conversation.recorded.model = model_name::of(row);
    finish(&mut reading);
    reading.last_activity = activity::last(row, &reading.conversation.messages);
    Ok(reading)
}

/// A reading cannot borrow from what it owns, so it gets a copy, and its writer reads again.
fn read_quoted<'a>(opened: Opened<'a>, hints: Hints<'_>) -> Result<Reading<'a>, ReadError> {
    let row = ParsedRow::parse_at(&opened.row, hints.messages_path)?;
    let Reading { format, id, conversation, rules, warnings, has_token_ids, last_activity, .. } =
        read_row(&row, hints)?;
    let conversation = conversation.into_owned();
    let messages_path = hints.messages_path.map(str::to_owned);
    let writer = QuotedRow { opened, format: hints.format, messages_path };
    Ok(Reading {
        format,
        id,
        warnings,
        has_token_ids,
        last_activity,
        ..Reading::new(conversation, rules, writer)
    })
}

struct QuotedRow<'a> {
    opened: Opened<'a>,
    format: Option<Format>,
    messages_path: Option<String>,
}

impl WriteBack for QuotedRow<'_> {
    fn write(
        &self,
        transcript: &Transcript<'_>,
        draft: &Draft,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let hints = Hints { format: self.format, messages_path: self.messages_path.as_deref() };
        let row = ParsedRow::parse_at(&self.opened.row, hints.messages_path);
        let reading = row.and_then(|row| read_row(&row, hints)).map_err(io::Error::other)?;
        reading.write_back.write(transcript, draft, &mut self.opened.closing(out))
    }
}
