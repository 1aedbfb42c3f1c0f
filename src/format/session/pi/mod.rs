//! pi. After a header, entries form a tree by `parentId` whose leaf is the last entry; version 1
//! has no ids and is one line. A compaction is a summary, and names the first entry that it keeps.

mod about;
mod append;
mod copy;
mod entry;
mod grammar;
mod read;
mod system;

use std::io::{self, Write};

use super::log::{Log, time_of};
use super::slots::Slots;
use super::tree::Tree;
use super::{About, Extent, Fork, Resume, SessionDialect, SessionFile, ids};
use crate::format::Reading;
use crate::format::dialect::Dialect;
use crate::format::json::Object;
use crate::transcript::{Draft, Transcript};

struct Session<'a> {
    log: Log<'a>,
    tree: Tree<'a>,
    header: Object<'a>,
    /// The entries from the root to the leaf.
    path: Vec<usize>,
    /// Those that the last compaction leaves, in the order in which they are sent.
    context: Vec<usize>,
    slots: Slots,
}

pub(in crate::format) struct Pi;

impl Dialect for Pi {
    fn name(&self) -> &'static str {
        "pi"
    }

    fn title(&self) -> &'static str {
        "pi"
    }

    fn session(&self) -> Option<&dyn SessionDialect> {
        Some(self)
    }
}

impl SessionDialect for Pi {
    fn wrote(&self, fields: &Object<'_>) -> bool {
        fields.kind() == "session"
            && fields.raw("id").is_some()
            && fields.first_of(&["cwd", "timestamp"]).is_some()
    }

    fn read_file<'a>(&self, bytes: &'a [u8], extent: Extent) -> Reading<'a> {
        read::read(bytes, extent)
    }

    fn glance(&self, record: &Object<'_>) -> About {
        about::glance(record)
    }

    fn grammar(&self) -> &'static super::Grammar {
        &grammar::GRAMMAR
    }
}

fn has_ids(header: &Object<'_>) -> bool {
    header.sum(&["version"]) >= 2
}

impl Session<'_> {
    /// An id that no entry has.
    fn new_id(&self, seed: &str) -> String {
        // Longer than pi's own, so that thousands of new ones do not meet each other either.
        ids::hex(&format!("{} {seed}", self.log.len()), 16)
    }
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
