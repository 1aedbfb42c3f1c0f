//! The zones of a transcript: its first turns, its middle and its recent turns.

use std::ops::Range;

use super::Policy;
use crate::config::Scope;
use crate::transcript::{Message, PartKind, Purpose, Seal, Standing, Transcript, Turn};

/// All ranges and indices are of turns.
#[derive(Clone, Debug, Default)]
pub(crate) struct Zones {
    pub first: Range<usize>,
    /// Where the recent turns start.
    pub recent: usize,
    /// Where the floor starts.
    pub floor: usize,
    /// The user set the number of first turns, so they stay verbatim whatever the target.
    pub first_is_exact: bool,
    pub recent_is_exact: bool,
    /// Turns before this one are out of scope: they go without a summary.
    pub in_scope: usize,
    /// A limit in tokens that a tight target puts on every output, the first turns' included.
    pub output_cap: Option<usize>,
    /// The same for a closing submission, and for a person's answer.
    pub submission_cap: Option<usize>,
    /// The turn whose outputs the model has yet to see, if they stay whole.
    pub unseen: Option<usize>,
    pinned: Vec<bool>,
    /// By turn: later requests need a part of it, so it is never folded.
    needed: Vec<bool>,
}

impl Zones {
    /// The zones as configured, with a floor of `min_recent` messages.
    pub fn new(transcript: &Transcript<'_>, policy: &Policy, min_recent: usize) -> Self {
        let config = &policy.config;
        let turns = transcript.turns();
        let scope = config.compaction_scope.unwrap_or_default();
        let (in_scope, latest_loop) = scope.bounds(transcript, config.window());
        let oldest_in_floor = transcript.messages().len().saturating_sub(min_recent.max(1));
        let floor = transcript.turn_of(oldest_in_floor).unwrap_or(0);
        Self {
            first: latest_loop..latest_loop.saturating_add(config.keep_first()).min(turns.len()),
            recent: turns.len().saturating_sub(config.keep_recent()).max(latest_loop).min(floor),
            floor,
            first_is_exact: config.keep_first_turns.is_some(),
            recent_is_exact: config.keep_recent_turns.is_some(),
            in_scope,
            output_cap: None,
            submission_cap: None,
            unseen: None,
            needed: turns.iter().map(|turn| is_needed(transcript, turn)).collect(),
            pinned: turns.iter().map(|turn| is_pinned(transcript, turn, policy)).collect(),
        }
    }

    /// The zones in which every turn may be folded.
    pub fn all_middle(transcript: &Transcript<'_>) -> Self {
        let end = transcript.turns().len();
        Self { recent: end, floor: end, ..Self::default() }
    }

    /// The turns that a stage may fold, oldest first.
    pub fn middle(&self) -> impl DoubleEndedIterator<Item = usize> + Clone {
        (0..self.recent).filter(|&turn| self.is_middle(turn))
    }

    pub fn is_middle(&self, turn: usize) -> bool {
        let stays = self.is_pinned(turn) || self.needed.get(turn) == Some(&true);
        turn < self.recent && !self.first.contains(&turn) && !stays
    }

    /// Whether nothing in `turn` may be shortened.
    pub fn is_verbatim(&self, turn: usize) -> bool {
        self.is_pinned(turn)
            || self.unseen == Some(turn)
            || (self.first.contains(&turn) && (self.first_is_exact || self.output_cap.is_none()))
    }

    pub fn pinned_turns(&self) -> usize {
        self.pinned.iter().filter(|&&is_pinned| is_pinned).count()
    }

    pub fn is_pinned(&self, turn: usize) -> bool {
        self.pinned.get(turn) == Some(&true)
    }
}

/// A message that takes no side can outlive its turn, and holds none.
fn is_needed(transcript: &Transcript<'_>, turn: &Turn) -> bool {
    let messages = &transcript.messages()[turn.messages()];
    messages.iter().any(|message| message.takes_a_side() && message.standing() != Standing::None)
}

fn is_pinned(transcript: &Transcript<'_>, turn: &Turn, policy: &Policy) -> bool {
    let tools = policy.config.pin_tools.as_deref().unwrap_or_default();
    let parts =
        transcript.messages()[own_messages(transcript, turn)].iter().flat_map(Message::parts);
    // No pin can save signed reasoning from an earlier edit, so it pins nothing.
    let keeps_signed = policy.config.purpose == Some(Purpose::Training);
    parts.filter(|part| keeps_signed || part.seal != Seal::Signed).any(|part| {
        let is_call = part.kind() == PartKind::Call;
        let is_pinned_tool = || part.tool_names().iter().any(|name| tools.contains(name));
        (is_call && !tools.is_empty() && is_pinned_tool())
            || policy.pins.as_ref().is_some_and(|pins| pins.is_match(&part.own_text()))
    })
}

/// When a fold takes the first response, the prompts of the next turn join the preamble, behind
/// the block or its marker. They are still that turn's.
pub(super) fn own_messages(transcript: &Transcript<'_>, turn: &Turn) -> Range<usize> {
    let Range { start, end } = turn.messages();
    let preamble = if transcript.turn_of(start) == Some(0) { 0..start } else { 0..0 };
    let ours = transcript.parts(preamble).find_map(|(at, part)| Some((at, part.ours.first()?)));
    ours.map_or(start, |(at, ours)| at.message + usize::from(ours.start > 0 || at.part > 0))..end
}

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
