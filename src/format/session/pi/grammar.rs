//! How new entries of pi depend on earlier ones.

use super::entry;
use crate::format::json::{Json, Object};
use crate::format::session::Grammar;

pub(super) const GRAMMAR: Grammar = Grammar {
    id: "id",
    links: &["parentId", "fromId"],
    is_sent: |fields| entry::locate(fields, None).is_some(),
    cuts_history: |fields| fields.kind() == "compaction",
    usage,
    is_full: |_| None,
};

fn usage<'a>(fields: &Object<'a>) -> Option<(Json<'a>, usize)> {
    let message = fields.object("message");
    Some((message.get("usage")?, entry::usage_of(&message)))
}
