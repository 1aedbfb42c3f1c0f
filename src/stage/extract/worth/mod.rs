//! What each unit is worth: the chance that it holds a fact which someone needs in order to go on,
//! and the chance that a later call uses each of its names and its line.
//!
//! Each chance is a logistic function of named [`Feature`]s, whose [`Weights`] are one table.
//! A chat has no calls to learn from, and is rated by its [`words`].

mod cues;
#[cfg(all(test, feature = "studies"))]
pub(crate) mod examples;
mod facts;
mod index;
mod items;
mod staleness;
mod weights;
mod words;

pub(super) use items::{Class, Index, Item};
#[cfg(all(test, feature = "studies"))]
pub(crate) use weights::Feature;
#[cfg(all(test, feature = "studies"))]
pub(crate) use weights::Features;
pub(crate) use weights::{Setting, Weights};

use super::material::Material;
use super::passages::{Passage, Voice};
use crate::text::focus::Focus;
use crate::tokens::TokenCounter;

/// Gives `material` its index, and each of its units its worth.
fn appraise(material: &mut Material<'_>, focus: Option<&str>) {
    let weights = material.weights;
    let recencies = recencies(material);
    material.index = Index::new(material, &recencies);
    staleness::discount(material, &recencies);
    let words = words::Words::of(material);
    let mut facts = vec![0.0; material.units.len()];
    facts::describe_all(material, &recencies, &words, !material.is_chat, |unit, features| {
        facts[unit] = weights.chance(features)
    });
    if material.is_chat {
        words.rate_chat(material, &mut facts);
    }
    let focus = Focus::new(focus.unwrap_or(""));
    let (mut passage, mut earlier_matches) = (usize::MAX, 0.0);
    for (unit, fact) in material.units.iter_mut().zip(facts) {
        let source = &material.passages[unit.passage];
        // It was chosen once, by more than its text still shows.
        let is_proven = source.is_earlier && source.voice != Voice::Harness;
        unit.fact += fact + if is_proven { weights.setting(Setting::KeptBefore) } else { 0.0 };
        if std::mem::replace(&mut passage, unit.passage) != unit.passage {
            earlier_matches = 0.0;
        }
        if !focus.is_empty() && focus.matches(unit.text) {
            // A focus that matches everything must not crowd out everything.
            unit.fact += weights.setting(Setting::Focus) / (1.0 + earlier_matches / 4.0);
            earlier_matches += 1.0;
        }
    }
}

/// By passage: 1 for the latest turn, and less with age.
fn recencies(material: &Material<'_>) -> Vec<f32> {
    let latest = material.passages.iter().map(|passage| passage.turns.1).max().unwrap_or(0);
    let half_life = material.weights.setting(Setting::HalfLifeTurns);
    let age = |turns: (usize, usize)| latest.saturating_sub(turns.0.midpoint(turns.1)) as f32;
    material.passages.iter().map(|passage| 1.0 / (1.0 + age(passage.turns) / half_life)).collect()
}

/// The material of `passages`, with the worth of each unit and name.
pub(super) fn appraised<'m>(
    passages: &'m [Passage<'m>],
    weights: &'m Weights,
    focus: Option<&str>,
    counter: &'m dyn TokenCounter,
) -> Material<'m> {
    let mut material = Material::new(passages, weights, counter);
    appraise(&mut material, focus);
    material.move_verdicts();
    material.add_names();
    material
}
