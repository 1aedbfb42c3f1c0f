//! A piece of a file that holds one transcript.

use std::ops::Range;

use crate::format::{self, Shape};

/// One transcript's bytes, with the space and punctuation around them.
pub(crate) struct Row {
    pub bytes: Vec<u8>,
    /// Where the transcript is. Empty if the row is only what stands before or after all of them.
    pub body: Range<usize>,
    /// The line on which the transcript starts.
    pub line: usize,
    pub shape: Shape,
    /// The index of its file among the inputs of a run.
    pub input: usize,
    /// Its index among the rows of that file.
    pub index: usize,
}

impl Row {
    pub fn transcript(&self) -> &[u8] {
        &self.bytes[self.body.clone()]
    }

    pub fn holds_line(&self, line: usize) -> bool {
        let lines = || memchr::memchr_iter(b'\n', self.transcript()).count();
        line.checked_sub(self.line).is_some_and(|offset| offset <= lines())
    }

    /// Calls `work` on the range of each transcript. There is one, unless it `is_invalid` and
    /// proves to be several on one line, with perhaps some torn bytes after them.
    pub fn each_transcript<T>(
        &self,
        work: impl Fn(Range<usize>) -> T,
        is_invalid: impl Fn(&T) -> bool,
    ) -> Vec<T> {
        if self.body.is_empty() {
            return Vec::new();
        }
        let whole = work(self.body.clone());
        if self.shape == Shape::Records || !is_invalid(&whole) {
            return vec![whole];
        }
        let (mut pieces, rest) = format::split_values(self.transcript());
        pieces.extend(Some(rest.trim_ascii()).filter(|rest| !rest.is_empty()));
        if pieces.len() < 2 {
            return vec![whole];
        }
        let start_of = |piece: &[u8]| piece.as_ptr().addr() - self.bytes.as_ptr().addr();
        pieces
            .into_iter()
            .map(|piece| work(start_of(piece)..start_of(piece) + piece.len()))
            .collect()
    }
}
