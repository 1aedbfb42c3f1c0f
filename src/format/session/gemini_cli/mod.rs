//! Gemini CLI. Its file is a log to replay: a header, messages, and records that patch, replace or
//! take back earlier ones. Older versions wrote one document. A response holds its calls with their
//! results, and the message after it may hold those results again.

mod message;
mod replay;
mod write;

use std::io::{self, Write};

use message::is_header;
use replay::Replay;

use super::shared::{ids, time_of};
use super::{Extent, Fork, Grammar, Resume, SessionDialect, SessionFile};
use crate::format::json::Object;
use crate::format::{Reading, billing};
use crate::text::time::day_of;
use crate::transcript::{Conversation, Draft, Recorded, Role, Rules, Transcript, Usage};

pub(crate) const GEMINI_CLI: SessionDialect = SessionDialect {
    wrote_record: |record| is_header(record) && record.get("messages").is_none(),
    wrote_document: |row| is_header(&row.fields) && row.items().is_some(),
    read,
    glance: message::glance,
    grammar: Grammar { cuts_history, ..Grammar::UNLINKED },
};

fn read(bytes: &[u8], extent: Extent) -> Reading<'_> {
    let (replay, warnings) = Replay::of(bytes, extent);
    let mut messages = Vec::new();
    let mut recorded = Recorded::default();
    let mut last_activity = None;
    let items = replay.items();
    for (index, own) in message::listed(&items).0 {
        let fields = items[index].fields();
        if own.first().is_some_and(|first| first.message.role == Role::Assistant) {
            let usage = Usage::of(fields.object("tokens").sum(&["total"]), messages.len());
            recorded.note_model(fields.raw("model"));
            recorded.measure(usage.filter(|_| replay.is_measured(index)));
            last_activity = time_of(&fields).or(last_activity);
        }
        // A patched message is in no one place in the file.
        for mut located in own {
            located.message.day = time_of(&fields).map(day_of);
            located.message.set_time(time_of(&fields));
            if located.message.role == Role::Assistant {
                let bill = billing::bill_in(&fields.object("tokens"), fields.raw("model"));
                located.message.set_bill(bill);
            }
            messages.push(located.message.into_owned());
        }
    }
    let id = replay.header().string("sessionId").map(String::from);
    let conversation = Conversation { messages, recorded, ..Conversation::default() };
    let rules = Rules { alternates: true, is_session: true, ..Rules::default() };
    Reading { id, warnings, last_activity, ..Reading::new(conversation, rules, replay) }
}

fn cuts_history(record: &Object<'_>) -> bool {
    record.first_of(&["$patch", "$rewindTo"]).is_some()
        || record.object("$set").get("messages").is_some()
}

impl SessionFile for Replay<'_> {
    fn copy(&self, draft: &Draft, fork: Option<&Fork>, out: &mut dyn Write) -> io::Result<()> {
        write::copy(self, draft, fork, out)
    }

    fn append(&self, _: &Transcript<'_>, draft: &Draft, out: &mut dyn Write) -> io::Result<()> {
        write::append(self, draft, out)
    }

    fn append_refusal(&self) -> Option<&'static str> {
        self.is_document()
            .then_some("a Gemini CLI session that is one document cannot be appended to")
    }

    fn fork(&self, seed: &str, _: &str) -> Fork {
        let id = ids::uuid(seed);
        let start =
            self.header().raw("startTime").and_then(|time| time.parse::<jiff::Timestamp>().ok());
        let ending = if self.is_document() { "json" } else { "jsonl" };
        let start = start.unwrap_or_default().strftime("%Y-%m-%dT%H-%M");
        let file_name = format!("session-{start}-{}.{ending}", &id[..8]);
        Fork::new(Some(Resume::ById("gemini --resume")), id, file_name)
    }
}
