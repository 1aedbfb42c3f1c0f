//! What one record of Claude Code says of its session.

use super::read::USAGE_KEYS;
use super::record;
use crate::format::json::Object;
use crate::format::session::about::{About, prompt_in};
use crate::format::session::shared::time_of;

pub(super) fn glance(record: &Object<'_>) -> About {
    let (kind, message) = (record.kind(), record.object("message"));
    let is_main = !record.is_true("isSidechain");
    let is_measured = kind == "assistant" && is_main && message.raw("model") != Some("<synthetic>");
    About {
        folder: record.string("cwd").map(String::from),
        prompt: if kind == "user" { prompt_in(record::locate(record)) } else { None },
        name: record.string("customTitle").or(record.string("aiTitle")).map(String::from),
        tokens: is_measured.then(|| message.object("usage").sum(&USAGE_KEYS)),
        time: time_of(record).filter(|_| !message.is_empty()),
        ..About::default()
    }
}
