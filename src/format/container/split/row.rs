//! A piece of a file that holds one transcript.

use std::ops::Range;
use std::sync::Arc;

use crate::format::json::split_values;
use crate::format::{LogLines, Shape, Span, Table};

/// One transcript's bytes, with the space and punctuation around them.
pub(crate) struct Row {
    pub bytes: Vec<u8>,
    /// Where the transcript is. Empty if the row is only what stands before or after all of them.
    pub body: Range<usize>,
    /// The line on which the transcript starts.
    pub line: usize,
    pub shape: Shape,
    /// Where a batch has numbered it: the index of its file among the inputs of the run.
    pub input: usize,
    /// Its index among the rows of that file.
    pub index: usize,
    /// The table that it is a row of.
    pub table: Option<Arc<Table>>,
    /// The lines that it accounts for, if it was joined from the records of a log.
    pub log: Option<Box<LogLines>>,
    /// It is no transcript, but one of those records, or a piece of a file that is only searched.
    pub is_raw: bool,
}

impl Row {
    pub(super) fn new(bytes: Vec<u8>, body: Range<usize>, line: usize, shape: Shape) -> Self {
        Self { bytes, body, line, shape, input: 0, index: 0, table: None, log: None, is_raw: false }
    }

    /// This row with another transcript, and without what stood around it.
    pub fn with_transcript(self, bytes: Vec<u8>) -> Self {
        Self { body: 0..bytes.len(), bytes, ..self }
    }

    pub fn transcript(&self) -> &[u8] {
        &self.bytes[self.body.clone()]
    }

    pub fn holds_line(&self, line: usize) -> bool {
        if let Some(log) = &self.log {
            return log.lines.contains(&line);
        }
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
        let (mut pieces, rest) = split_values(self.transcript());
        if !rest.trim_ascii().is_empty() {
            pieces.push(rest.trim_ascii());
        }
        if pieces.len() < 2 {
            return vec![whole];
        }
        pieces.into_iter().map(|piece| work(Span::of(piece, &self.bytes).range())).collect()
    }
}
