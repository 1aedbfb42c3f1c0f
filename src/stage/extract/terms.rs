//! The words that people and the model used, and where. A sentence with rare words says something
//! that the others do not, and lines that have the names which were discussed are the ones to keep.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::text::prose;

#[derive(Clone, Copy, Default)]
pub(crate) struct Term {
    /// From 0 for a common word to 1 for one that a single source has.
    pub rarity: f32,
    /// It is a name from code, and not a plain word.
    pub is_identifier: bool,
    /// One more than the index of the last source of prose that has it, or 0.
    pub said_until: u32,
    /// The latest prompt or one of the last turns has it.
    pub is_at_hand: bool,
    /// For a name, the chance that a later call types it.
    pub reuse: f32,
    /// How many sources of prose have it.
    pub sources: u32,
    /// One more than the index of the passage that was last found to have it.
    pub last_passage: u32,
    /// The same for the source that last added to its `reuse`.
    pub last_source: u32,
}

#[derive(Default)]
pub(crate) struct Terms {
    pub all: Vec<Term>,
    pub ids: FxHashMap<u64, u32>,
    pub mentions: Vec<u32>,
    /// By passage: where its mentions are.
    pub ranges: Vec<Range<u32>>,
}

impl Terms {
    /// The indices of the terms that `passage` has, each once.
    pub fn in_passage(&self, passage: usize) -> impl Iterator<Item = usize> + Clone {
        let Range { start, end } = self.ranges[passage];
        self.mentions[start as usize..end as usize].iter().map(|&id| id as usize)
    }

    /// The index of the term for `word`, if it was said or typed.
    pub fn find(&self, word: &str) -> Option<usize> {
        self.ids.get(&prose::stem(word)).map(|&id| id as usize)
    }

    /// The id of the term with this `key`. If there is none yet, `new` makes it.
    pub fn intern(&mut self, key: u64, new: impl FnOnce() -> Term) -> u32 {
        *self.ids.entry(key).or_insert_with(|| {
            self.all.push(new());
            self.all.len() as u32 - 1
        })
    }

    /// Notes that `passage` has the term `id`. Returns whether that is new.
    pub fn mention(&mut self, id: u32, passage: usize) -> bool {
        let last = &mut self.all[id as usize].last_passage;
        let is_new = std::mem::replace(last, passage as u32 + 1) != passage as u32 + 1;
        if is_new {
            self.mentions.push(id);
        }
        is_new
    }

    /// By term: whether it is one of `words`, which spaces divide.
    pub fn among(&self, words: &str) -> Vec<bool> {
        let mut is_among = vec![false; self.all.len()];
        words.split(' ').filter_map(|word| self.find(word)).for_each(|term| is_among[term] = true);
        is_among
    }
}
