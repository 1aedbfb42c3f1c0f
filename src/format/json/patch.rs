//! An output that is held as its difference from the input, so that a large session is never in
//! memory twice.

use std::io::{self, Write};
use std::ops::Range;

use super::span::Span;

/// Slices of the source that are shorter than this cost less as bytes than as a piece.
const LEAST_COPY: usize = 32;

#[derive(Debug, Default)]
pub(crate) struct Patch {
    /// A range of the source, and the end in `added` of the new bytes that follow it.
    pieces: Vec<(Range<usize>, usize)>,
    added: Vec<u8>,
}

struct Recorder<'s> {
    source: &'s [u8],
    patch: Patch,
}

impl Patch {
    /// What `write` writes. Of a slice of `source`, only its place is kept.
    pub fn record(
        source: &[u8],
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<Self> {
        let mut recorder = Recorder { source, patch: Self::default() };
        write(&mut recorder)?;
        Ok(recorder.patch)
    }

    /// An output that has nothing of its source.
    pub fn whole(added: Vec<u8>) -> Self {
        Self { pieces: vec![(0..0, added.len())], added }
    }

    /// The output in order, given the `source` that it was recorded with.
    pub fn slices<'s>(&'s self, source: &'s [u8]) -> impl Iterator<Item = &'s [u8]> {
        let mut start = 0;
        self.pieces.iter().flat_map(move |(copied, end)| {
            let added = &self.added[std::mem::replace(&mut start, *end)..*end];
            [source.get(copied.clone()).unwrap_or_default(), added]
        })
    }

    pub fn write(&self, source: &[u8], out: &mut dyn Write) -> io::Result<()> {
        self.slices(source).try_for_each(|slice| out.write_all(slice))
    }

    pub fn to_vec(&self, source: &[u8]) -> Vec<u8> {
        self.slices(source).collect::<Vec<_>>().concat()
    }
}

impl Write for Recorder<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let Patch { pieces, added } = &mut self.patch;
        let added_before_last = pieces.iter().nth_back(1).map_or(0, |(_, end)| *end);
        match (Span::find(bytes, self.source), pieces.last_mut()) {
            (Some(copy), Some((copied, end)))
                if copied.end == copy.start && *end == added_before_last =>
            {
                copied.end = copy.end
            }
            (Some(copy), _) if bytes.len() >= LEAST_COPY => {
                pieces.push((copy.range(), added.len()))
            }
            (_, last) => {
                added.extend_from_slice(bytes);
                match last {
                    Some((_, end)) => *end = added.len(),
                    None => pieces.push((0..0, added.len())),
                }
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_new_bytes_are_held() {
        let source: Vec<u8> = (0..=255).collect();
        let writes = [b"new", &source[..100], &source[100..101], b"er", &source[101..200], b"!"];
        let write = |out: &mut dyn Write| writes.iter().try_for_each(|bytes| out.write_all(bytes));
        let patch = Patch::record(&source, write).unwrap();
        assert_eq!(patch.to_vec(&source), writes.concat());
        assert_eq!(patch.added, b"newer!");
    }
}
