//! What only an agent's session needs: the ways to write one.

use std::io;
use std::path::Path;

use super::Engine;
use crate::chain::{ChainReport, CompactionOutcome, FatalError};
use crate::format::{self, Fork, Patch, WriteBack};
use crate::transcript::{Draft, Transcript, block};

/// Past this many forks of one input, the name is left for the writer to refuse.
const MOST_FORKS: usize = 10_000;

/// How a transcript is written.
#[derive(Clone, Copy)]
pub(crate) enum WriteMode<'w> {
    Copy,
    /// A session is appended to, and anything else is replaced by its copy.
    InPlace,
    /// A session's copy under a new id, whose file name is not taken beside the input's.
    Fork {
        beside: &'w Path,
    },
}

/// A compacted transcript.
pub(crate) struct Output {
    pub patch: Patch,
    pub fork: Option<Fork>,
    /// It is the input and then more.
    #[cfg_attr(not(feature = "files"), allow(dead_code))]
    pub is_append: bool,
    /// What to write if the compaction is not wanted after all, when the input has secrets.
    pub only_redacted: Option<Vec<u8>>,
}

impl From<Patch> for Output {
    fn from(patch: Patch) -> Self {
        Self { patch, fork: None, is_append: false, only_redacted: None }
    }
}

#[cfg(feature = "files")]
impl Output {
    /// What is left of it without the compaction.
    pub fn uncompacted(self, report: &mut ChainReport) -> Option<Self> {
        let clean = self.only_redacted?;
        report.output_hash = super::hash(&clean);
        Some(Patch::whole(clean).into())
    }
}

impl Engine {
    /// What `--in-place` would make of a file: a session is its own bytes and then the records
    /// that compact it. Anything else is as [`compact`](Self::compact) gives it.
    pub fn append(&self, file: &[u8]) -> Result<CompactionOutcome<Vec<u8>>, FatalError> {
        let (shape, options) = (format::shape_of(file), self.call_options());
        let (output, report) = self.compact_with(file, shape, WriteMode::InPlace, options)?;
        let output = output.map_or_else(|| file.to_vec(), |output| output.patch.to_vec(file));
        Ok(CompactionOutcome { output, report })
    }

    /// A compacted copy of `session`, whose file is at `path`, under a new id. Nothing is written:
    /// the report's `fork` is the free path where the agent will find the copy. There is no output
    /// if nothing changed.
    pub fn fork(
        &self,
        session: &[u8],
        path: &Path,
    ) -> Result<CompactionOutcome<Option<Vec<u8>>>, FatalError> {
        let (shape, options) = (format::shape_of(session), self.call_options());
        let mode = WriteMode::Fork { beside: path };
        let (output, mut report) = self.compact_with(session, shape, mode, options)?;
        if let Some(fork) = output.as_ref().and_then(|output| output.fork.as_ref()) {
            let path = path.with_file_name(&fork.file_name);
            report.fork = Some(path.to_string_lossy().into_owned());
            report.resume_command = fork.resume_command(&path);
        }
        Ok(CompactionOutcome { output: output.map(|it| it.patch.to_vec(session)), report })
    }
}

impl WriteMode<'_> {
    /// Whether the input stays as it is, with the output after it or beside it.
    pub(super) fn keeps_input(self, is_session: bool) -> bool {
        matches!(self, Self::Fork { .. }) || (is_session && matches!(self, Self::InPlace))
    }

    /// Why a transcript cannot be written this way, and what to do.
    pub(super) fn refusal(self, write_back: &dyn WriteBack, has_secrets: bool) -> Option<String> {
        match (self, write_back.session()) {
            (Self::InPlace, Some(_)) if has_secrets => Some(
                "a session is only appended to, so its secrets would stay; use --fork or -o"
                    .to_owned(),
            ),
            (Self::Fork { .. }, None) => {
                Some("only a coding agent's session can be forked; use -o".to_owned())
            }
            (Self::InPlace, Some(session)) => {
                session.append_refusal().map(|cause| format!("{cause}; use --fork"))
            }
            _ => None,
        }
    }

    /// The identity of the fork that this makes, if it makes one, and the way to recall it.
    pub(super) fn fork(
        self,
        write_back: &dyn WriteBack,
        report: &ChainReport,
        redaction_patterns: Option<&[String]>,
    ) -> Option<(Fork, String)> {
        let (Self::Fork { beside }, Some(session)) = (self, write_back.session()) else {
            return None;
        };
        let origin = beside.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let is_taken = |name: &str| beside.with_file_name(name).symlink_metadata().is_ok();
        let ChainReport { input_hash, config_hash, .. } = report;
        let nth = |n| session.fork(&format!("{input_hash} {config_hash} {n}"), &origin);
        let mut fork = (0..MOST_FORKS)
            .map(nth)
            .find(|fork| !is_taken(&fork.file_name))
            .unwrap_or_else(|| nth(0));
        let line =
            fork.address(&beside.with_file_name(&fork.file_name)).map(|it| block::recall_line(&it));
        fork.is_redacted = redaction_patterns.is_some();
        // Recall would need the user's patterns, and those may spell out a secret.
        if redaction_patterns.is_some_and(|patterns| !patterns.is_empty()) {
            return Some((fork, String::new()));
        }
        fork.origin = origin;
        Some((fork, line.unwrap_or_default()))
    }

    pub(super) fn write(
        self,
        source: &[u8],
        write_back: &dyn WriteBack,
        (transcript, draft): (&Transcript<'_>, &Draft),
        fork: Option<Fork>,
    ) -> io::Result<Output> {
        let is_append = matches!(self, Self::InPlace) && write_back.session().is_some();
        let patch = Patch::record(source, |out| match write_back.session() {
            Some(session) if is_append => session.append(transcript, draft, out),
            Some(session) => session.copy(draft, fork.as_ref(), out),
            None => write_back.write(transcript, draft, out),
        })?;
        Ok(Output { fork, is_append, ..patch.into() })
    }
}
