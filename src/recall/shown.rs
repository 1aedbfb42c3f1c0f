//! What a transcript still shows, which a search need not give again.

use std::borrow::Cow;
use std::hash::BuildHasher;

use memchr::memmem;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::piece::Piece;
use crate::text::single_spaced;
use crate::transcript::Block;

#[derive(Default)]
pub(crate) struct Shown {
    /// The hashes of whole pieces, and of their lines.
    texts: FxHashSet<u64>,
    lines: FxHashSet<u64>,
    /// Blocks and shortened texts, single-spaced. They quote less than whole lines.
    excerpts: String,
}

impl Shown {
    pub fn of<'b>(pieces: &[Piece], blocks: impl IntoIterator<Item = &'b Block>) -> Self {
        let mut shown = Self::default();
        // Whoever asks again must get the same answer, and not the next best.
        for Piece { text, .. } in pieces.iter().filter(|piece| !piece.is_recall()) {
            shown.texts.insert(hash(text));
            shown.lines.extend(text.lines().map(|line| hash(line.trim_ascii())));
            if text.contains(" cut]") {
                shown.excerpts.extend([Cow::from(single_spaced(text)), "\n".into()]);
            }
        }
        for block in blocks {
            shown.excerpts.extend([Cow::from(single_spaced(&block.text)), "\n".into()]);
        }
        shown
    }

    pub(super) fn has_whole(&self, piece: &Piece) -> bool {
        !self.texts.is_empty() && self.texts.contains(&hash(&piece.text))
    }

    /// Whether it has every line of `passage`.
    pub(super) fn has(&self, passage: &str) -> bool {
        let is_quoted = |line: &str| {
            memmem::find(self.excerpts.as_bytes(), single_spaced(line).as_bytes()).is_some()
        };
        let mut lines = passage.lines().map(str::trim_ascii).filter(|line| !line.is_empty());
        lines.all(|line| self.lines.contains(&hash(line)) || is_quoted(line))
    }
}

fn hash(text: &str) -> u64 {
    FxBuildHasher.hash_one(text)
}
