//! The model that a dataset row names: the one that it is to be sent to, or else the one that wrote
//! its last response.

use crate::format::ParsedRow;
use crate::format::container::location::halves;
use crate::format::json::{Json, Object};

const KEYS: [&str; 7] =
    ["model", "modelId", "model_id", "modelID", "model_name", "modelName", "modelVersion"];
/// The objects in which frameworks keep it, beside a conversation or inside a message.
const HOLDERS: [&str; 11] = [
    "modelInfo",
    "response",
    "agent",
    "info",
    "config",
    "metadata",
    "extra",
    "kwargs",
    "data",
    "response_metadata",
    "output",
];
const DEEPEST: usize = 4;
/// How many of the last messages are asked.
const LAST_MESSAGES: usize = 8;
/// A longer value is no name.
const LONGEST: usize = 300;

pub(crate) fn of(row: &ParsedRow<'_>) -> Option<String> {
    let (request, _) = halves(row.request());
    let items = row.items().unwrap_or_default().iter().rev().take(LAST_MESSAGES);
    let mut places = [&request, &row.fields].into_iter().chain(items.map(|item| &item.fields));
    places.find_map(|fields| in_object(fields, DEEPEST))
}

fn in_object(fields: &Object<'_>, depth: usize) -> Option<String> {
    let inner_depth = depth.checked_sub(1)?;
    let own = fields.first_of(&KEYS);
    if let Some(name) = own.filter(|name| name.0.len() < LONGEST).and_then(Json::string) {
        return Some(name.into_owned());
    }
    let mut inner = own.into_iter().chain(HOLDERS.iter().filter_map(|key| fields.get(key)));
    inner.find_map(|holder| in_object(&holder.fields(), inner_depth))
}
