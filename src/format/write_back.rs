//! The ways in which what was read can be written again.

use std::io::{self, Write};
use std::path::Path;

use crate::transcript::{Draft, Transcript};

/// Writes a draft of the transcript that was read with it.
pub(crate) trait WriteBack {
    fn write(
        &self,
        transcript: &Transcript<'_>,
        draft: &Draft,
        out: &mut dyn Write,
    ) -> io::Result<()>;

    /// Why it cannot be written at all, if its format is only read.
    fn refusal(&self) -> Option<String> {
        None
    }

    /// How many bytes follow those of the messages before this one, if one place parts the two.
    fn bytes_from(&self, _message: usize) -> Option<usize> {
        None
    }

    /// The other ways to write it, if it is an agent's session.
    fn session(&self) -> Option<&dyn SessionFile> {
        None
    }
}

/// A session's new identity.
#[derive(Clone, Debug)]
pub(crate) struct Fork {
    /// None for a sub-agent's transcript.
    pub(super) resume: Option<Resume>,
    pub id: String,
    pub file_name: String,
    /// The name of the original's file, which is in the same folder.
    pub origin: String,
    /// What is recalled from the original must be redacted, as the fork was.
    pub is_redacted: bool,
}

impl Fork {
    pub(super) fn new(resume: Option<Resume>, id: String, file_name: String) -> Self {
        Self { resume, id, file_name, origin: String::new(), is_redacted: false }
    }

    /// The shell command that resumes it, once its file is at `path`.
    pub fn resume_command(&self, path: &Path) -> Option<String> {
        Some(match self.resume? {
            Resume::ById(command) => format!("{command} {}", self.id),
            Resume::ByPath(command) => format!("{command} {}", shell_word(path)?),
            Resume::Imported { import, command } => {
                format!("{import} {} && {command} {}", shell_word(path)?, self.id)
            }
        })
    }

    /// How `tcompact recall` is told of it, once its file is at `path`.
    pub fn address(&self, path: &Path) -> Option<String> {
        match self.resume {
            Some(Resume::Imported { .. }) => shell_word(path),
            _ => Some(format!("--session {}", self.id)),
        }
    }
}

fn shell_word(path: &Path) -> Option<String> {
    let path = std::path::absolute(path).ok()?;
    let text = path.to_str().filter(|text| !text.contains(char::is_control))?;
    shlex::try_quote(text).ok().map(String::from)
}

/// The command that resumes a session, up to its last word.
#[derive(Clone, Copy, Debug)]
pub(super) enum Resume {
    ById(&'static str),
    ByPath(&'static str),
    /// The agent must first take the file in.
    Imported {
        import: &'static str,
        command: &'static str,
    },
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
