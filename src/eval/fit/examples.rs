//! Labelled examples from one run: its units by whether they hold a probe's evidence, and its
//! names and lines by whether a later call used them.

use crate::Engine;
use crate::eval::probes::single_spaced;
use crate::eval::{Case, Probe};
use crate::format::Shape;
use crate::stage::extract::worth::examples::{Subject, for_each};
use crate::stage::extract::worth::{Features, Weights};
use crate::transcript::Transcript;

/// Every method keeps this many of the last turns.
const KEPT_TURNS: usize = 2;
/// Only one in this many of the examples that hold nothing is fitted on, with as much weight.
const SAMPLED: usize = 4;

pub(super) struct Example {
    pub features: Features,
    /// From 0 to 1.
    pub label: f64,
    pub weight: f64,
}

pub(super) fn of(engine: &Engine, row: &[u8], weights: &Weights) -> Vec<Example> {
    let conversation = || engine.read_history(row, Shape::Row).unwrap().conversation;
    let mut examples =
        of_facts(&engine.transcript_of(conversation()), &Probe::all_of(row).unwrap(), weights);
    for case in Case::all_of(engine, conversation(), true) {
        for_each(&case.past, weights, kept_from(&case.past), |subject, text, features| {
            let is_used = match subject {
                Subject::Unit => return,
                Subject::Name => case.names.contains(text),
                Subject::Line => case.lines.contains(text),
            };
            // A case's score is a share, so an item of a small key counts for more.
            let key = if subject == Subject::Name { &case.names } else { &case.lines };
            let weight = if is_used { (20.0 / key.len() as f64).sqrt().min(2.0) } else { 1.0 };
            examples.push(Example { features: features.clone(), label: is_used.into(), weight });
        });
    }
    let mut empty = 0;
    examples.retain_mut(|example| {
        let is_sampled = example.label == 0.0;
        empty += usize::from(is_sampled);
        example.weight *= if is_sampled { SAMPLED as f64 } else { 1.0 };
        !is_sampled || empty % SAMPLED == 0
    });
    examples
}

/// A fact that several units hold is shared among them, since any one is enough.
fn of_facts(transcript: &Transcript<'_>, probes: &[Probe], weights: &Weights) -> Vec<Example> {
    let (mut examples, mut texts) = (Vec::new(), Vec::new());
    for_each(transcript, weights, kept_from(transcript), |subject, text, features| {
        if subject == Subject::Unit {
            examples.push(Example { features: features.clone(), label: 0.0, weight: 1.0 });
            texts.push(single_spaced(text) + " ");
        }
    });
    let whole = texts.concat();
    let ends: Vec<usize> = texts
        .iter()
        .scan(0, |end, text| Some(*end + text.len()).inspect(|it| *end = *it))
        .collect();
    for probe in probes {
        let found = probe.evidence.iter().flat_map(|quote| whole.match_indices(quote));
        let spans: Vec<_> = found
            .map(|(at, quote)| {
                ends.partition_point(|&end| end <= at)
                    ..=ends.partition_point(|&end| end < at + quote.len())
            })
            .collect();
        for unit in spans.iter().cloned().flatten() {
            examples[unit].label = (examples[unit].label + 1.0 / spans.len() as f64).min(1.0);
        }
    }
    examples
}

fn kept_from(transcript: &Transcript<'_>) -> usize {
    let kept = transcript.turns().iter().rev().take(KEPT_TURNS);
    kept.map(|turn| turn.messages().start).min().unwrap_or(0)
}
