//! Prompts that an earlier fold joined to the first, because it took the response between them.
//!
//! Such a prompt stands in the preamble, behind a block or its marker, but it is not the task. It
//! belongs to the first turn, and goes when that turn is folded.

use std::ops::Range;

use super::is_typed;
use crate::transcript::{Part, PartId, PartKind, Transcript};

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
            for (nth, range) in ranges_between_ours(part, text.len()).enumerate() {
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

/// What stands before, between and after the blocks and markers of `part`.
fn ranges_between_ours<'p>(
    part: &'p Part<'_>,
    length: usize,
) -> impl Iterator<Item = Range<usize>> + 'p {
    let starts = std::iter::once(0).chain(part.ours.iter().map(|ours| ours.end));
    let ends = part.ours.iter().map(|ours| ours.start).chain([length]);
    starts.zip(ends).map(|(start, end)| start..end)
}
