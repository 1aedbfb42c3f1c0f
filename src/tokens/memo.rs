//! A counter that counts each text once.

use std::sync::{Arc, Mutex, PoisonError};

use rustc_hash::FxHashMap;

use super::{TokenCounter, ToolOverhead};

/// For one transcript whose messages are counted again in many rows. It never forgets.
pub(crate) struct MemoCounter {
    inner: Arc<dyn TokenCounter>,
    counts: Mutex<FxHashMap<blake3::Hash, usize>>,
}

impl MemoCounter {
    pub fn new(inner: Arc<dyn TokenCounter>) -> Self {
        Self { inner, counts: Mutex::default() }
    }
}

impl TokenCounter for MemoCounter {
    fn name(&self) -> &str {
        self.inner.name()
    }

    fn tool_overhead(&self) -> ToolOverhead {
        self.inner.tool_overhead()
    }

    fn count(&self, text: &str) -> usize {
        let key = blake3::hash(text.as_bytes());
        let mut counts = self.counts.lock().unwrap_or_else(PoisonError::into_inner);
        *counts.entry(key).or_insert_with(|| self.inner.count(text))
    }
}
