//! Where a slice is in its source. Readers hand out slices, which cost nothing to pass around, and
//! writers ask for the offsets of the few that they edit. This is the only place where an offset
//! is worked out from an address.

use std::ops::Range;

/// The offsets of a slice in the bytes that it was cut from.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Span {
    pub start: usize,
    pub end: usize,
}

impl Span {
    /// Where `slice` is in `source`. An equal text from anywhere else lies beyond its end.
    pub fn of(slice: &(impl AsRef<[u8]> + ?Sized), source: &(impl AsRef<[u8]> + ?Sized)) -> Self {
        let slice = slice.as_ref();
        let start = slice.as_ptr().addr().wrapping_sub(source.as_ref().as_ptr().addr());
        Self { start, end: start.saturating_add(slice.len()) }
    }

    /// The same, for a `slice` that may not be of `source`.
    pub fn find(slice: &[u8], source: &[u8]) -> Option<Self> {
        let span = Self::of(slice, source);
        if span.end <= source.len() { Some(span) } else { None }
    }

    pub fn range(self) -> Range<usize> {
        self.start..self.end
    }

    /// `source` with `new` in place of this span.
    pub fn replaced(self, source: &[u8], new: &str) -> Vec<u8> {
        [&source[..self.start], new.as_bytes(), &source[self.end..]].concat()
    }
}
