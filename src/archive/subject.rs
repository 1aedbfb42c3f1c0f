//! A transcript as it is now, and what it shows of earlier compactions.

use std::path::Path;

use super::fingerprint::Texts;
use super::recall_line;
use crate::format::{self, Hints, Shape};
use crate::recall::has_marks;
use crate::transcript::Transcript;

#[derive(Clone, Copy)]
pub(crate) struct Subject<'s> {
    pub bytes: &'s [u8],
    pub shape: Shape,
    pub hints: Hints<'s>,
    /// Its file, with links resolved.
    pub path: Option<&'s Path>,
    pub line: usize,
}

/// The signs of compaction in a transcript.
#[derive(Default)]
pub(super) struct Traces {
    pub is_compacted: bool,
    /// The archive ids that its blocks name, oldest first.
    pub ids: Vec<String>,
}

impl<'s> Subject<'s> {
    /// A transcript that is in no file.
    pub fn new(bytes: &'s [u8], shape: Shape, hints: Hints<'s>) -> Self {
        Self { bytes, shape, hints, path: None, line: 0 }
    }

    pub(super) fn texts(&self) -> Option<Texts> {
        let reading = format::read_as_stored(self.bytes, self.shape, self.hints).ok()?;
        Some(Texts::of(&reading, self.shape))
    }

    pub(super) fn transcript(&self) -> Option<Transcript<'s>> {
        let reading = format::read(self.bytes, self.shape, self.hints).ok()?;
        Some(Transcript::uncounted(reading.conversation))
    }

    pub(super) fn traces(&self) -> Traces {
        self.transcript().as_ref().map(Traces::of).unwrap_or_default()
    }
}

impl Traces {
    pub fn of(transcript: &Transcript<'_>) -> Self {
        let lines = transcript.blocks.iter().map(|block| block.body().recall);
        Self {
            is_compacted: has_marks(transcript),
            ids: lines.filter_map(|line| recall_line::id_in(&line).map(str::to_owned)).collect(),
        }
    }
}
