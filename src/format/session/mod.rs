//! The session files of coding agents. Each [`SessionDialect`] has a reader, which finds the
//! context that a resume would send, a copy writer and an append writer. A reader indexes the file
//! in a [`Log`](shared::Log) and notes in [`Slots`](shared::Slots) which record holds which
//! message. The writers parse again the few records that they change, so little is held for each.

mod about;
pub(super) mod claude;
pub(super) mod codex;
pub(super) mod gemini_cli;
mod glance;
pub(super) mod opencode;
pub(super) mod pi;
mod rebase;
mod shared;

pub(crate) use about::About;
pub(crate) use rebase::CompactedCopy;

use super::Reading;
use super::container::parsed_row::ParsedRow;
use super::json::{Json, Object};
use super::write_back::{Fork, Resume, SessionFile};

/// The key under which a record that we append says so, with the version of what it says.
const OUR_KEY: &str = "tcompact";

/// The format of an agent's sessions. A session is a log of records, or one JSON document.
pub(crate) struct SessionDialect {
    /// Whether a record of a log shows that this agent wrote it.
    pub(super) wrote_record: fn(&Object<'_>) -> bool,
    /// Whether a document is a whole session of this agent.
    pub(super) wrote_document: fn(&ParsedRow<'_>) -> bool,
    pub(super) read: fn(&[u8], Extent) -> Reading<'_>,
    /// What one record, or the document, says of its session.
    glance: fn(&Object<'_>) -> About,
    /// How the records of a log depend on earlier ones.
    grammar: Grammar,
}

/// How much of a session is read.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(super) enum Extent {
    /// What the agent would send on resume.
    Live,
    /// The whole main branch, as if it had never been compacted.
    History,
}

/// What rebasing needs to know of an agent's records.
struct Grammar {
    /// The key of a record's id.
    pub id: &'static str,
    /// The keys that name other records, the parent first.
    pub links: &'static [&'static str],
    /// Whether a record is a message that the model is sent, on the main line.
    pub is_sent: fn(&Object<'_>) -> bool,
    /// Whether a record is the agent's own compaction, or takes turns back.
    pub cuts_history: fn(&Object<'_>) -> bool,
    /// The counts of the context that a record reports, and their total.
    pub usage: for<'a> fn(&Object<'a>) -> Option<(Json<'a>, usize)>,
    /// For a record that reports on the window, whether it says that the window overflowed.
    pub is_full: fn(&Object<'_>) -> Option<bool>,
}

impl Grammar {
    /// For records that do not refer to each other.
    pub const UNLINKED: Self = Self {
        id: "id",
        links: &[],
        is_sent: |_| true,
        cuts_history: |_| false,
        usage: |_| None,
        is_full: |_| None,
    };
}
