//! Which turn of a history a number means. A hook counts from the start of the session. Any other
//! compaction counts from the start of the context that it is given, and so from 1 again after a
//! summary of the agent's own.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::text::shorten::gaps;
use crate::transcript::{PartKind, Transcript, Turn};

/// Whether a block or a marker in the messages of `transcript` names a turn.
pub(crate) fn has_marks(transcript: &Transcript<'_>) -> bool {
    let mut parts = transcript.parts(0..transcript.messages().len());
    !transcript.blocks.is_empty()
        || parts.any(|(at, part)| {
            let text = part.text();
            // A marker that names another turn is one that a tool has quoted.
            (gaps::has_marker(&text) || gaps::has_attachment_marker(&text))
                && text.contains(&format!("[turn {}: ", transcript.turn_number_of(at.message)))
        })
}

/// How a history lines up with a context that was made from it.
#[derive(Clone, Copy)]
pub(super) struct Alignment {
    /// The turns of the history that came before the context's first.
    pub before: usize,
    /// In the context's numbers, the last turn that is known to come from the history.
    pub last_shared: usize,
}

impl Alignment {
    /// Either may have gone on without the other, so it is found from the responses that both have.
    pub fn of(history: &Transcript<'_>, context: &Transcript<'_>) -> Self {
        let mut numbers: FxHashMap<u64, Vec<usize>> = FxHashMap::default();
        for turn in history.turns() {
            if let Some(key) = key_of(history, turn) {
                numbers.entry(key).or_default().push(turn.number());
            }
        }
        let candidates = |turn: &Turn| {
            key_of(context, turn).and_then(|key| numbers.get(&key)).map_or(&[][..], Vec::as_slice)
        };
        let shift_of = |turn: &Turn| match candidates(turn) {
            [only] => Some(only.saturating_sub(turn.number())),
            _ => None,
        };
        // Turns above a block may be from before the agent's summary, or be its copies of such.
        let last_block = context.blocks.last().map_or(0, |block| block.at.message);
        let below = context.turns().iter().filter(|turn| turn.response >= last_block);
        let mut shifts = Vec::from_iter(below.filter_map(shift_of));
        shifts.sort_unstable();
        let last = |all: &Transcript<'_>| all.turns().last().map_or(0, Turn::number);
        let folded = context.blocks.iter().map(|block| block.header.turns.last()).max();

        // A hook's block for a long history may not name each of the turns that it stands for.
        let opening = context.blocks.first().filter(|block| block.header.turns.contains(1));
        let follows_opening = opening.zip(folded).zip(context.turns().first()).is_some_and(
            |((block, folded), first)| {
                block.at.message < first.response
                    && matches!(candidates(first), [only] if (folded..=folded + 1).contains(only))
            },
        );
        let before = match shifts.get(shifts.len() / 2) {
            _ if follows_opening => 0,
            Some(&median) => median,
            None => last(history).saturating_sub(last(context)),
        };
        let is_shared = |turn: &&Turn| candidates(turn).contains(&(turn.number() + before));
        let last_shared = context.turns().iter().rfind(is_shared).map(Turn::number);
        Self { before, last_shared: last_shared.max(folded).unwrap_or(usize::MAX) }
    }
}

/// Tells a response from others by its first call, which no compaction changes, or else its text.
fn key_of(transcript: &Transcript<'_>, turn: &Turn) -> Option<u64> {
    let parts = transcript.messages().get(turn.response)?.parts();
    let of_kind = |kind| parts.iter().find(|part| part.kind() == kind);
    let part = of_kind(PartKind::Call).or_else(|| of_kind(PartKind::Text))?;
    Some(FxBuildHasher.hash_one((part.call_id(), part.text())))
}
