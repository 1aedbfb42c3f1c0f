//! From the bytes of one transcript to a [`Reading`], by way of its container and its dialect.

use super::container::limit;
use super::container::records::Records;
use super::container::row::{self, Row};
use super::dialect::{Dialect, Extent, provider_items, text_tools};
use super::{Format, ReadError, Reading, Shape, activity, foreign, registry};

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
    let agent = match (shape, format) {
        (Shape::Row, _) => None,
        (Shape::Records, None) => registry::of_file(bytes),
        (Shape::Records, Some(format)) => format.dialect().and_then(Dialect::session),
    };
    match agent {
        Some(agent) => Ok(agent.read_file(bytes, extent)),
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
    let dialect = format.map_or_else(|| registry::of_row(&row), Format::dialect);
    let dialect = dialect.filter(|dialect| dialect.session().is_none());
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
