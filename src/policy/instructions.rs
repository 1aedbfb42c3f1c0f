//! The system and developer messages that come after the preamble. They stay in their own role
//! when their turn is folded, since a block says of itself that it instructs nothing.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::Zones;
use crate::transcript::{Part, Role, Standing, Transcript};

/// They may take one part in this many of the target. Some harnesses write one on every turn.
const SHARE: usize = 3;

/// The indices of the messages of no side that later requests need. They stay whatever the target.
pub(super) fn needed(transcript: &Transcript<'_>) -> BTreeSet<usize> {
    let messages = transcript.messages().iter().enumerate();
    let needed = messages
        .filter(|(_, message)| !message.takes_a_side() && message.standing() != Standing::None);
    needed.map(|(index, _)| index).collect()
}

/// The indices of those that stay: the newest copy of each, from the smallest.
pub(super) fn kept(transcript: &Transcript<'_>, zones: &Zones, target: usize) -> BTreeSet<usize> {
    let messages = transcript.messages();
    let first = transcript.turns().first().map_or(messages.len(), |turn| turn.messages().start);
    let mut seen = FxHashSet::default();
    let mut found: Vec<usize> = (first..messages.len())
        .rev()
        .filter(|&index| messages[index].role() == Role::System && !messages[index].is_meta)
        .filter(|&index| messages[index].standing() == Standing::None)
        .filter(|&index| {
            // A counter or a clock makes no new instruction.
            let text: String = messages[index].parts().iter().map(Part::text).collect();
            let is_status = text.bytes().filter(u8::is_ascii_digit).count() * 10 > text.len();
            seen.insert(if is_status { text.replace(char::is_numeric, "") } else { text })
        })
        .filter(|&index| transcript.turn_of(index).is_some_and(|turn| !zones.is_pinned(turn)))
        .collect();
    found.sort_by_key(|&index| messages[index].tokens());
    let mut spent = 0;
    let fits = |index: &usize| {
        spent += messages[*index].tokens();
        spent <= target / SHARE
    };
    found.into_iter().take_while(fits).chain(needed(transcript)).collect()
}
