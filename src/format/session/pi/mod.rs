//! pi. After a header, entries form a tree by `parentId` whose leaf is the last entry; version 1
//! has no ids and is one line. A compaction is a summary, and names the first entry that it keeps.

mod append;
mod copy;
mod entry;
mod read;

use std::io::{self, Write};

use read::{Session, has_ids};

use super::shared::{ids, time_of};
use super::{Fork, Grammar, Resume, SessionDialect, SessionFile};
use crate::format::json::{Json, Object};
use crate::transcript::{Draft, Transcript};

pub(crate) const PI: SessionDialect = SessionDialect {
    wrote_record,
    wrote_document: |_| false,
    read: read::read,
    glance: read::glance,
    grammar: Grammar {
        id: "id",
        links: &["parentId", "fromId"],
        is_sent: |fields| entry::locate(fields, None).is_some(),
        cuts_history: |fields| fields.kind() == "compaction",
        usage,
        is_full: |_| None,
    },
};

fn wrote_record(fields: &Object<'_>) -> bool {
    fields.kind() == "session"
        && fields.raw("id").is_some()
        && fields.first_of(&["cwd", "timestamp"]).is_some()
}

impl SessionFile for Session<'_> {
    fn copy(&self, draft: &Draft, fork: Option<&Fork>, out: &mut dyn Write) -> io::Result<()> {
        copy::write(self, draft, fork, out)
    }

    fn append(
        &self,
        transcript: &Transcript<'_>,
        draft: &Draft,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        append::write(self, transcript, draft, out)
    }

    fn append_refusal(&self) -> Option<&'static str> {
        (!has_ids(&self.header)).then_some("a pi session of version 1 has no ids to append to")
    }

    fn fork(&self, seed: &str, _: &str) -> Fork {
        let id = ids::uuid(seed);
        let time = format!("{:.3}", time_of(&self.header).unwrap_or_default());
        let file_name = format!("{}_{id}.jsonl", time.replace([':', '.'], "-"));
        Fork::new(Some(Resume::ByPath("pi --session")), id, file_name)
    }
}

fn usage<'a>(fields: &Object<'a>) -> Option<(Json<'a>, usize)> {
    let message = fields.object("message");
    Some((message.get("usage")?, entry::usage_of(&message)))
}
