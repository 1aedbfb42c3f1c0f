//! What a JSON value shows of the file that it is in.

use super::container::row::{self, Row};
use super::json::{self, Json};
use super::registry;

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
    if registry::of_record(&row.fields).is_some() {
        Evidence::Of(Shape::Records)
    } else if row.quoted().is_some() || registry::of_row(&row).is_some() {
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
        .is_ok_and(|it| row::is_message(&it.fields) && registry::of_record(&it.fields).is_none())
}

/// The shape of bytes that are known to hold one transcript.
pub(crate) fn shape_of(bytes: &[u8]) -> Shape {
    match json::leading_value(bytes).map(|(first, _)| evidence(first)) {
        Some(Evidence::Of(Shape::Records) | Evidence::Bookkeeping) => Shape::Records,
        _ => Shape::Row,
    }
}

/// Whether `bytes` are exactly one JSON value.
pub(crate) fn is_json(bytes: &[u8]) -> bool {
    Json::parse(bytes).is_ok()
}
