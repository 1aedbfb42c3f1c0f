//! Telling that a recalled text is no longer what its file holds.

use std::cell::OnceCell;

use super::piece::Piece;
use crate::stage::work::{ChangeKind, FileChange, files_of};
use crate::transcript::PartKind;

pub(super) struct Changes<'p> {
    pieces: &'p [Piece],
    /// Each with the index of the result of its call.
    all: OnceCell<Vec<(usize, FileChange)>>,
}

impl<'p> Changes<'p> {
    pub fn new(pieces: &'p [Piece]) -> Self {
        Self { pieces, all: OnceCell::new() }
    }

    /// What later happened to `text`, which is from the piece at `index`, and in which piece.
    pub fn to(&self, index: usize, text: &str) -> Option<(&'static str, &'p Piece)> {
        let piece = &self.pieces[index];
        let call = piece.call.as_deref()?;
        let [read, written] = files_of(&call.tool, &call.arguments);
        let holds_file = if piece.kind == PartKind::Call { &written } else { &read };
        let all = self.all.get_or_init(|| changes_in(self.pieces));
        let mut to_whole_file = None;
        for (at, change) in &all[all.partition_point(|(at, _)| *at <= index)..] {
            let editor = &self.pieces[*at];
            if editor.shares_call_with(piece) {
                continue;
            }
            let is_among = |paths: &[String]| paths.iter().any(|path| change.is_to(path));
            let what = match &change.kind {
                ChangeKind::Replaced(lines) => {
                    // A search or a diff quotes files that it names only in its output.
                    let has_no_file = read.is_empty() && written.is_empty();
                    let is_named =
                        || [text, &call.subject].iter().any(|text| text.contains(change.name()));
                    let is_of_file =
                        is_among(&read) || is_among(&written) || (has_no_file && is_named());
                    if is_of_file && lines.iter().any(|line| text.contains(line)) {
                        return Some(("partly replaced by an edit", editor));
                    }
                    continue;
                }
                ChangeKind::Edited => "the file was edited",
                ChangeKind::Rewritten => "the file was written anew",
                ChangeKind::Deleted => "the file was deleted",
            };
            if is_among(holds_file) {
                to_whole_file = Some((what, editor));
            }
        }
        to_whole_file
    }
}

fn changes_in(pieces: &[Piece]) -> Vec<(usize, FileChange)> {
    let mut changes = Vec::new();
    for (index, piece) in pieces.iter().enumerate() {
        if let Some(call) = piece.call.as_deref().filter(|_| piece.kind == PartKind::Result) {
            let own = FileChange::all_by(&call.tool, &call.arguments, &piece.text, piece.is_error);
            changes.extend(own.into_iter().map(|change| (index, change)));
        }
    }
    changes
}
