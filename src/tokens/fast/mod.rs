//! [`FastCounter`] counts exactly as tiktoken does for o200k and cl100k, without making token ids.
//!
//! A text is split into pieces: by `window` where it is plain ASCII, and by `split` elsewhere. A
//! piece's count comes from the thread's `cache`, or else from `merge` over the `vocabulary`.

mod cache;
mod classes;
mod gpt2_split;
mod layout;
mod merge;
mod pieces;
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
