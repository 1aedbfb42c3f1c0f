//! Getting back the text that was removed from one transcript of a file.

use std::path::PathBuf;

use super::removed::Removed;
use super::session_history;
use crate::archive::{Archive, Subject};
use crate::format::{MaxBytes, row_at};
use crate::fs::{self, BatchError};
use crate::recall::Lookup;
use crate::tokens::TokenCounter;

/// A request for text that was removed, as `tcompact recall` makes it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Recall {
    /// The archive's folder. If it is empty, `file` must be a session, and that is searched with
    /// those that it was forked from.
    pub archive: PathBuf,
    /// The compacted file, which may have grown since.
    pub file: Option<PathBuf>,
    /// In a dataset, the line of the row, from 1.
    pub line: Option<usize>,
    /// Without a file, the id that a block names. With one, which of several originals to take.
    pub ids: Vec<String>,
    /// A question, or words to search for. With none, all that was removed is given in order.
    pub query: String,
    /// Only the turns that this block stands for, as in `b2`.
    pub block: Option<String>,
    /// Only these turns, as in `17` or `17-20, 25`.
    pub turns: Option<String>,
    /// Only text of this role: `user`, `assistant` (with its calls and reasoning) or `tool`.
    pub role: Option<String>,
    /// The most to give. Default: 2,000.
    pub max_tokens: usize,
    /// The `next` of an earlier answer, to go on from there.
    pub from: usize,
    pub(crate) max_bytes: MaxBytes,
}

/// Removed text.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Recalled {
    /// Each piece, under its turn, role and call, with control characters escaped. Empty if
    /// nothing fits the request.
    pub text: String,
    /// Why it is empty, and what to try.
    pub advice: Option<String>,
    /// Where to go on from, if there is more.
    pub next: Option<usize>,
    /// Why older text could not be read. The oldest originals are the first to be pruned.
    pub problem: Option<BatchError>,
}

impl Default for Recall {
    fn default() -> Self {
        Self {
            archive: PathBuf::new(),
            file: None,
            line: None,
            ids: Vec::new(),
            query: String::new(),
            block: None,
            turns: None,
            role: None,
            max_tokens: 2_000,
            from: 0,
            max_bytes: MaxBytes::default(),
        }
    }
}

impl Recall {
    /// The text, within `max_tokens` by `counter`.
    pub fn run(&self, counter: &dyn TokenCounter) -> Result<Recalled, BatchError> {
        let Removed { past, problem } = match &self.file {
            Some(session) if self.archive.as_os_str().is_empty() => {
                session_history::removed_from(session, self.max_bytes)?
            }
            _ => self.removed(&Archive::open(&self.archive)?)?,
        };
        let Self { query, block, turns, role, max_tokens, from, .. } = self.clone();
        match (Lookup { query, block, turns, role, max_tokens, from }).answer(&past, counter) {
            Ok(answer) => Ok(Recalled {
                text: answer.text,
                advice: answer.advice,
                next: answer.next,
                problem,
            }),
            Err(error) => Err(problem.unwrap_or_else(|| BatchError(error.to_string()))),
        }
    }

    fn removed(&self, archive: &Archive) -> Result<Removed, BatchError> {
        let Some(file) = &self.file else {
            let Some(id) = self.ids.first() else {
                return Err(BatchError("name a file, or give --id".to_owned()));
            };
            return archive.removed_by(id, &self.ids);
        };
        let row = row_at(file, self.line, self.max_bytes)?;
        let path = fs::resolved(file);
        let subject = Subject::new(row.transcript(), row.shape, Default::default());
        let subject = Subject { path: Some(&path), line: row.line, ..subject };
        Ok(archive.removed_from(&subject, &self.ids))
    }
}
