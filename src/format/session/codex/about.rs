//! What one record of Codex says of its session.

use super::item::Item;
use crate::format::json::Object;
use crate::format::session::about::{About, prompt_in};
use crate::format::session::shared::time_of;

pub(super) fn glance(record: &Object<'_>) -> About {
    let payload = record.object("payload");
    let info = payload.object("info");
    let is_item = record.kind() == "response_item";
    let typed = record.get("payload").filter(|_| is_item && payload.raw("role") == Some("user"));
    About {
        folder: payload.string("cwd").filter(|_| record.kind() == "session_meta").map(String::from),
        prompt: prompt_in(
            typed.and_then(|json| Item { entry: 0, slot: 0, json, day: None }.locate()),
        ),
        name: payload.string("thread_name").map(String::from),
        tokens: info.object("last_token_usage").number("total_tokens"),
        window: info.number("model_context_window"),
        time: time_of(record).filter(|_| is_item),
        ..About::default()
    }
}
