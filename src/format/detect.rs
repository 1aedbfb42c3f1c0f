//! What a JSON value shows of the file that it is in.

use super::container::parsed_row::{self, ParsedRow};
use super::json::{self, Json, Object};
use super::log::joined;
use super::registry::{self, Format};
use crate::text::json_walk::Walk;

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
pub(super) enum Evidence {
    /// It is a whole transcript, or one record of one.
    Of(Shape),
    /// It is a record of a log.
    Log(Format),
    /// It has a `type`, as the bookkeeping records of a session do.
    Bookkeeping,
    Unknown,
    NotJson,
}

pub(super) fn evidence(value: &[u8]) -> Evidence {
    let Ok(row) = ParsedRow::parse(value) else { return Evidence::NotJson };
    if row.fields.has_only_numbers() {
        Evidence::Unknown
    } else if registry::of_record(&row.fields).is_some() {
        Evidence::Of(Shape::Records)
    } else if joined::format_of(&row.fields).is_some() {
        Evidence::Of(Shape::Row)
    } else if let Some(format) = registry::of_log(&row.fields) {
        Evidence::Log(format)
    } else if row.quoted().is_some() || registry::of_row(&row).is_some() {
        Evidence::Of(Shape::Row)
    } else if parsed_row::is_message(&row.fields) {
        Evidence::Of(Shape::Records)
    } else if row.fields.get("type").is_some() {
        Evidence::Bookkeeping
    } else {
        Evidence::Unknown
    }
}

/// Whether `value` is one message of a chat, and no record of an agent's.
pub(super) fn is_bare_message(value: &[u8]) -> bool {
    ParsedRow::parse(value).is_ok_and(|row| {
        parsed_row::is_message(&row.fields) && registry::of_record(&row.fields).is_none()
    })
}

/// The shape of bytes that are known to hold one transcript.
pub(crate) fn shape_of(bytes: &[u8]) -> Shape {
    match json::leading_value(bytes).map(|(first, _)| evidence(first)) {
        Some(Evidence::Of(Shape::Records) | Evidence::Bookkeeping | Evidence::Log(_)) => {
            Shape::Records
        }
        _ => Shape::Row,
    }
}

/// Whether `bytes` are exactly one JSON value.
pub(crate) fn is_json(bytes: &[u8]) -> bool {
    Json::parse(bytes).is_ok()
}

/// Whether `value` starts as the usual row does, with a list of messages that have a role and
/// content, and is no logged call. This parses one message, where [`evidence`] parses all of them.
pub(super) fn opens_chat(value: &[u8]) -> bool {
    let text = str::from_utf8(value).unwrap_or_default();
    let mut walk = Walk::new(text);
    let is_object = walk.enter(b'{');
    while is_object && let Some(key) = walk.value() {
        if key == r#""messages""# {
            let first = walk.enter(b'[').then(|| walk.value()).flatten();
            let first = first.and_then(|first| json::parse::<Object<'_>>(first.as_bytes()).ok());
            return first
                .is_some_and(|first| first.get("role").and(first.get("content")).is_some())
                && registry::of_log(&Json(text).fields()).is_none();
        }
        walk.value();
    }
    false
}
