//! Labelled examples from one run: its passages by whether they hold a probe's evidence.

use crate::Engine;
use crate::eval::Probe;
use crate::format::Shape;
use crate::stage::extract::material::Material;
use crate::stage::extract::weights::{Features, Weights};
use crate::stage::extract::{sources, worth};
use crate::stage::work::steps_of;
use crate::text::single_spaced;
use crate::transcript::Transcript;
use crate::transcript::block::BlockCounter;

/// Every method keeps this many of the last turns.
const KEPT_TURNS: usize = 2;

pub(super) struct Example {
    pub features: Features,
    /// From 0 to 1.
    pub label: f64,
    pub weight: f64,
}

/// A fact that several passages hold is shared among them, since any one is enough. One that a
/// prompt or the last turns hold teaches nothing, since those stay.
pub(super) fn of(engine: &Engine, row: &[u8], weights: &Weights) -> Vec<Example> {
    let transcript = engine.counted(engine.read_history(row, Shape::Row).unwrap().conversation);
    let kept = transcript.turns().iter().rev().take(KEPT_TURNS);
    let kept_from = kept.map(|turn| turn.messages().start).min().unwrap_or(0);
    let mut examples: Vec<Option<Example>> = Vec::new();
    let (mut whole, mut ends) = (String::new(), Vec::new());
    for_each_passage(&transcript, weights, kept_from, |text, features| {
        examples.push(features.map(|features| Example {
            features: features.clone(),
            label: 0.0,
            weight: 1.0,
        }));
        whole.extend([&single_spaced(text), " "]);
        ends.push(whole.len());
    });
    for probe in Probe::all_of(row).unwrap() {
        let mut spans = Vec::new();
        for (at, quote) in probe.evidence.iter().flat_map(|quote| whole.match_indices(quote)) {
            let first = ends.partition_point(|&end| end <= at);
            spans.push(first..ends.partition_point(|&end| end < at + quote.len()) + 1);
        }
        spans.sort_by_key(|span| span.start);
        spans.dedup();
        if spans.iter().any(|span| examples[span.start].is_none()) {
            continue;
        }
        let share = 1.0 / spans.len() as f64;
        for span in spans {
            for example in examples[span].iter_mut().flatten() {
                example.label = (example.label + share).min(1.0);
            }
        }
    }
    examples.into_iter().flatten().collect()
}

/// Calls `visit` on the text of each passage, with its features if `extract` may drop it: it is after
/// the preamble, before the message at `kept_from`, and in no prompt.
fn for_each_passage(
    transcript: &Transcript<'_>,
    weights: &Weights,
    kept_from: usize,
    mut visit: impl FnMut(&str, Option<&Features>),
) {
    let steps = steps_of(transcript);
    let sources = sources::of(transcript, &steps, |_| false, usize::MAX, 0);
    let counter = BlockCounter { folder: "", counter: transcript.counter() };
    let mut material = Material::new(&sources, weights, counter);
    material.terms = worth::wording::terms_of(&material);
    let open = transcript.turns().first().map_or(0, |turn| turn.messages().start)..kept_from;
    let describe = |passage, features: &Features| {
        let source = material.source_of(passage);
        let is_open = open.contains(&source.at.message) && source.prompt.is_none();
        visit(material.text(passage), is_open.then_some(features));
    };
    worth::features::describe_all(&material, |_| true, describe);
}
