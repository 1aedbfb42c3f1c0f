//! Taking the marks of a run's inputs to its outputs, less those of the blocks that changed.

use std::io;
use std::path::PathBuf;

use memchr::memchr_iter;

use crate::batch::{Input, Marks, Observer, Row, addressed};
use crate::engine::Engine;
use crate::format::{Patch, Shape};
use crate::fs;
use crate::transcript::Block;

/// The marks of each input. A file of marks that cannot be read is a problem, and marks nothing.
pub(in crate::batch) fn marks_of(inputs: &[Input], observer: &mut dyn Observer) -> Vec<Marks> {
    let load = |input: &Input| match input.size {
        None => Marks::default(),
        Some(_) => Marks::beside(&input.path)
            .inspect_err(|problem| observer.problem(problem))
            .unwrap_or_default(),
    };
    inputs.iter().map(load).collect()
}

/// The blocks of `transcript` that `fingerprints` mark.
pub(crate) fn marked_blocks(
    engine: &Engine,
    transcript: &[u8],
    shape: Shape,
    fingerprints: &[String],
) -> Vec<Block> {
    if fingerprints.is_empty() {
        return Vec::new();
    }
    let transcript = engine.without_secrets(transcript);
    let Ok(transcript) = engine.transcript(&transcript, shape) else { return Vec::new() };
    let mut blocks = transcript.blocks;
    blocks.retain(|block| fingerprints.contains(&block.fingerprint()));
    blocks
}

/// The marks of one output, gathered as its rows are written.
#[derive(Default)]
pub(in crate::batch) struct MarkTransfer {
    output: Option<PathBuf>,
    marks: Marks,
    /// The lines that earlier rows have lost, as pretty-printed ones do.
    lost_lines: isize,
}

impl MarkTransfer {
    pub fn to(output: Option<PathBuf>) -> Self {
        Self { output: output.filter(|path| !fs::is_stream(path)), ..Self::default() }
    }

    /// Notes the `marked` blocks of a transcript of `row`.
    pub fn carry(&mut self, row: &Row, marked: &[Block]) {
        self.marks.add(self.line_of(row), marked);
    }

    /// The `nudge` for a transcript of `row`, with a command that names the output.
    pub fn addressed(&self, nudge: String, row: &Row) -> String {
        let Some(output) = &self.output else { return nudge };
        let line = if row.shape == Shape::Row { Some(self.line_of(row)) } else { None };
        addressed(&nudge, output, line)
    }

    fn line_of(&self, row: &Row) -> usize {
        row.line.saturating_add_signed(-self.lost_lines)
    }

    /// Notes that a transcript's bytes are replaced.
    pub fn replace(&mut self, old: &[u8], new: &Patch) {
        let lines = |bytes| memchr_iter(b'\n', bytes).count() as isize;
        self.lost_lines += lines(old) - new.slices(old).map(lines).sum::<isize>();
    }

    /// Writes the marks, once the output has its name.
    pub fn deliver(&self) -> io::Result<()> {
        self.output.as_deref().map_or(Ok(()), |output| self.marks.save_beside(output))
    }
}
