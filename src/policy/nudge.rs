//! The words that tell an agent, or a person, what to do about a filling window.

use super::{Conditions, Tier};
use crate::config::CompactionConfig;
use crate::transcript::Block;

/// Stands for the transcript in the command that a nudge gives, until a caller can name it.
pub(crate) const FILE: &str = "FILE";
/// A nudge is read by a model that is short of room.
const MOST_NAMED: usize = 12;

/// The nudge for a transcript that has `blocks` and takes `used` tokens of the window. With no
/// blocks there is nothing to act on, and so no nudge.
pub(crate) fn of(
    config: &CompactionConfig,
    blocks: &[Block],
    used: usize,
    conditions: Conditions<'_>,
) -> Option<String> {
    if !Tier::Nudge.is_reached(config, used) {
        return None;
    }
    let (marked, unmarked): (Vec<&Block>, Vec<&Block>) =
        blocks.iter().partition(|block| conditions.is_marked(block));
    let invitation = |first: &Block, which: &str| {
        format!(
            "Candidates: {}. Mark {which} whose details are no longer needed, as in \
             `tcompact blocks mark {FILE} {}`. Marking changes no text.",
            named(&unmarked),
            first.name()
        )
    };
    let advice = match (marked.as_slice(), unmarked.first()) {
        ([], None) => return None,
        ([], Some(first)) => format!("No summary block is marked. {}", invitation(first, "those")),
        ([only], None) => {
            format!("Only {} is marked, and there is no other block yet.", only.name())
        }
        ([only], Some(first)) => format!(
            "Only {} is marked, and one mark frees nothing. {}",
            only.name(),
            invitation(first, "another")
        ),
        _ if Tier::MergeMarked.is_reached(config, used) => {
            format!("Marked: {}. They will be merged at the next compaction.", named(&marked))
        }
        _ => format!(
            "Marked: {}. They will be merged when it is {:.0}% full.",
            named(&marked),
            Tier::MergeMarked.threshold(config).1 * 100.0
        ),
    };
    Some(format!("The context window is {}% full. {advice}", percent_full(config, used)))
}

/// Rounded down, so that a tier's figure is never shown before the tier applies.
pub(crate) fn percent_full(config: &CompactionConfig, used: usize) -> usize {
    used.saturating_mul(100) / config.window().max(1)
}

fn named(blocks: &[&Block]) -> String {
    let name = |block: &&Block| format!("{} (turns {})", block.name(), block.header.turns);
    let mut names: Vec<String> = blocks.iter().take(MOST_NAMED).map(name).collect();
    if blocks.len() > MOST_NAMED {
        names.push(format!("and {} more", blocks.len() - MOST_NAMED));
    }
    names.join(", ")
}
