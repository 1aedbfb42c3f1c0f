//! What each passage is worth: the chance that it holds a fact which someone needs in order to go
//! on, and then [`adjust`]ed.
//!
//! The chance is a logistic function of named [`features`], whose [`Weights`] are one table.
//! A [`chat`] is rated by its words alone.

mod adjust;
mod chat;
#[cfg(all(test, feature = "studies"))]
pub(crate) mod examples;
mod features;
mod terms;
mod weights;

pub(super) use terms::Terms;
#[cfg(all(test, feature = "studies"))]
pub(crate) use weights::{Feature, Features};
pub(crate) use weights::{Setting, Weights};

use super::material::Material;
use crate::text::focus::Focus;
use crate::text::names::without_line_number;

/// A shorter line, such as a closing bracket, is found everywhere.
const LEAST_LINE: usize = 16;

/// Gives a worth to each passage of the sources that `may_go`.
pub(super) fn appraise(material: &mut Material<'_>, may_go: &[bool], focus: Option<&str>) {
    material.terms = Terms::of(material);
    let (weights, sources, is_chat) = (material.weights, material.sources, material.is_chat);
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
            // It was chosen once, by more than its text still shows.
            let mut more =
                f32::from(sources[index].is_earlier) * weights.setting(Setting::KeptBefore);
            if focus.matches(material.text(passage)) {
                // A focus that matches everything must not crowd out everything.
                more += weights.setting(Setting::Focus) / (1.0 + matches / 4.0);
                matches += 1.0;
            }
            material.passages[passage].worth += more;
        }
    }
}

/// The lines of `text` that are long enough to be known again, however they were shown.
pub(super) fn telling_lines(text: &str) -> impl Iterator<Item = &str> {
    // On one long line of JSON, each member is a line.
    let is_data = text.len() > 160 && !text.trim_ascii_end().contains('\n') && text.contains("\":");
    let ends = memchr::memchr_iter(if is_data { b',' } else { b'\n' }, text.as_bytes())
        .chain([text.len()]);
    let mut start = 0;
    let lines = ends.map(move |end| &text[std::mem::replace(&mut start, end + 1)..end]);
    let lines = lines.filter(|line| line.len() >= LEAST_LINE);
    lines
        .map(|line| without_line_number(line.trim_ascii()).trim_ascii_start())
        .filter(|line| line.len() >= LEAST_LINE)
}

/// What `passage` is worth only where it stands, in an output that stays. It orders what nothing
/// else does, so that the room is used.
pub(super) fn in_place(material: &Material<'_>, passage: usize) -> f32 {
    let (own, weights) = (&material.passages[passage], material.weights);
    let recency = features::recency(material, material.source_of(passage));
    let is_short = material.passages_of(own.source).len() == 1 && own.worth > 0.0;
    let for_tokens =
        weights.setting(Setting::Token) * recency * (1 + material.guessed_tokens(passage)) as f32;
    for_tokens + if is_short { weights.setting(Setting::ShortOutput) } else { 0.0 }
}
