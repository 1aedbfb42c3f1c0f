//! Which messages a fold really removes. Each run of them is a gap, and its [`Seam`] is where the
//! messages on either side meet; a gap's edges move until that meeting is valid.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::transcript::{CallSyntax, Host, Message, Part, PartKind, Plan, Role, Rules, Transcript};

/// What it takes for the messages around a gap to follow each other.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(in crate::transcript) enum Seam {
    Nothing,
    /// A response would follow a response, or open the conversation, or nothing is left.
    UserMessage,
    /// The user message after the gap moves into the one before it.
    Join,
}

/// The messages that a plan removes.
#[derive(Debug, Default)]
pub(crate) struct Fold {
    pub(in crate::transcript) gaps: Vec<(Range<usize>, Seam)>,
    /// The indices of the turns whose response goes.
    pub turns: Vec<usize>,
    /// The messages that stay although they are in a gap. They take no side, so no seam changes.
    kept_instructions: BTreeSet<usize>,
}

impl Fold {
    pub fn of(transcript: &Transcript<'_>, plan: &Plan, rules: Rules) -> Self {
        let edges = Edges { transcript, rules, plan };
        let wanted = wanted_gaps(transcript, plan);
        let gaps = wanted.into_iter().flat_map(|gap| edges.nearest_valid(gap)).collect();
        let mut fold =
            Self { gaps, turns: Vec::new(), kept_instructions: plan.kept_instructions.clone() };
        let loses_response = |index: &usize| {
            transcript.turns().get(*index).is_some_and(|turn| fold.removes(turn.response))
        };
        fold.turns = plan.folded.iter().copied().filter(loses_response).collect();
        if fold.turns.is_empty() { Self::default() } else { fold }
    }

    pub fn removes(&self, message: usize) -> bool {
        self.is_in_gap(message) && !self.kept_instructions.contains(&message)
    }

    pub fn is_in_gap(&self, message: usize) -> bool {
        let after = self.gaps.partition_point(|(gap, _)| gap.end <= message);
        self.gaps.get(after).is_some_and(|(gap, _)| gap.contains(&message))
    }

    /// The indices of the messages that stay although all around them go.
    pub fn kept_instructions(&self) -> impl Iterator<Item = usize> {
        self.gaps.iter().flat_map(|(gap, _)| self.kept_instructions.range(gap.clone())).copied()
    }

    /// The indices of the messages that go.
    pub fn messages(&self) -> impl DoubleEndedIterator<Item = usize> + Clone {
        let in_gaps = self.gaps.iter().flat_map(|(gap, _)| gap.clone());
        in_gaps.filter(|message| !self.kept_instructions.contains(message))
    }
}

/// The runs of folded messages, less the latest prompt.
fn wanted_gaps(transcript: &Transcript<'_>, plan: &Plan) -> Vec<Range<usize>> {
    let latest_prompt = transcript.latest_prompt();
    let turns = plan.folded.iter().filter_map(|&index| transcript.turns().get(index));
    let mut gaps: Vec<Range<usize>> = Vec::new();
    for message in turns.flat_map(|turn| turn.messages()) {
        match gaps.last_mut() {
            _ if latest_prompt.contains(&message) => {}
            Some(gap) if gap.end == message => gap.end += 1,
            _ => gaps.push(message..message + 1),
        }
    }
    gaps
}

/// Whether a block or a prompt can be added to `message`.
pub(in crate::transcript) fn can_host(message: &Message<'_>, rules: Rules) -> bool {
    message.role == Role::User
        && message.host != Host::Closed
        && !(rules.is_strict() && message.is_answer())
}

struct Edges<'t, 'a> {
    transcript: &'t Transcript<'a>,
    rules: Rules,
    plan: &'t Plan,
}

