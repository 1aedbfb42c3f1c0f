//! What each passage is worth: the chance that it holds a fact which someone needs in order to go
//! on, and then [`adjust`]ed.
//!
//! The chance is a logistic function of named [`features`], whose weights are one table.
//! A [`chat`] is rated by its words alone.

mod adjust;
mod chat;
pub(crate) mod features;
pub(crate) mod wording;

use super::material::Material;
use super::weights::Setting;
use crate::text::focus::Focus;

/// Gives a worth to each passage of the sources that `may_go`.
pub(super) fn appraise(material: &mut Material<'_>, may_go: &[bool], focus: Option<&str>) {
    material.terms = wording::terms_of(material);
    let weights = material.weights;
    let sources = material.sources;
    let is_chat = material.is_chat;
    let mut chances = vec![0.0; material.passages.len()];
    let has_features =
        |index: usize| may_go[index] && !(is_chat && sources[index].voice.is_prose());
    features::describe_all(material, has_features, |passage, features| {
        chances[passage] = weights.chance(features)
    });
    for (passage, chance) in material.passages.iter_mut().zip(chances) {
        passage.worth = chance;
    }
    if is_chat {
        chat::rate(material);
    }
    adjust::all(material, may_go);
    let focus = Focus::new(focus.unwrap_or(""));
    for index in (0..sources.len()).filter(|&index| may_go[index]) {
        let mut matches = 0.0;
        for passage in material.passages_of(index) {
            let mut more = 0.0;
            if sources[index].is_earlier {
                // An earlier compaction chose it, for reasons that its text alone no longer shows.
                more += weights.setting(Setting::KeptBefore);
            }
            if focus.matches(material.text(passage)) {
                // A focus that matches everything must not crowd out everything.
                more += weights.setting(Setting::Focus) / (1.0 + matches / 4.0);
                matches += 1.0;
            }
            material.passages[passage].worth += more;
        }
    }
}

/// What `passage` gains if it stays in its own output. This small worth ranks the passages that have
/// no other, so that spare room is still used.
pub(super) fn in_place(material: &Material<'_>, passage: usize) -> f32 {
    let (own, weights) = (&material.passages[passage], material.weights);
    let recency = material.recency(material.source_of(passage));
    let is_short = material.passages_of(own.source).len() == 1 && own.worth > 0.0;
    let for_tokens =
        weights.setting(Setting::Token) * recency * (1 + material.guessed_tokens(passage)) as f32;
    for_tokens + if is_short { weights.setting(Setting::ShortOutput) } else { 0.0 }
}
