//! Where in a row its messages are, whatever they mean.

use crate::format::json::{Json, Object};

const LIST_KEYS: [&str; 4] = ["messages", "conversations", "conversation", "history"];

/// The one list of messages. An empty one counts only if no other has any.
pub(super) fn list_in<'a>(row: &Object<'a>) -> Option<Json<'a>> {
    let mut lists = LIST_KEYS.iter().filter_map(|key| row.get(key)).filter(|list| list.is_array());
    lists.clone().find(|list| !list.is_empty()).or_else(|| lists.next())
}

/// The request and the response of a row that holds an exchange. One that has neither as a field
/// is both.
pub(in crate::format) fn halves<'a>(row: &Object<'a>) -> (Object<'a>, Object<'a>) {
    let half = |keys: &[&str]| {
        let object = row.first_of(keys).filter(|half| half.0.starts_with('{'));
        object.map_or_else(|| row.clone(), Json::fields)
    };
    (half(&["responses_create_params", "request", "body"]), half(&["response"]))
}