impl Edges<'_, '_> {
    /// What can go of `gap`. Where one turn is enough to keep the roles valid, only that one
    /// stays, or a second run would find more to fold.
    fn nearest_valid(&self, gap: Range<usize>) -> Vec<(Range<usize>, Seam)> {
        let valid = |gap: Range<usize>| self.seam(&gap, true).map(|seam| (gap, seam));
        if let Some(whole) = valid(gap.clone()) {
            return vec![whole];
        }
        let turns = self.transcript.turns();
        let first = turns.partition_point(|turn| turn.messages().start <= gap.start);
        let end = turns.partition_point(|turn| turn.messages().start < gap.end);
        let inner = turns.get(first..end).unwrap_or(&[]).iter().map(|turn| turn.messages().start);
        let edges: Vec<usize> =
            [gap.start].into_iter().chain(inner.clone()).chain([gap.end]).collect();
        let turns = edges.windows(2).map(|edges| edges[0]..edges[1]);
        let mut bridges: Vec<_> = turns.clone().next_back().into_iter().chain(turns).collect();
        // Prompts are joined only when room is short, and then the smallest turn is the best.
        if self.plan.joins_prompts {
            bridges.sort_by_cached_key(|turn| self.least_size(turn));
        }
        let around = |bridge: Range<usize>| {
            let sides = [gap.start..bridge.start, bridge.end..gap.end].into_iter();
            let sides = sides.filter(|side| !side.is_empty());
            sides.map(|side| self.seam(&side, false).map(|seam| (side, seam))).collect()
        };
        bridges.into_iter().find_map(around).unwrap_or_else(|| {
            let narrower = inner.clone().rev().zip(inner);
            let mut narrower = narrower.flat_map(|(end, start)| [gap.start..end, start..gap.end]);
            narrower.find_map(valid).into_iter().collect()
        })
    }

    /// The size of `messages` without their outputs, which can be cut.
    fn least_size(&self, messages: &Range<usize>) -> usize {
        let parts = self.transcript.parts(messages.clone()).map(|(_, part)| part);
        parts.filter(|part| part.kind != PartKind::Result).map(Part::tokens).sum()
    }

    /// With `may_keep_damage`, roles may meet wrongly if they did so in what goes.
    fn seam(&self, gap: &Range<usize>, may_keep_damage: bool) -> Option<Seam> {
        let messages = self.transcript.messages();
        let (earlier, later) = (&messages[..gap.start], &messages[gap.end..]);
        if earlier.is_empty() && later.is_empty() {
            return Some(Seam::UserMessage);
        }
        let role = |message: Option<&Message<'_>>| message.map(Message::role);
        // A user message after a call written as text would be read as its result.
        let is_text_call = |part: &Part<'_>| part.syntax == CallSyntax::Prose;
        if earlier.last().is_some_and(|message| message.parts.iter().any(is_text_call)) {
            return None;
        }
        let before = role(earlier.iter().rfind(|message| message.takes_a_side()));
        let after = role(later.iter().find(|message| message.takes_a_side()));
        match (before, after) {
            (None | Some(Role::Assistant), Some(Role::Assistant)) => {
                return (!messages[gap.start].shares_item).then_some(Seam::UserMessage);
            }
            (Some(Role::User), Some(Role::User)) => {}
            (Some(Role::Tool), Some(Role::User)) if self.rules.is_strict() => {}
            _ => return Some(Seam::Nothing),
        }
        let (previous, next) = (earlier.last()?, later.first()?);
        if !previous.takes_a_side() || !next.takes_a_side() {
            return None;
        }
        let mut neighbours = messages[gap.start - 1..=gap.end].windows(2);
        let is_same_damage =
            |pair: &[Message<'_>]| (role(pair.first()), role(pair.last())) == (before, after);
        if may_keep_damage && neighbours.any(is_same_damage) {
            return Some(Seam::Nothing);
        }
        // An image that is removed leaves text.
        let is_text = |(at, part): (_, &Part<'_>)| {
            (part.kind == PartKind::Text && !part.is_fixed) || self.plan.pastes.contains_key(&at)
        };
        let is_all_text = next.host != Host::Closed
            && self.transcript.parts(gap.end..gap.end + 1).all(is_text)
            && !next.is_meta;
        let is_pinned = |turn| self.plan.pinned.contains(&turn);
        let may_move =
            self.plan.joins_prompts && !self.transcript.turn_of(gap.end).is_some_and(is_pinned);
        (may_move && is_all_text && can_host(previous, self.rules)).then_some(Seam::Join)
    }
}
