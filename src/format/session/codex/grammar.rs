//! How new records of Codex depend on earlier ones. They have no links.

use super::replay::fills_window;
use crate::format::json::{Json, Object};
use crate::format::session::Grammar;

pub(super) const GRAMMAR: Grammar = Grammar {
    id: "id",
    links: &[],
    is_sent: |fields| fields.kind() == "response_item",
    cuts_history: |fields| {
        fields.kind() == "compacted" || fields.object("payload").kind() == "thread_rolled_back"
    },
    usage,
    is_full: |fields| token_count(fields).map(|info| fills_window(&info)),
};

fn usage<'a>(fields: &Object<'a>) -> Option<(Json<'a>, usize)> {
    let usage = token_count(fields)?.get("last_token_usage")?;
    Some((usage, usage.fields().sum(&["total_tokens"])))
}

fn token_count<'a>(fields: &Object<'a>) -> Option<Object<'a>> {
    let event = (fields.kind() == "event_msg").then(|| fields.object("payload"))?;
    event.get("info").filter(|_| event.kind() == "token_count").map(Json::fields)
}
