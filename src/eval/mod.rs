//! What a compaction kept. A row may carry [`Probe`]s, the facts that are needed to go on from it.
//! Any real run also shows what its agent needed from the past: the names and lines that it went
//! on to type into calls. A [`Case`] is a past with such an answer key, and a [`Score`] is the
//! share of the key that one compaction of the past leaves.

mod case;

pub(crate) mod probes;
mod score;

pub(crate) use case::{Case, scored_prompt};
pub(crate) use probes::Probe;
pub(crate) use score::{Average, Score, text_of};
