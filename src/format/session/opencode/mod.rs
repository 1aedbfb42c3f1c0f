//! OpenCode's export: `{info, messages: [{info, parts}]}`. A message of the assistant is one step,
//! and each of its tool parts is a call with its result. Its own store is a database, so a fork
//! is a file that it imports.

mod copy;
mod message;

use std::io::{self, Write};

use jiff::Timestamp;

use super::about::prompt_in;
use super::listed::Listed;
use super::{About, Extent, Fork, Resume, SessionDialect, SessionFile};
use crate::format::Reading;
use crate::format::container::parsed_row::{Item, ParsedRow};
use crate::format::dialect::Dialect;
use crate::format::json::{self, Json, Object};
use crate::text::overflow::is_overflow;
use crate::text::time::day_of;
use crate::transcript::{Conversation, Draft, Message, Recorded, Role, Rules, Transcript, Usage};

struct Session<'a> {
    source: &'a [u8],
    fields: Object<'a>,
    items: Vec<Item<'a>>,
    listed: Listed<'a>,
    /// The items that only tell of an overflow.
    overflows: Vec<usize>,
}

pub(in crate::format) struct OpenCode;

impl Dialect for OpenCode {
    fn name(&self) -> &'static str {
        "opencode"
    }

    fn title(&self) -> &'static str {
        "OpenCode"
    }

    fn detects(&self, row: &ParsedRow<'_>) -> bool {
        let is_own = |Item { fields, .. }: &Item<'_>| {
            fields.get("parts").is_some() && fields.object("info").get("role").is_some()
        };
        row.fields.object("info").raw("id").is_some()
            && row.items().is_some_and(|items| items.iter().all(is_own))
    }

    fn session(&self) -> Option<&dyn SessionDialect> {
        Some(self)
    }
}

impl SessionDialect for OpenCode {
    fn wrote(&self, _: &Object<'_>) -> bool {
        false
    }

    fn read_file<'a>(&self, source: &'a [u8], extent: Extent) -> Reading<'a> {
        let fields: Object<'a> = json::parse(source).unwrap_or_default();
        let items = fields.get("messages").map(Item::list).unwrap_or_default();
        let (mut listed, mut recorded, mut overflows) =
            (Vec::new(), Recorded::default(), Vec::new());
        let (mut messages, mut last_activity) = (Vec::new(), None);
        let compaction = message::compaction(&items).filter(|_| extent == Extent::Live);
        for index in message::sent(&items, extent) {
            let (own, info) =
                (message::locate(&items[index].fields), items[index].fields.object("info"));
            if own.first().is_some_and(|first| first.message.role == Role::Assistant) {
                let is_current = compaction.as_ref().is_none_or(|it| index > it.summary);
                recorded.note_model(info.raw("modelID"));
                recorded.measure(
                    Usage::of(message::usage_of(&info), messages.len()).filter(|_| is_current),
                );
                last_activity = time_of(&info);
                overflows.clear();
            } else if info
                .get("error")
                .is_some_and(|it| it.0.contains("ContextOverflow") || is_overflow(it.0))
            {
                overflows.push(index);
            }
            for located in &own {
                let mut message = located.message.clone();
                message.day = time_of(&info).map(day_of);
                messages.push(message);
            }
            listed.push((index, own));
        }
        recorded.has_overflowed = !overflows.is_empty();
        mark_users_commands(&mut messages);
        Reading {
            format: self.name(),
            id: fields.object("info").string("id").map(String::from),
            conversation: Conversation { messages, recorded, ..Conversation::default() },
            rules: Rules { is_session: true, ..Rules::default() },
            warnings: Vec::new(),
            has_token_ids: false,
            lines: Vec::new(),
            joint: None,
            last_activity,
            write_back: Box::new(Session {
                source,
                fields,
                items,
                listed: Listed(listed),
                overflows,
            }),
        }
    }

    fn glance(&self, export: &Object<'_>) -> About {
        let info = export.object("info");
        let [id, folder, name] =
            ["id", "directory", "title"].map(|key| info.string(key).map(String::from));
        let mut about = About { id, folder, name, ..About::default() };
        for (_, item) in export.get("messages").into_iter().flat_map(Json::elements_with_fields) {
            let info = item.object("info");
            let tokens = info.get("tokens").map(|_| message::usage_of(&info));
            let prompt =
                about.prompt.is_none().then(|| prompt_in(message::locate(&item).pop())).flatten();
            about.add(About { prompt, tokens, time: time_of(&info), ..About::default() });
        }
        about
    }

    fn grammar(&self) -> &'static super::Grammar {
        &super::Grammar::UNLINKED
    }
}

fn time_of(info: &Object<'_>) -> Option<Timestamp> {
    let time = info.object("time");
    Timestamp::from_millisecond(
        time.number("completed").or(time.number("created"))?.try_into().ok()?,
    )
    .ok()
}

impl SessionFile for Session<'_> {
    fn copy(&self, draft: &Draft, fork: Option<&Fork>, out: &mut dyn Write) -> io::Result<()> {
        copy::write(self, draft, fork, out)
    }

    fn append(&self, _: &Transcript<'_>, _: &Draft, _: &mut dyn Write) -> io::Result<()> {
        Err(io::Error::other(self.append_refusal().unwrap_or_default()))
    }

    fn append_refusal(&self) -> Option<&'static str> {
        Some("OpenCode would not import an export whose ids it already has")
    }

    fn fork(&self, seed: &str, _: &str) -> Fork {
        let id = copy::new_id(self.fields.object("info").raw("id").unwrap_or("ses"), seed);
        let id: String = id.chars().filter(|it| it.is_ascii_alphanumeric() || *it == '_').collect();
        let resume = Resume::Imported { import: "opencode import", command: "opencode --session" };
        Fork::new(Some(resume), id.clone(), format!("{id}.json"))
    }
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
