//! [`FastCounter`] counts exactly as tiktoken does for o200k and cl100k, without making token ids.
//!
//! A text is split into pieces: by `window` where it is plain ASCII, and by `split` elsewhere. A
//! piece's count comes from the thread's `cache`, or else from `merge` over the `vocabulary`.

mod cache;
mod layout;
mod merge;
mod split;
mod vocabulary;
mod window;

use std::cell::RefCell;
use std::thread::LocalKey;

pub(super) use cache::{Merger, PieceCache};
pub(super) use split::Pattern;
use vocabulary::Vocabulary;

use super::TokenCounter;

thread_local! {
    static O200K_CACHE: RefCell<PieceCache> = RefCell::new(PieceCache::new());
    static CL100K_CACHE: RefCell<PieceCache> = RefCell::new(PieceCache::new());
}

pub(super) struct FastCounter {
    name: &'static str,
    pattern: Pattern,
    vocabulary: &'static Vocabulary,
    cache: &'static LocalKey<RefCell<PieceCache>>,
}

impl FastCounter {
    pub(super) fn o200k(name: &'static str) -> Self {
        Self { name, pattern: Pattern::O200k, vocabulary: &vocabulary::O200K, cache: &O200K_CACHE }
    }

    pub(super) fn cl100k(name: &'static str) -> Self {
        Self {
            name,
            pattern: Pattern::Cl100k,
            vocabulary: &vocabulary::CL100K,
            cache: &CL100K_CACHE,
        }
    }
}

impl TokenCounter for FastCounter {
    fn name(&self) -> &str {
        self.name
    }

    fn count(&self, text: &str) -> usize {
        // The cache is gone if a destructor calls this while the thread exits.
        self.cache
            .try_with(|cache| self.pattern.count(text, self.vocabulary, &mut cache.borrow_mut()))
            .unwrap_or_else(|_| self.pattern.count(text, self.vocabulary, &mut PieceCache::new()))
    }
}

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
