//! The turns that a summarizer is asked to tell of.

use crate::llm::UsageMeter;
use crate::tokens::TokenCounter;
use crate::transcript::{Message, Transcript};

/// The turns that are being folded.
#[derive(Debug)]
pub struct Excerpt<'a> {
    pub(super) transcript: &'a Transcript<'a>,
    pub(super) turns: Vec<usize>,
    /// Where calls to a model are counted for the report.
    pub(super) meter: &'a UsageMeter,
}

impl<'a> Excerpt<'a> {
    /// Each turn's number and messages, oldest first.
    pub fn turns(&self) -> impl Iterator<Item = (usize, &'a [Message<'a>])> {
        let transcript = self.transcript;
        let turns = self.turns.iter().filter_map(|&turn| transcript.turns().get(turn));
        turns.map(|turn| (turn.number(), &transcript.messages()[turn.messages()]))
    }

    /// The whole transcript, of which these turns are a part.
    pub fn transcript(&self) -> &'a Transcript<'a> {
        self.transcript
    }

    /// The counter that will measure the summary.
    pub fn counter(&self) -> &'a dyn TokenCounter {
        self.transcript.counter()
    }
}
