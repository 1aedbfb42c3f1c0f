//! How new records of Claude Code depend on earlier ones.

use super::read::USAGE_KEYS;
use super::record;
use crate::format::json::{Json, Object};
use crate::format::session::Grammar;

pub(super) const GRAMMAR: Grammar = Grammar {
    id: "uuid",
    links: &["parentUuid", "leafUuid", "sourceToolAssistantUUID"],
    is_sent: |fields| {
        is_main(fields) && !fields.is_true("isApiErrorMessage") && record::locate(fields).is_some()
    },
    cuts_history: |fields| is_main(fields) && fields.raw("subtype") == Some("compact_boundary"),
    usage,
    is_full: |_| None,
};

/// Version 1 writes its sub-agents into the session's own file, and gives them no id.
fn is_main(fields: &Object<'_>) -> bool {
    !fields.is_true("isSidechain") || fields.get("agentId").is_some()
}

fn usage<'a>(fields: &Object<'a>) -> Option<(Json<'a>, usize)> {
    let usage = fields.object("message").get("usage").filter(|_| is_main(fields))?;
    Some((usage, usage.fields().sum(&USAGE_KEYS)))
}
