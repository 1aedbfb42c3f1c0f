//! What one entry of pi says of its session.

use super::entry;
use crate::format::json::Object;
use crate::format::session::about::{About, prompt_in};
use crate::format::session::shared::time_of;

pub(super) fn glance(record: &Object<'_>) -> About {
    let message = record.object("message");
    let is_user = message.role() == "user";
    let is_measured = message.role() == "assistant" && !entry::has_failed(&message);
    About {
        folder: record.string("cwd").map(String::from),
        prompt: if is_user { prompt_in(entry::locate(record, None)) } else { None },
        name: record.string("name").filter(|_| record.kind() == "session_info").map(String::from),
        tokens: is_measured.then(|| entry::usage_of(&message)),
        time: time_of(record).filter(|_| !message.is_empty()),
        ..About::default()
    }
}
