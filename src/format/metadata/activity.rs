//! The times in a dataset row or a record: the day of each message, and when the row last had a
//! response or a tool result.

use std::borrow::Cow;

use jiff::Timestamp;
use jiff::civil::Date;

use crate::format::container::location;
use crate::format::json::Object;
use crate::format::{Item, ParsedRow};
use crate::text::time::{parse_day, parse_time};
use crate::transcript::{Message, Role};

/// The latest time on the last response and its results. An earlier turn's time would make a busy
/// transcript look idle, so none is used.
pub(crate) fn last(row: &ParsedRow<'_>, messages: &[Message<'_>]) -> Option<Timestamp> {
    let response = messages.iter().rposition(|message| message.role() == Role::Assistant)?;
    let mut of_response_object = None;
    let items = match row.items() {
        Some(items) => items,
        None => {
            of_response_object = time_in(&location::halves(&row.fields).1);
            let lists = location::input_and_output(&row.fields).into_iter().flatten();
            &Vec::from_iter(lists.flat_map(Item::list))
        }
    };
    // Only a response can span several items, so from the end the two lists keep step.
    let closing = messages[response..].iter().rev().zip(items.iter().rev());
    closing
        .filter(|(message, _)| message.role() == Role::Assistant || message.is_answer())
        .filter_map(|(_, item)| time_in(&item.fields))
        .max()
        .or(of_response_object)
}

/// The day on which the message or the record with these `fields` was written.
pub(crate) fn day_in(fields: &Object<'_>) -> Option<Date> {
    parse_day(&stamp_in(fields)?)
}

/// When the message or the record with these `fields` was written.
pub(crate) fn time_in(fields: &Object<'_>) -> Option<Timestamp> {
    parse_time(&stamp_in(fields)?)
}

fn stamp_in<'a>(fields: &Object<'a>) -> Option<Cow<'a, str>> {
    let own = fields.first_of(&["timestamp", "created_at", "createdAt", "create_time", "ts"]);
    own.or_else(|| fields.get("extra")?.fields().get("timestamp"))?.scalar()
}
