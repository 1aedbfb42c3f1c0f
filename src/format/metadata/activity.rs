//! The times in a dataset row or a record: the day of each message, and when the row last had a
//! response or a tool result.

use std::borrow::Cow;

use jiff::Timestamp;
use jiff::civil::Date;

use crate::format::container::location;
use crate::format::container::parsed_row::{Item, ParsedRow};
use crate::format::json::Object;
use crate::text::time::{parse_day, parse_time};
use crate::transcript::{Message, Role};

/// The latest time on the last response and its results. An earlier turn's time would make a busy
/// transcript look idle, so none is used.
pub(in crate::format) fn last(row: &ParsedRow<'_>, messages: &[Message<'_>]) -> Option<Timestamp> {
    let response = messages.iter().rposition(|message| message.role() == Role::Assistant)?;
    let (split, of_response_object);
    let items = match row.items() {
        Some(items) => {
            of_response_object = None;
            items
        }
        None => {
            let (request, response) = location::halves(&row.fields);
            let lists = [request.get("input"), response.get("output")];
            split = lists.into_iter().flatten().flat_map(Item::list).collect::<Vec<_>>();
            of_response_object = time_in(&response);
            &split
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
pub(in crate::format) fn day_in(fields: &Object<'_>) -> Option<Date> {
    parse_day(&stamp_in(fields)?)
}

fn time_in(fields: &Object<'_>) -> Option<Timestamp> {
    parse_time(&stamp_in(fields)?)
}

fn stamp_in<'a>(fields: &Object<'a>) -> Option<Cow<'a, str>> {
    let own = fields.first_of(&["timestamp", "created_at", "createdAt", "create_time"]);
    own.or_else(|| fields.get("extra")?.fields().get("timestamp"))?.scalar()
}
