//! The words that people and the model used, and where. A sentence with rare words says something
//! that the others do not, and lines that have the names which were discussed are the ones to keep.

use std::hash::BuildHasher;
use std::ops::Range;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::super::material::Material;
use super::super::sources::{Source, Voice};
use super::Setting;
use super::features::recency;
use crate::stage::work::Origin;
use crate::text::{names, prose};

/// A word in more than one of this many sources says nothing.
const COMMON: f32 = 4.0;
const TURNS_AT_HAND: usize = 4;

#[derive(Clone, Copy, Default)]
pub(in crate::stage::extract) struct Term {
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
    sources: u32,
    /// One more than the index of the passage that was last found to have it.
    last_passage: u32,
    /// The same for the source that last added to its `reuse`.
    last_source: u32,
}

#[derive(Default)]
pub(in crate::stage::extract) struct Terms {
    pub all: Vec<Term>,
    ids: FxHashMap<u64, u32>,
    mentions: Vec<u32>,
    /// By passage: where its mentions are.
    ranges: Vec<Range<u32>>,
}

impl Terms {
    pub(super) fn of(material: &Material<'_>) -> Self {
        let mut terms = Self { ranges: vec![0..0; material.passages.len()], ..Self::default() };
        terms.ids.reserve(4 * material.passages.len().min(4_096));
        let is_worded =
            |source: &Source<'_>| source.voice.is_prose() || source.voice == Voice::Call;
        // Outputs add no words of their own, so they are read once all words are known.
        for reads_words in [true, false] {
            for passage in 0..material.passages.len() {
                let source = material.source_of(passage);
                if is_worded(source) != reads_words || source.is_out_of_reach {
                    continue;
                }
                let start = terms.mentions.len() as u32;
                if reads_words {
                    terms.read_words(material, passage);
                }
                // The names of tests that passed are no reason to keep their list.
                if !material.is_chat && !source.is_passed_check() && source.voice != Voice::Removed
                {
                    terms.read_names(material, passage, !reads_words && !source.tries_out());
                }
                terms.ranges[passage] = start..terms.mentions.len() as u32;
            }
        }
        let latest_prompt = material.sources.iter().rposition(|source| source.prompt.is_some());
        for (index, source) in
            material.sources.iter().enumerate().filter(|(_, source)| is_worded(source))
        {
            if source.turns.1 + TURNS_AT_HAND > material.last_turn() || Some(index) == latest_prompt
            {
                for passage in material.passages_of(index) {
                    let Range { start, end } = terms.ranges[passage];
                    for &id in &terms.mentions[start as usize..end as usize] {
                        terms.all[id as usize].is_at_hand = true;
                    }
                }
            }
        }
        let spoken = material.sources.iter().filter(|source| source.voice.is_prose()).count();
        let most = (spoken as f32 / COMMON).max(2.0).ln();
        for term in &mut terms.all {
            if term.reuse > 0.0 {
                term.reuse /= 1.0 + term.reuse;
            } else {
                term.rarity = (1.0 - (term.sources.max(1) as f32).ln() / most).max(0.0);
            }
        }
        terms
    }

    /// The indices of the terms that `passage` has, each once.
    pub fn in_passage(&self, passage: usize) -> impl Iterator<Item = usize> + Clone {
        let Range { start, end } = self.ranges[passage];
        self.mentions[start as usize..end as usize].iter().map(|&id| id as usize)
    }

    /// The index of the term for `word`, if it was said or typed.
    pub fn find(&self, word: &str) -> Option<usize> {
        self.ids.get(&prose::stem(word)).map(|&id| id as usize)
    }

    fn read_words(&mut self, material: &Material<'_>, passage: usize) {
        let until = material.passages[passage].source as u32 + 1;
        let voice = material.source_of(passage).voice;
        let text = material.text(passage);
        // What follows the arrow is the call's result.
        let text =
            if voice == Voice::Call { text.split('→').next().unwrap_or(text) } else { text };
        prose::for_each_word(text, |word| {
            let next = self.all.len() as u32;
            let id = *self.ids.entry(prose::stem(word)).or_insert(next);
            if id == next {
                let is_identifier = word.len() > 4 && prose::is_identifier(word);
                self.all.push(Term { is_identifier, ..Term::default() });
            }
            let term = &mut self.all[id as usize];
            if voice != Voice::Call && term.said_until != until {
                term.said_until = until;
                term.sources += 1;
            }
            self.mention(id, passage);
        });
    }

    /// Notes the names in `passage`, and `with_parts` the known words that they are made of.
    fn read_names(&mut self, material: &Material<'_>, passage: usize, with_parts: bool) {
        let (index, source) = (material.passages[passage].source, material.source_of(passage));
        let is_file = source.call.is_some_and(|call| call.origin == Origin::File);
        // The model comes back to what it typed itself far more than to what it only saw.
        let share = match source.voice {
            Voice::Written if source.tries_out() => material.weights.setting(Setting::Trial),
            Voice::Call | Voice::Written => 1.0,
            Voice::Output if is_file => material.weights.setting(Setting::ReadName),
            Voice::Output | Voice::Harness => material.weights.setting(Setting::SeenName),
            _ => 0.5,
        };
        let reuse =
            share * recency(material, source).powf(material.weights.setting(Setting::NameFade));
        for run in names::runs(material.text(passage), 5) {
            if names::is_name(run) {
                let next = self.all.len() as u32;
                let id = *self.ids.entry(FxBuildHasher.hash_one(run)).or_insert(next);
                if id == next {
                    self.all.push(Term::default());
                }
                let term = &mut self.all[id as usize];
                if std::mem::replace(&mut term.last_source, index as u32 + 1) != index as u32 + 1 {
                    term.reuse += reuse;
                }
                if !self.mention(id, passage) {
                    continue;
                }
            }
            let mut rest = if with_parts { run } else { "" };
            while !rest.is_empty() {
                let length = rest
                    .bytes()
                    .position(|byte| matches!(byte, b'.' | b'/' | b':' | b'@' | b'-'))
                    .unwrap_or(rest.len());
                if length > 3
                    && let Some(&id) = self.ids.get(&prose::stem(&rest[..length]))
                {
                    self.mention(id, passage);
                }
                rest = rest.get(length + 1..).unwrap_or("");
            }
        }
    }

    /// Notes that `passage` has the term `id`. Returns whether that is new.
    fn mention(&mut self, id: u32, passage: usize) -> bool {
        let last = &mut self.all[id as usize].last_passage;
        let is_new = std::mem::replace(last, passage as u32 + 1) != passage as u32 + 1;
        if is_new {
            self.mentions.push(id);
        }
        is_new
    }

    /// By term: whether it is one of `words`, which spaces divide.
    pub(super) fn among(&self, words: &str) -> Vec<bool> {
        let mut is_among = vec![false; self.all.len()];
        words.split(' ').filter_map(|word| self.find(word)).for_each(|term| is_among[term] = true);
        is_among
    }
}
