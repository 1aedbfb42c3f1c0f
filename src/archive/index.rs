//! Finding the entries whose output a transcript is, or begins with.

use std::collections::BTreeSet;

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
        let (mut hasher, mut hashed) = (blake3::Hasher::new(), 0);
        let sizes = self.sizes.range(..subject.bytes.len());
        let starts = sizes.take_while(|_| subject.shape == Shape::Records).filter_map(|&size| {
            hasher.update(&subject.bytes[std::mem::replace(&mut hashed, size)..size]);
            self.get(&hasher.finalize().to_hex())
        });
        starts.last()
    }

    fn get(&self, hash: &str) -> Option<&[usize]> {
        self.by_key.get(shortened(hash, KEY_DIGITS)).map(Vec::as_slice)
    }
}
