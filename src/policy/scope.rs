//! Which turns a [`Scope`] takes in.

use crate::config::Scope;
use crate::transcript::{Transcript, Turn};

impl Scope {
    /// The index of the first turn that is summarised, and of the first turn of the latest loop.
    pub(super) fn bounds(self, transcript: &Transcript<'_>, window: usize) -> (usize, usize) {
        if self == Self::All {
            return (0, 0);
        }
        let turns = transcript.turns();
        let opens_loop = |turn: &Turn| {
            let mut messages = turn.messages().filter_map(|index| transcript.messages().get(index));
            messages.any(|message| message.is_prompt())
        };
        let later_starts = (1..turns.len()).filter(|&index| opens_loop(&turns[index]));
        let starts: Vec<usize> = std::iter::once(0).chain(later_starts).collect();
        let (&latest, earlier) = starts.split_last().unwrap_or((&0, &[]));
        let mut room = Some(window);
        let fits = |bounds: &&[usize]| {
            let size = turns[bounds[0]..bounds[1]].iter().map(Turn::tokens).sum();
            room = room.and_then(|room| room.checked_sub(size));
            room.is_some()
        };
        let loops = match self {
            Self::Loops(loops) => loops,
            _ => starts.windows(2).rev().take_while(fits).count(),
        };
        (starts[earlier.len().saturating_sub(loops)], latest)
    }
}
