//! The session files of coding agents. Each [`Agent`] has a reader, which finds the context that
//! a resume would send, a copy writer and an append writer. A reader indexes the file in a
//! [`Log`](log::Log) and notes in [`Slots`](slots::Slots) which record holds which message. The
//! writers parse again the few records that they change, so little is held for each.

mod claude;
mod codex;
mod echo;
mod editor;
mod ids;
mod joined;
mod log;
mod pi;
mod rebase;
mod slots;
mod tree;

use std::io::{self, Write};

pub(crate) use rebase::CompactedCopy;

use super::container::records::Records;
use super::json::Object;
use super::{Reading, WriteBack};
use crate::transcript::{Draft, Transcript};

/// The key under which a record that we append says so, with the version of what it says.
const OUR_KEY: &str = "tcompact";

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum Agent {
    ClaudeCode,
    Codex,
    Pi,
}

/// How much of a session is read.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(super) enum Extent {
    /// What the agent would send on resume.
    Live,
    /// The whole main branch, as if it had never been compacted.
    History,
}

/// A session's new identity.
#[derive(Clone, Debug)]
pub(crate) struct Fork {
    /// The agent that can resume it; none for a sub-agent's transcript.
    pub resumed_by: Option<Agent>,
    pub id: String,
    pub file_name: String,
}

/// The ways in which a session can be written.
pub(crate) trait SessionFile {
    /// Writes a smaller copy, under the id of `fork` if there is one.
    fn copy(&self, draft: &Draft, fork: Option<&Fork>, out: &mut dyn Write) -> io::Result<()>;

    /// Writes the whole file, and after it the records that make `draft` its live context.
    fn append(
        &self,
        transcript: &Transcript<'_>,
        draft: &Draft,
        out: &mut dyn Write,
    ) -> io::Result<()>;

    /// Why the agent would misread an append, if it would.
    fn append_refusal(&self) -> Option<&'static str> {
        None
    }

    /// An identity that derives from `seed`, for a file beside the one called `file_name`.
    fn fork(&self, seed: &str, file_name: &str) -> Fork;
}

impl<S: SessionFile> WriteBack for S {
    fn write(&self, _: &Transcript<'_>, draft: &Draft, out: &mut dyn Write) -> io::Result<()> {
        self.copy(draft, None, out)
    }

    fn session(&self) -> Option<&dyn SessionFile> {
        Some(self)
    }
}

impl Agent {
    pub const ALL: [Self; 3] = [Self::ClaudeCode, Self::Codex, Self::Pi];

    /// The name of its format.
    pub fn name(self) -> &'static str {
        match self {
            Self::ClaudeCode => "claude-code",
            Self::Codex => "codex",
            Self::Pi => "pi",
        }
    }

    /// The agent that a record shows to have written it.
    pub(super) fn of_record(fields: &Object<'_>) -> Option<Self> {
        Self::ALL.into_iter().find(|agent| match agent {
            Self::ClaudeCode => claude::wrote(fields),
            Self::Codex => codex::wrote(fields),
            Self::Pi => pi::wrote(fields),
        })
    }

    /// The agent of a file, unless a plain message comes before any record of one.
    pub(super) fn of_file(bytes: &[u8]) -> Option<Self> {
        let mut agent = None;
        Records::until(bytes, |record| {
            agent = Self::of_record(&record.fields);
            agent.is_some() || super::container::row::is_message(&record.fields)
        });
        agent
    }

    pub(super) fn read(self, bytes: &[u8], extent: Extent) -> Reading<'_> {
        match self {
            Self::ClaudeCode => claude::read(bytes, extent),
            Self::Codex => codex::read(bytes, extent),
            Self::Pi => pi::read(bytes, extent),
        }
    }
}
