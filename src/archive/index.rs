//! Finding the entries whose output a transcript is, or begins with.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Mutex;

use rustc_hash::FxHashMap;

use super::entry::{KEY_DIGITS, Name};
use super::{Subject, hash, shortened};
use crate::format::Shape;

#[derive(Default)]
pub(super) struct Index {
    names: Vec<String>,
    /// Indices into `names`, by the hash and by the fingerprint of the output.
    by_key: FxHashMap<String, Vec<usize>>,
    /// The sizes of the outputs that grow at their end.
    sizes: BTreeSet<usize>,
    /// A dataset of equal rows has an entry for each row, all with one output. They are read once,
    /// and not for each row again.
    pub same_outputs: Mutex<FxHashMap<Lookup, SameOutput>>,
}

/// The first of the entries and their number, the file that is being read, and the chosen ids.
type Lookup = (usize, usize, Option<PathBuf>, Vec<String>);

/// The names of the entries that have one output.
#[derive(Default)]
pub(super) struct SameOutput {
    pub by_line: FxHashMap<usize, Vec<String>>,
    /// One for each original and destination.
    pub distinct: Vec<String>,
    /// They stay among the candidates, and are reported by whoever needs them.
    pub unreadable: Vec<String>,
}

impl Index {
    /// The index of these file names. Those that are no entry's are passed over.
    pub fn of(mut names: Vec<String>) -> Self {
        names.retain(|name| Name::parse(name).is_some());
        names.sort_unstable();
        let mut index = Self::default();
        for (at, name) in names.iter().filter_map(|name| Name::parse(name)).enumerate() {
            index.sizes.insert(name.bytes);
            for key in name.keys {
                index.by_key.entry(key.to_owned()).or_default().push(at);
            }
        }
        Self { names, ..index }
    }

    /// The names that start with `id`.
    pub fn with_id(&self, id: &str) -> Vec<String> {
        let first = self.names.partition_point(|name| name.as_str() < id);
        self.names[first..].iter().take_while(|name| name.starts_with(id)).cloned().collect()
    }

    /// The names at these indices.
    pub fn names(&self, indices: &[usize]) -> Vec<String> {
        indices.iter().map(|&at| self.names[at].clone()).collect()
    }

    /// The indices of the entries of the latest compaction of `subject`. Bytes are better evidence
    /// than texts, and a longer start is a later compaction than a shorter one.
    pub fn leading_to(&self, subject: &Subject<'_>) -> &[usize] {
        if self.names.is_empty() {
            return &[];
        }
        let by_texts = || subject.texts()?.fingerprints().filter_map(|key| self.get(&key)).last();
        let found = self.get(&hash(subject.bytes)).or_else(|| self.by_start(subject));
        found.or_else(by_texts).unwrap_or_default()
    }

    fn by_start(&self, subject: &Subject<'_>) -> Option<&[usize]> {
        if subject.shape != Shape::Records {
            return None;
        }
        let mut hasher = blake3::Hasher::new();
        let mut longest = None;
        for &size in self.sizes.range(..subject.bytes.len()) {
            hasher.update(&subject.bytes[hasher.count() as usize..size]);
            longest = self.get(&hasher.finalize().to_hex()).or(longest);
        }
        longest
    }

    fn get(&self, hash: &str) -> Option<&[usize]> {
        self.by_key.get(shortened(hash, KEY_DIGITS)).map(Vec::as_slice)
    }
}
