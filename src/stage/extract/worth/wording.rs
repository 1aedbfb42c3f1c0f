//! Finding the [`Terms`] of a material: which words and names each passage has, and how rare they are.

use std::hash::BuildHasher;
use std::ops::Range;

use rustc_hash::FxBuildHasher;

use crate::stage::extract::material::Material;
use crate::stage::extract::sources::{Source, Voice};
use crate::stage::extract::terms::{Term, Terms};
use crate::stage::extract::weights::Setting;
use crate::stage::work::Origin;
use crate::text::{names, prose};

/// A word in more than one of this many sources says nothing.
const COMMON: f32 = 4.0;
const TURNS_AT_HAND: usize = 4;

pub(crate) fn terms_of(material: &Material<'_>) -> Terms {
    let mut terms = Terms { ranges: vec![0..0; material.passages.len()], ..Terms::default() };
    terms.ids.reserve(4 * material.passages.len().min(4_096));
    let is_worded = |source: &Source<'_>| source.voice.is_prose() || source.voice == Voice::Call;
    // Outputs add no words of their own, so they are read once all words are known.
    for reads_words in [true, false] {
        for passage in 0..material.passages.len() {
            let source = material.source_of(passage);
            if is_worded(source) != reads_words || source.is_out_of_reach {
                continue;
            }
            let start = terms.mentions.len() as u32;
            if reads_words {
                read_words(&mut terms, material, passage);
            }
            // The names of tests that passed are no reason to keep their list.
            if !material.is_chat && !source.is_passed_check() && source.voice != Voice::Removed {
                read_names(&mut terms, material, passage, !reads_words && !source.tries_out());
            }
            terms.ranges[passage] = start..terms.mentions.len() as u32;
        }
    }
    let latest_prompt = material.sources.iter().rposition(|source| source.prompt.is_some());
    for (index, source) in
        material.sources.iter().enumerate().filter(|(_, source)| is_worded(source))
    {
        if source.turns.1 + TURNS_AT_HAND > material.last_turn() || Some(index) == latest_prompt {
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

fn read_words(terms: &mut Terms, material: &Material<'_>, passage: usize) {
    let until = material.passages[passage].source as u32 + 1;
    let voice = material.source_of(passage).voice;
    let text = material.text(passage);
    // What follows the arrow is the call's result.
    let text = if voice == Voice::Call { text.split('→').next().unwrap_or(text) } else { text };
    prose::for_each_word(text, |word| {
        let id = terms.intern(prose::stem(word), || Term {
            is_identifier: word.len() > 4 && prose::is_identifier(word),
            ..Term::default()
        });
        let term = &mut terms.all[id as usize];
        if voice != Voice::Call && term.said_until != until {
            term.said_until = until;
            term.sources += 1;
        }
        terms.mention(id, passage);
    });
}

/// Notes the names in `passage`. If `with_parts`, it also notes the known words that they are made of.
fn read_names(terms: &mut Terms, material: &Material<'_>, passage: usize, with_parts: bool) {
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
    let reuse = share * material.recency(source).powf(material.weights.setting(Setting::NameFade));
    for run in names::runs(material.text(passage), 5) {
        if names::is_name(run) {
            let id = terms.intern(FxBuildHasher.hash_one(run), Term::default);
            let term = &mut terms.all[id as usize];
            if std::mem::replace(&mut term.last_source, index as u32 + 1) != index as u32 + 1 {
                term.reuse += reuse;
            }
            if !terms.mention(id, passage) {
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
                && let Some(&id) = terms.ids.get(&prose::stem(&rest[..length]))
            {
                terms.mention(id, passage);
            }
            rest = rest.get(length + 1..).unwrap_or("");
        }
    }
}
