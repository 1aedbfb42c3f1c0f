//! The session files of coding agents. Each [`SessionDialect`] has a reader, which finds the context that
//! a resume would send, a copy writer and an append writer. A reader indexes the file in a
//! [`Log`](log::Log) and notes in [`Slots`](slots::Slots) which record holds which message. The
//! writers parse again the few records that they change, so little is held for each.

pub(super) mod claude;
pub(super) mod codex;
mod echo;
mod editor;
mod ids;
mod joined;
mod log;
pub(super) mod pi;
#[cfg(feature = "cli")]
mod rebase;
mod slots;
mod tree;

use std::io::{self, Write};
use std::path::Path;

#[cfg(feature = "cli")]
pub(crate) use rebase::CompactedCopy;
#[cfg(feature = "cli")]
use rebase::Grammar;

use super::dialect::Dialect;
use super::json::Object;
use super::{Reading, WriteBack};
use crate::transcript::{Draft, Transcript};

/// The key under which a record that we append says so, with the version of what it says.
const OUR_KEY: &str = "tcompact";

/// What the format of a session can do beyond any other.
pub(super) trait SessionDialect: Dialect {
    /// Whether a record shows that this agent wrote it.
    fn wrote(&self, fields: &Object<'_>) -> bool;
    fn read_file<'a>(&self, bytes: &'a [u8], extent: Extent) -> Reading<'a>;
    #[cfg(feature = "cli")]
    fn grammar(&self) -> &'static Grammar;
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
    /// None for a sub-agent's transcript.
    resume: Option<Resume>,
    pub id: String,
    pub file_name: String,
}

impl Fork {
    /// The shell command that resumes it, once its file is at `path`.
    pub fn resume_command(&self, path: &Path) -> Option<String> {
        Some(match self.resume? {
            Resume::ById(command) => format!("{command} {}", self.id),
            Resume::ByPath(command) => {
                let path = std::path::absolute(path).ok()?;
                format!("{command} {}", shlex::try_quote(&path.to_string_lossy()).ok()?)
            }
        })
    }
}

/// The command that resumes a session, up to its last word.
#[derive(Clone, Copy, Debug)]
enum Resume {
    ById(&'static str),
    ByPath(&'static str),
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
