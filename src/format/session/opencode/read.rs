//! From an export to the messages that OpenCode would send, and to what a list shows of it.

use jiff::Timestamp;

use super::message;
use crate::format::json::{self, Object};
use crate::format::session::Extent;
use crate::format::session::about::{About, prompt_in};
use crate::format::session::shared::Listed;
use crate::format::{Item, Reading, billing};
use crate::text::overflow::is_overflow;
use crate::text::time::day_of;
use crate::transcript::{Conversation, Message, Recorded, Role, Rules, Usage};

pub(super) struct Session<'a> {
    pub source: &'a [u8],
    pub fields: Object<'a>,
    pub items: Vec<Item<'a>>,
    pub listed: Listed<'a>,
    /// The items that only tell of an overflow.
    pub overflows: Vec<usize>,
}

pub(super) fn read<'a>(source: &'a [u8], extent: Extent) -> Reading<'a> {
    let fields: Object<'a> = json::parse(source).unwrap_or_default();
    let items = fields.get("messages").map(Item::list).unwrap_or_default();
    let mut listed = Vec::new();
    let mut recorded = Recorded::default();
    let mut overflows = Vec::new();
    let mut messages = Vec::new();
    let mut last_activity = None;
    let compaction = message::compaction(&items).filter(|_| extent == Extent::Live);
    for index in message::sent(&items, extent) {
        let own = message::locate(&items[index].fields);
        let info = items[index].fields.object("info");
        if own.first().is_some_and(|first| first.message.role == Role::Assistant) {
            let is_current = compaction.as_ref().is_none_or(|last| index > last.summary);
            recorded.note_model(info.raw("modelID"));
            let usage = Usage::of(message::usage_of(&info), messages.len());
            recorded.measure(if is_current { usage } else { None });
            last_activity = time_of(&info);
            overflows.clear();
        } else if info.json("error").contains("ContextOverflow") || is_overflow(info.json("error"))
        {
            overflows.push(index);
        }
        for located in &own {
            let mut message = located.message.clone();
            message.day = time_of(&info).map(day_of);
            message.set_time(time_of(&info));
            if message.role == Role::Assistant {
                message.set_bill(billing::bill_in(&info.object("tokens"), info.raw("modelID")));
            }
            messages.push(message);
        }
        listed.push((index, own));
    }
    recorded.has_overflowed = !overflows.is_empty();
    mark_users_commands(&mut messages);
    let id = fields.object("info").string("id").map(String::from);
    let conversation = Conversation { messages, recorded, ..Conversation::default() };
    let rules = Rules { is_session: true, ..Rules::default() };
    let session = Session { source, fields, items, listed: Listed(listed), overflows };
    Reading { id, last_activity, ..Reading::new(conversation, rules, session) }
}

pub(super) fn glance(export: &Object<'_>) -> About {
    let info = export.object("info");
    let [id, folder, name] =
        ["id", "directory", "title"].map(|key| info.string(key).map(String::from));
    let mut about = About { id, folder, name, ..About::default() };
    for item in export.objects("messages") {
        let info = item.object("info");
        let tokens = info.get("tokens").map(|_| message::usage_of(&info));
        let prompt = about.prompt.take().or_else(|| prompt_in(message::locate(&item).pop()));
        about.add(About { prompt, tokens, time: time_of(&info), ..About::default() });
    }
    about
}

fn time_of(info: &Object<'_>) -> Option<Timestamp> {
    let time = info.object("time");
    let milliseconds = time.number("completed").or(time.number("created"))?;
    Timestamp::from_millisecond(milliseconds.try_into().ok()?).ok()
}

/// OpenCode records a command that the user ran as a response with a call, after a note of its own.
fn mark_users_commands(messages: &mut [Message<'_>]) {
    for index in 1..messages.len() {
        let note = messages[index - 1].parts.first().filter(|_| messages[index - 1].is_meta);
        if note.is_some_and(|note| {
            note.text.opening() == "The following tool was executed by the user"
        }) {
            messages[index].is_meta |= messages[index].role == Role::Assistant;
        }
    }
}
