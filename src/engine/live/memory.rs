//! What an engine keeps from one live request to the next. It only saves time: with none of it, the
//! same history gives the same bytes.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use blake3::{Hash, Hasher};
use rustc_hash::FxHashMap;

use super::cuts::Cuts;
use crate::tokens::{TokenCounter, ToolOverhead};

const MOST_STARTS: usize = 1_000;
const MOST_BYTES: usize = 64 << 20;
const MOST_COUNTS: usize = 200_000;
/// A shorter text is counted sooner than it is looked up.
const LEAST_REMEMBERED_BYTES: usize = 48;

#[derive(Default)]
pub(crate) struct Memory {
    /// The most recently used is last.
    starts: Mutex<Vec<Arc<Start>>>,
    counts: Mutex<FxHashMap<Hash, usize>>,
}

/// The bytes of a history up to a cut, and what the cuts made of them.
pub(super) struct Start {
    pub length: usize,
    pub hash: Hash,
    pub compacted: Vec<u8>,
    /// How many messages that has.
    pub messages: usize,
    /// A hash of all else that the cuts depend on, which may stand after the messages.
    pub setting: Hash,
    pub cuts: Cuts,
}

/// A counter that counts no long text twice.
pub(super) struct Counting<'m> {
    memory: &'m Memory,
    counter: &'m dyn TokenCounter,
}

impl Memory {
    /// The longest start of `history` that is known.
    pub(super) fn start_of(&self, history: &[u8]) -> Option<Arc<Start>> {
        let mut starts = lock(&self.starts).clone();
        starts.sort_by_key(|start| start.length);
        let mut hasher = Hasher::new();
        let mut hashed = 0;
        let mut longest = None;
        for start in starts.into_iter().filter(|start| start.length <= history.len()) {
            hasher.update(&history[hashed..start.length]);
            hashed = start.length;
            if hasher.finalize() == start.hash {
                longest = Some(start);
            }
        }
        longest.inspect(|start| self.keep(start.clone()))
    }

    pub(super) fn keep(&self, start: Arc<Start>) {
        let mut starts = lock(&self.starts);
        starts.retain(|other| other.hash != start.hash);
        starts.push(start);
        let mut bytes: usize = starts.iter().map(|start| start.compacted.len()).sum();
        while starts.len() > MOST_STARTS || (starts.len() > 1 && bytes > MOST_BYTES) {
            bytes -= starts.remove(0).compacted.len();
        }
    }

    pub(super) fn counting<'m>(&'m self, counter: &'m dyn TokenCounter) -> Counting<'m> {
        Counting { memory: self, counter }
    }
}

impl TokenCounter for Counting<'_> {
    fn name(&self) -> &str {
        self.counter.name()
    }

    fn count(&self, text: &str) -> usize {
        if text.len() < LEAST_REMEMBERED_BYTES {
            return self.counter.count(text);
        }
        let name = self.name().as_bytes();
        let key = Hasher::new().update(text.as_bytes()).update(&[0xff]).update(name).finalize();
        if let Some(&tokens) = lock(&self.memory.counts).get(&key) {
            return tokens;
        }
        let tokens = self.counter.count(text);
        let mut counts = lock(&self.memory.counts);
        if counts.len() >= MOST_COUNTS {
            counts.clear();
        }
        counts.insert(key, tokens);
        tokens
    }

    fn tool_overhead(&self) -> ToolOverhead {
        self.counter.tool_overhead()
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
