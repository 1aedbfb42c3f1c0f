//! The features of a transcript's units and items, for the fitting program to label.

use super::super::passages;
use super::words::Words;
use super::{Class, Features, Weights, facts};
use crate::stage::work::steps_of;
use crate::transcript::Transcript;

/// What an example is of.
#[derive(Clone, Copy, Eq, PartialEq)]
pub(crate) enum Subject {
    Unit,
    Name,
    Line,
}

/// Calls `visit` on all that a stage would choose among before the message at `kept_from`, with
/// its text. What is in the preamble stays anyway.
pub(crate) fn for_each(
    transcript: &Transcript<'_>,
    weights: &Weights,
    kept_from: usize,
    mut visit: impl FnMut(Subject, &str, &Features),
) {
    let passages = passages::of(transcript, &steps_of(transcript), |_| false, usize::MAX);
    let material = super::appraised(&passages, weights, None, transcript.counter());
    let open = transcript.turns().first().map_or(0, |turn| turn.messages().start)..kept_from;
    let is_open = |unit: usize| open.contains(&material.passage_of(unit).at.message);
    let (recencies, words) = (super::recencies(&material), Words::of(&material));
    facts::describe_all(&material, &recencies, &words, true, |unit, features| {
        if is_open(unit) {
            visit(Subject::Unit, material.units[unit].text, features);
        }
    });
    let mut features = Features::default();
    for item in material
        .index
        .items
        .iter()
        .filter(|it| it.first_message >= open.start && is_open(it.last_unit))
    {
        item.describe(&mut features);
        visit(
            if item.class == Class::Name { Subject::Name } else { Subject::Line },
            item.text,
            &features,
        );
    }
}
