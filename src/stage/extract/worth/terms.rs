//! The words that people and the model used, and where. A sentence with rare words says something
//! that the others do not, and lines that have the names which were discussed are the ones to keep.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::super::material::Material;
use super::super::sources::Voice;
use crate::text::{names, prose};

/// A word in more than one of this many sources says nothing.
const COMMON: f32 = 4.0;

#[derive(Clone, Copy, Default)]
pub(in crate::stage::extract) struct Term {
    /// From 0 for a common word to 1 for one that a single source has.
    pub rarity: f32,
    /// It is a name from code, and not a plain word.
    pub is_identifier: bool,
    pub is_in_prompt: bool,
    /// One more than the index of the last source of prose that has it, or 0.
    pub said_until: u32,
    /// The same for the lines that tell calls.
    pub typed_until: u32,
    /// How many sources of prose have it.
    sources: u32,
    /// One more than the index of the passage that was last found to have it.
    last_passage: u32,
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
    /// Outputs add no terms of their own, so only those that `may_go` are looked into.
    pub(super) fn of(material: &Material<'_>, may_go: &[bool]) -> Self {
        let mut terms = Self { ranges: vec![0..0; material.passages.len()], ..Self::default() };
        let mut spoken = 0;
        for (index, source) in material.sources.iter().enumerate() {
            if source.voice.is_prose() || source.voice == Voice::Call {
                spoken += usize::from(source.voice.is_prose());
                material.passages_of(index).for_each(|passage| terms.read_words(material, passage));
            }
        }
        let most = (spoken as f32 / COMMON).max(2.0).ln();
        for term in &mut terms.all {
            term.rarity = (1.0 - (term.sources.max(1) as f32).ln() / most).max(0.0);
        }
        for (index, source) in material.sources.iter().enumerate() {
            if may_go[index] && matches!(source.voice, Voice::Written | Voice::Output | Voice::Harness) {
                material.passages_of(index).for_each(|passage| terms.look_for_names(material, passage));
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
        let start = self.mentions.len() as u32;
        let until = material.passages[passage].source as u32 + 1;
        let voice = material.source_of(passage).voice;
        let text = material.text(passage);
        // What follows the arrow is the call's result.
        let text = if voice == Voice::Call { text.split('→').next().unwrap_or(text) } else { text };
        prose::for_each_word(text, |word| {
            let next = self.all.len() as u32;
            let id = *self.ids.entry(prose::stem(word)).or_insert(next);
            if id == next {
                let is_identifier = word.len() > 4 && prose::is_identifier(word);
                self.all.push(Term { is_identifier, ..Term::default() });
            }
            let term = &mut self.all[id as usize];
            if voice == Voice::Call {
                term.typed_until = until;
            } else if term.said_until != until {
                term.said_until = until;
                term.sources += 1;
                term.is_in_prompt |= voice == Voice::User;
            }
            self.mention(id, passage);
        });
        self.ranges[passage] = start..self.mentions.len() as u32;
    }

    fn look_for_names(&mut self, material: &Material<'_>, passage: usize) {
        let start = self.mentions.len() as u32;
        for run in names::runs(material.text(passage), 5) {
            let mut rest = run;
            while !rest.is_empty() {
                let length = rest.bytes().position(|byte| b"./:@-".contains(&byte)).unwrap_or(rest.len());
                if let Some(&id) = self.ids.get(&prose::stem(&rest[..length])).filter(|_| length > 3) {
                    self.mention(id, passage);
                }
                rest = rest.get(length + 1..).unwrap_or("");
            }
        }
        self.ranges[passage] = start..self.mentions.len() as u32;
    }

    fn mention(&mut self, id: u32, passage: usize) {
        let term = &mut self.all[id as usize];
        if term.last_passage != passage as u32 + 1 {
            term.last_passage = passage as u32 + 1;
            self.mentions.push(id);
        }
    }
}
