//! When a dataset row last had a response or a tool result, by its own timestamps.

use jiff::Timestamp;

use super::container::location;
use super::container::row::{Item, Row};
use super::json::Object;
use crate::text::time::parse_time;
use crate::transcript::{Message, Role};

/// The latest time on the last response and its results. An earlier turn's time would make a busy
/// transcript look idle, so none is used.
pub(super) fn last(row: &Row<'_>, messages: &[Message<'_>]) -> Option<Timestamp> {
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

fn time_in(fields: &Object<'_>) -> Option<Timestamp> {
    let own = fields.first_of(&["timestamp", "created_at"]);
    parse_time(&own.or_else(|| fields.get("extra")?.fields().get("timestamp"))?.scalar()?)
}
