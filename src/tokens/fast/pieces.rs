//! Adds up the tokens of a text's pieces.

use super::{Merger, Pattern, PieceCache, window};

/// Below this many bytes, setting up a window costs more than it saves.
const SHORTEST_WINDOW: usize = 16;
/// A window is tried only if this many bytes are ASCII, so that other scripts do not pay for it.
const ASCII_LEAD: usize = 4;

impl Pattern {
    pub fn count(self, text: &str, merger: &dyn Merger, cache: &mut PieceCache) -> usize {
        let mut tokens = 0;
        let mut rest = text;
        while !rest.is_empty() {
            let bytes = rest.as_bytes();
            let (length, count) = self.count_window(bytes, merger, cache).unwrap_or_else(|| {
                let length = self.piece_length(rest);
                (length, cache.count(merger, bytes, length))
            });
            tokens += count;
            rest = &rest[length..];
        }
        tokens
    }

    /// The length and the token count of the pieces that one window settles, if it settles any.
    #[inline]
    fn count_window(
        self,
        bytes: &[u8],
        merger: &dyn Merger,
        cache: &mut PieceCache,
    ) -> Option<(usize, usize)> {
        if bytes.len() < SHORTEST_WINDOW || !bytes[..ASCII_LEAD].is_ascii() {
            return None;
        }
        let window = match bytes.first_chunk() {
            Some(window) => window,
            None => &window::pad(bytes),
        };
        let ends = window::piece_ends(self, window);
        Some((ends.checked_ilog2()? as usize, cache.count_window(merger, window, ends)))
    }
}
