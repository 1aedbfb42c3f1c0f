//! What we do not read. Guessing at it would edit it wrongly, so it is refused, and by name
//! where it is a format that people are known to have.

mod lookalike;
mod names;
mod unread;

pub(super) use lookalike::misfit;
pub(crate) use names::{Foreign, name_of_binary};
pub(super) use unread::is_mostly_unread;

use super::container::parsed_row::ParsedRow;
use super::container::{location, records};
use super::{ReadError, registry};

const UNKNOWN_PLACE: &str = "it has messages in a place or a form that is not known";

impl Foreign {
    /// Whether it only has the words of a conversation, as the schema of an API does too.
    pub(crate) fn is_guess(&self) -> bool {
        self.what == UNKNOWN_PLACE && self.advice.is_none()
    }
}

impl ReadError {
    /// The refusal of a format that we do not read, saying what it is if that is known.
    pub(crate) fn unsupported(foreign: Option<Foreign>) -> Self {
        let what = foreign.as_ref().map(|known| format!(": {}", known.what)).unwrap_or_default();
        let advice = foreign.and_then(|known| known.advice).unwrap_or_else(registry::advice);
        Self::new(format!("not a supported transcript format{what}; {advice}"))
    }
}

/// What a JSON value that is no transcript of ours is, if it is known or has a conversation's keys.
pub(super) fn describe(value: &[u8]) -> Option<Foreign> {
    describe_row(&ParsedRow::parse(value).ok()?)
}

/// Whether `value` would be a row, given `--messages-path`.
pub(super) fn has_messages_somewhere(value: &[u8]) -> bool {
    ParsedRow::parse(value).is_ok_and(|row| location::likely_path(&row.fields).is_some())
}

pub(super) fn describe_row(row: &ParsedRow<'_>) -> Option<Foreign> {
    if row.fields.has_only_numbers() {
        return None;
    }
    let has = |key: &str| memchr::memmem::find(row.source, key.as_bytes()).is_some();
    let has_messages = has("\"role\"") && has("\"content\"") || has("\"from\"") && has("\"value\"");
    names::of(row).or_else(|| {
        let path = if row.items().is_none() { location::likely_path(&row.fields) } else { None };
        (has_messages || path.is_some()).then(|| Foreign {
            what: UNKNOWN_PLACE.to_owned(),
            advice: path.map(|path| format!("try --messages-path {path}")),
        })
    })
}

/// The refusal of `bytes`, of which a dialect would read only the lesser part.
pub(super) fn mostly_unread(bytes: &[u8]) -> ReadError {
    let mut known = None;
    records::until(bytes, |record| {
        known = names::of_record(&record.fields);
        known.is_some()
    });
    let problem = "most of its text is in no message that would be read";
    ReadError::unsupported(Some(match known {
        Some(known) => Foreign { what: format!("{}, and {problem}", known.what), ..known },
        None => Foreign {
            what: problem.to_owned(),
            advice: Some(
                "say where the messages are with --messages-path, or read it anyway with --format"
                    .to_owned(),
            ),
        },
    }))
}
