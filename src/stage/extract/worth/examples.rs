//! The features of a transcript's passages, for the fitting program to label.

use super::super::material::Material;
use super::super::sources;
use super::{Features, Terms, Weights, features};
use crate::stage::work::steps_of;
use crate::transcript::Transcript;
use crate::transcript::block::BlockCounter;

/// Calls `visit` on the text of each passage, with its features if a stage would choose among it:
/// those after the preamble and before the message at `kept_from`, and no prompt that is quoted.
pub(crate) fn for_each(
    transcript: &Transcript<'_>,
    weights: &Weights,
    kept_from: usize,
    mut visit: impl FnMut(&str, Option<&Features>),
) {
    let steps = steps_of(transcript);
    let sources = sources::of(transcript, &steps, |_| false, (usize::MAX, 0));
    let mut material = Material::new(
        &sources,
        weights,
        BlockCounter { folder: "", counter: transcript.counter() },
    );
    material.terms = Terms::of(&material);
    let open = transcript.turns().first().map_or(0, |turn| turn.messages().start)..kept_from;
    features::describe_all(
        &material,
        |_| true,
        |passage, features| {
            let source = material.source_of(passage);
            let is_open = open.contains(&source.at.message) && source.prompt.is_none();
            visit(material.text(passage), is_open.then_some(features));
        },
    );
}
