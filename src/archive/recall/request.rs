//! Getting back the text that was removed from one transcript of a file.

use std::path::PathBuf;

use super::removed::{Piece, Removed};
use super::session_history;
use super::tool::ROLES;
use crate::archive::{Archive, Page, Subject, search};
use crate::format::{MaxBytes, row_at};
use crate::fs::{self, BatchError};
use crate::text::plural;
use crate::tokens::TokenCounter;
use crate::transcript::TurnSet;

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
    /// Words to search for. With none, all that was removed is given in order.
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
    /// Each piece, under its turn and role. Empty if nothing fits the request.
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
        self.run_escaped(counter, str::to_owned)
    }

    /// The same, with the text made fit to print before it is counted.
    pub(crate) fn run_escaped(
        &self,
        counter: &dyn TokenCounter,
        escape: fn(&str) -> String,
    ) -> Result<Recalled, BatchError> {
        let mut removed = match &self.file {
            Some(session) if self.archive.as_os_str().is_empty() => {
                session_history::removed_from(session, self.max_bytes)?
            }
            _ => self.removed(&Archive::open(&self.archive)?)?,
        };
        let problem = removed.problem.take();
        let pieces = self.pieces(&removed).map_err(|error| problem.clone().unwrap_or(error))?;
        let mut page = Page::new(self.max_tokens, counter, escape);
        let next = if self.query.is_empty() {
            page.add_pieces(&pieces, self.from)
        } else {
            let hits = search(&pieces, &self.query);
            let end = self.from.saturating_add(page.add_hits(hits.get(self.from..).unwrap_or(&[])));
            (end < hits.len()).then_some(end)
        };
        if next.is_some() && page.text.is_empty() {
            let room = plural(self.max_tokens, "token");
            return Err(BatchError(format!("nothing fits in {room}; raise --max-tokens")));
        }
        let advice = page.text.is_empty().then(|| self.nothing_found(&removed));
        Ok(Recalled { text: page.text, advice, next, problem })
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

    /// The pieces of the block or the turns that were asked for, or all.
    fn pieces<'r>(&self, removed: &'r Removed) -> Result<Vec<&'r Piece>, BatchError> {
        let of_block = |wanted: &str| {
            let name = format!("b{}", wanted.trim_start_matches(['b', 'B']));
            let found = removed.blocks.iter().find(|(id, _)| *id == name);
            found.map(|(_, turns)| turns.clone()).ok_or_else(|| {
                format!("no block {wanted} of it is known; see tcompact blocks list")
            })
        };
        let listed = |text: &str| {
            let ranges: Vec<&str> = text.split(',').map(str::trim).collect();
            TurnSet::parse(&ranges.join(", "))
                .ok_or_else(|| format!("{text:?} names no turns; write it as 17, 17-20 or 17,19"))
        };
        let turns = self.block.as_deref().map(of_block).or(self.turns.as_deref().map(listed));
        let turns = turns.transpose().map_err(BatchError)?;
        let role = self.role.as_deref();
        if let Some(role) = role.filter(|role| !ROLES.contains(role)) {
            return Err(BatchError(format!("{role:?} is no role; give user, assistant or tool")));
        }
        let is_wanted = |piece: &&Piece| {
            turns.as_ref().is_none_or(|turns| piece.restarts == 0 && turns.contains(piece.turn))
                && role.is_none_or(|role| piece.speaker.starts_with(role))
        };
        Ok(removed.pieces.iter().filter(is_wanted).collect())
    }

    fn nothing_found(&self, removed: &Removed) -> String {
        let numbered = removed.pieces.iter().filter(|piece| piece.restarts == 0);
        let turns = TurnSet::of(numbered.map(|piece| piece.turn));
        if removed.pieces.is_empty() {
            "nothing was removed from this transcript".to_owned()
        } else if self.from > 0 {
            "there is no more; lower --from".to_owned()
        } else if self.query.is_empty() {
            format!("nothing was removed there; text was removed from turns {turns}")
        } else {
            "no removed text matches; try other words, or a part of the name".to_owned()
        }
    }
}
