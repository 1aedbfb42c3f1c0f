//! The session files of coding agents. Each [`SessionDialect`] has a reader, which finds the context that
//! a resume would send, a copy writer and an append writer. A reader indexes the file in a
//! [`Log`](shared::Log) and notes in [`Slots`](shared::Slots) which record holds which message. The
//! writers parse again the few records that they change, so little is held for each.

mod about;
pub(super) mod claude;
pub(super) mod codex;
pub(super) mod gemini_cli;
mod glance;
mod grammar;
pub(super) mod opencode;
pub(super) mod pi;
mod rebase;
mod shared;

pub(crate) use about::About;
use grammar::Grammar;
pub(crate) use rebase::CompactedCopy;

use super::Reading;
use super::container::parsed_row::ParsedRow;
use super::json::Object;
use super::write_back::{Fork, Resume, SessionFile};

/// The key under which a record that we append says so, with the version of what it says.
const OUR_KEY: &str = "tcompact";

/// The format of an agent's sessions. A session is a log of records, or one JSON document.
pub(super) trait SessionDialect: Sync {
    /// Whether a record of a log shows that this agent wrote it.
    fn wrote_record(&self, _record: &Object<'_>) -> bool {
        false
    }

    /// Whether a document is a whole session of this agent.
    fn wrote_document(&self, _document: &ParsedRow<'_>) -> bool {
        false
    }

    fn read_file<'a>(&self, bytes: &'a [u8], extent: Extent) -> Reading<'a>;

    /// What one record, or the document, says of its session.
    fn glance(&self, record: &Object<'_>) -> About;

    /// How the records of a log depend on earlier ones.
    fn grammar(&self) -> Grammar {
        Grammar::UNLINKED
    }
}

/// How much of a session is read.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(super) enum Extent {
    /// What the agent would send on resume.
    Live,
    /// The whole main branch, as if it had never been compacted.
    History,
}
