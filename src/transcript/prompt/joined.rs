//! Prompts that an earlier fold joined to the first, because it took the response between them.
//!
//! Such a prompt stands in the preamble, behind a block or its marker, but it is not the task. It
//! belongs to the first turn, and goes when that turn is folded.

use super::is_typed;
use crate::transcript::{PartId, PartKind, Transcript};

pub(crate) struct JoinedPrompt {
    /// The part that holds it.
    pub at: PartId,
    pub text: String,
    /// The original number of its turn.
    pub turn: usize,
}

impl Transcript<'_> {
    /// The prompts that were joined to the message just before the first response, oldest first.
    pub(crate) fn joined_prompts(&self) -> Vec<JoinedPrompt> {
        let Some(first_turn) = self.turns().first() else { return Vec::new() };
        let host = first_turn.messages().start.saturating_sub(1)..first_turn.messages().start;
        let mut joined = Vec::new();
        let mut has_task = false;
        let mut has_passed_fold = false;
        if self.parts(host.clone()).all(|(_, part)| part.ours.is_empty()) {
            return joined;
        }
        for (at, part) in self.parts(host).filter(|(_, part)| part.kind() == PartKind::Text) {
            let text = part.text();
            for (nth, range) in part.own_ranges(text.len()).enumerate() {
                has_passed_fold |= has_task && nth > 0;
                let own = text[range.clone()].trim_matches('\n');
                if has_passed_fold && is_typed(own) {
                    let next = self
                        .blocks
                        .iter()
                        .find(|block| block.at == at && block.range.start >= range.end);
                    let turn = next.map_or(first_turn.number(), |block| block.header.turns.first());
                    joined.push(JoinedPrompt { at, text: own.to_owned(), turn });
                }
                has_task |= is_typed(own);
            }
        }
        joined
    }
}
