//! Filling the room greedily, by worth not yet covered per token. A candidate's gain only falls as
//! others are taken, so a lazy heap keeps this near linear.

use super::digest::{Digest, Entry};
use super::index::Class;
use super::material::{Kind, Material};
use super::queue::Queue;
use super::signals::TOKEN_WORTH;
use crate::stage::summarizer::PREFACE_TOKENS;
use crate::transcript::{Fold, Purpose};

/// What the marker of one more gap in an output costs.
const GAP_TOKENS: usize = 6;
/// Nothing worth picking costs less.
const LEAST_PICK: usize = 4;
/// What the preface and the section titles of a digest cost.
const DIGEST_FRAME_TOKENS: usize = PREFACE_TOKENS + 45;
/// The parts of a digest that go to telling what happened before any name is weighed: to the
/// files and commands, and to what was said.
const STORY_SHARES: [f32; 2] = [0.13, 0.09];
/// What story is worth beside the chance of later use, in the rest.
const STORY_WORTH: f32 = 0.03;
/// A longer list of bare names explains nothing. Only one that a kept call uses is added to it.
const MOST_NAMES: usize = 60;

#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(super) enum Pick {
    /// A piece of a kept output.
    Piece(usize),
    Entry(Entry),
}

#[derive(Clone, Copy, Eq, PartialEq)]
enum Phase {
    /// Each output of a kept zone, up to what its zone assures it of.
    Assured,
    Story,
    Open,
}

/// What an output has been given so far.
#[derive(Clone, Copy, Default)]
struct Given {
    tokens: usize,
    lines: usize,
}

pub(super) struct Selection<'m> {
    pub material: &'m Material<'m>,
    pub digest: Digest<'m>,
    /// In the order taken, so the last is the first to give up; each with its cost.
    pub picks: Vec<(Pick, usize)>,
    /// The most that the digest's text may take.
    pub digest_budget: usize,
    is_covered: Vec<bool>,
    /// By item: the message of a kept call that uses it, if nothing kept introduces it before.
    needed_by: Vec<Option<usize>>,
    is_picked: Vec<bool>,
    is_opened: Vec<bool>,
    given: Vec<Given>,
    /// By topic: the names listed under it.
    names_listed: Vec<usize>,
    room: usize,
    digest_room: usize,
    grounding_worth: f32,
    worth: f32,
}

impl<'m> Selection<'m> {
    /// The best use of `room`, of which the digest may have `digest_budget`.
    pub fn new(material: &'m Material<'m>, fold: &Fold, room: usize, digest_budget: usize) -> Self {
        let digest = Digest::new(material, fold);
        let frame = DIGEST_FRAME_TOKENS.min(digest_budget / 4);
        let mut selection = Self {
            material,
            picks: Vec::new(),
            digest_budget,
            is_covered: vec![false; material.index.items.len()],
            needed_by: vec![None; material.index.items.len()],
            is_picked: vec![false; material.pieces.len()],
            is_opened: vec![false; digest.headings.len()],
            given: vec![Given::default(); material.sources.len()],
            names_listed: vec![0; digest.headings.len()],
            room: room.saturating_sub(frame),
            digest_room: digest_budget - frame,
            grounding_worth: if material.purpose == Purpose::Training { 2.0 } else { 0.15 },
            worth: 0.0,
            digest,
        };
        selection.cover_what_stays(fold);

        let kept = material.sources.iter().filter(|source| !fold.removes(source.at.message));
        let thinned = kept.filter_map(|source| Some((source, source.thinning.as_ref()?.assured)));
        let pieces = |least_assured: usize| {
            let sources = thinned.clone().filter(move |(_, assured)| *assured >= least_assured);
            sources.flat_map(|(source, _)| source.pieces.clone()).map(Pick::Piece)
        };
        let entries: Vec<Pick> =
            std::mem::take(&mut selection.digest.entries).into_iter().map(Pick::Entry).collect();
        selection.fill(Phase::Assured, pieces(1));
        let whole = selection.digest_room;
        for (share, wants_headings) in STORY_SHARES.into_iter().zip([true, false]) {
            let for_later = selection.digest_room.saturating_sub((whole as f32 * share) as usize);
            let is_wanted =
                |pick: &Pick| matches!(pick, Pick::Entry(Entry::Heading(_))) == wants_headings;
            selection.digest_room -= for_later;
            selection.fill(Phase::Story, entries.iter().copied().filter(is_wanted));
            selection.digest_room += for_later;
        }
        selection.fill(Phase::Open, pieces(0).chain(entries));
        selection
    }

    /// What all that is kept is worth, less the grounding that is lost.
    pub fn worth(&self) -> f32 {
        self.worth
    }

    fn cover_what_stays(&mut self, fold: &Fold) {
        let Material { sources, index, .. } = self.material;
        for message in sources.chunk_by(|left, right| left.at.message == right.at.message) {
            let at = message[0].at.message;
            let whole =
                message.iter().filter(|source| source.thinning.is_none() && !fold.removes(at));
            let calls = whole.clone().filter(|source| source.kind == Kind::Call);
            for &used in
                calls.flat_map(|call| call.pieces.clone()).flat_map(|piece| index.mentions(piece))
            {
                let (item, used) = (&index.items[used as usize], used as usize);
                if item.class == Class::Name
                    && item.first_message < at
                    && !self.is_covered[used]
                    && self.needed_by[used].is_none()
                {
                    self.needed_by[used] = Some(at);
                    self.worth -= self.grounding_worth;
                }
            }
            for source in whole {
                self.worth += 2.0 * TOKEN_WORTH * source.recency * source.tokens as f32;
                for piece in source.pieces.clone() {
                    self.worth += self.material.pieces[piece].worth
                        + STORY_WORTH * self.material.pieces[piece].story;
                    self.cover(index.mentions(piece), usize::MAX);
                }
            }
        }
    }

    fn fill(&mut self, phase: Phase, candidates: impl Iterator<Item = Pick>) {
        let mut queue = Queue::new(candidates.filter_map(|pick| {
            let gain = Some(self.gain(pick, phase)).filter(|&gain| gain > 0.0)?;
            Some((gain / self.guessed_cost(pick), pick))
        }));
        let mut has_entries = true;
        while let Some(pick) = queue.pop().filter(|_| self.room >= LEAST_PICK) {
            if self.digest_room < LEAST_PICK && std::mem::take(&mut has_entries) {
                queue.retain(|pick| matches!(pick, Pick::Piece(_)));
            }
            if !self.may_afford(pick, phase) {
                continue;
            }
            let gain = self.gain(pick, phase);
            let (own, heading) = if gain > 0.0 { self.cost(pick) } else { continue };
            // A heading is paid for by the first quote under it, but serves several.
            let rank = gain / (own as f32 + heading as f32 / 3.0).max(1.0);
            if rank < 0.9 * queue.best_rank() {
                queue.push(rank, pick);
            } else if self.affords(pick, phase, own, heading) {
                self.take(pick, own, heading);
                // The pieces beside it no longer cost a gap.
                for pick in self.neighbours(pick).into_iter().flatten().map(Pick::Piece) {
                    let gain = self.gain(pick, phase);
                    if gain > 0.0 {
                        queue.push(gain / self.cost(pick).0.max(1) as f32, pick);
                    }
                }
            }
        }
    }

    fn gain(&self, pick: Pick, phase: Phase) -> f32 {
        let Material { pieces, sources, index, .. } = self.material;
        let item;
        let (items, position, own, story): (&[u32], _, _, _) = match pick {
            Pick::Piece(piece) | Pick::Entry(Entry::Quote(piece)) if self.is_picked[piece] => {
                return 0.0;
            }
            Pick::Entry(Entry::Heading(topic)) if self.is_opened[topic] => return 0.0,
            Pick::Piece(piece) => (
                index.mentions(piece),
                sources[pieces[piece].source].at.message,
                pieces[piece].worth,
                0.0,
            ),
            Pick::Entry(Entry::Quote(piece)) => {
                (index.mentions(piece), 0, 0.0, pieces[piece].story)
            }
            Pick::Entry(Entry::Heading(topic)) => match &self.digest.headings[topic] {
                Some(heading) => (&heading.items, 0, 0.0, heading.story),
                None => return 0.0,
            },
            Pick::Entry(Entry::Name { item: name, .. }) => {
                item = [name as u32];
                (&item, 0, 0.0, 0.0)
            }
        };
        if phase == Phase::Story {
            return story;
        }
        let currency = match pick {
            Pick::Piece(piece) | Pick::Entry(Entry::Quote(piece)) => pieces[piece].currency,
            Pick::Entry(Entry::Name { source, .. }) if self.has_full_list(source) => 0.0,
            Pick::Entry(_) => 1.0,
        };
        let mut gain = own + STORY_WORTH * story;
        index.for_each_kept(items, |item| {
            gain += if self.is_covered[item] { 0.0 } else { currency * index.items[item].worth };
            gain += if self.needed_by[item].is_some_and(|call| position < call) {
                self.grounding_worth
            } else {
                0.0
            };
        });
        gain
    }

    fn has_full_list(&self, source: usize) -> bool {
        self.digest.topic_of(source).is_some_and(|topic| self.names_listed[topic] >= MOST_NAMES)
    }

    /// A cost that needs no counting and errs low, so that a candidate is looked at in time.
    fn guessed_cost(&self, pick: Pick) -> f32 {
        let Material { pieces, sources, index, .. } = self.material;
        let (bytes, extra) = match pick {
            Pick::Piece(piece) if sources[pieces[piece].source].kind == Kind::Opaque => {
                (0, self.material.tokens(piece))
            }
            Pick::Piece(piece) => (
                pieces[piece].text.trim_ascii_start().len(),
                self.gaps_added(piece).max(0) as usize * GAP_TOKENS,
            ),
            Pick::Entry(Entry::Quote(piece)) => (pieces[piece].text.trim_ascii_start().len(), 2),
            Pick::Entry(Entry::Heading(topic)) => {
                (self.digest.headings[topic].as_ref().map_or(0, |heading| heading.text.len()), 1)
            }
            Pick::Entry(Entry::Name { item, .. }) => (index.items[item].text.len(), 1),
        };
        bytes as f32 / 5.0 + extra as f32 + 0.5
    }

    /// What `pick` adds, and what the heading that it needs would.
    fn cost(&self, pick: Pick) -> (usize, usize) {
        match pick {
            Pick::Piece(piece) => {
                let gaps = self.gaps_added(piece) * GAP_TOKENS as isize;
                (self.material.tokens(piece).saturating_add_signed(gaps), 0)
            }
            Pick::Entry(entry @ Entry::Quote(piece)) => {
                let topic = self.digest.topic_of(self.material.pieces[piece].source);
                let heading = topic.filter(|&topic| !self.is_opened[topic]).map(Entry::Heading);
                (self.digest.tokens(entry), heading.map_or(0, |it| self.digest.tokens(it)))
            }
            Pick::Entry(entry) => (self.digest.tokens(entry), 0),
        }
    }

    /// Keeping a piece splits a gap in two, shortens one, or closes one.
    fn gaps_added(&self, piece: usize) -> isize {
        let is_gap =
            |neighbour: &Option<usize>| neighbour.is_some_and(|piece| !self.is_picked[piece]);
        self.neighbours(Pick::Piece(piece)).iter().filter(|neighbour| is_gap(neighbour)).count()
            as isize
            - 1
    }

    fn neighbours(&self, pick: Pick) -> [Option<usize>; 2] {
        let Pick::Piece(piece) = pick else { return [None; 2] };
        let own = &self.material.sources[self.material.pieces[piece].source].pieces;
        [piece.checked_sub(1), Some(piece + 1)]
            .map(|neighbour| neighbour.filter(|piece| own.contains(piece)))
    }

    /// Rules out, without counting, what cannot fit any more.
    fn may_afford(&self, pick: Pick, phase: Phase) -> bool {
        self.affords(pick, phase, (self.guessed_cost(pick) / 2.0) as usize, 0)
    }

    fn affords(&self, pick: Pick, phase: Phase, own: usize, heading: usize) -> bool {
        let Pick::Piece(piece) = pick else {
            return own + heading <= self.room.min(self.digest_room);
        };
        let source = self.material.pieces[piece].source;
        let Some(thinning) = &self.material.sources[source].thinning else { return false };
        let Given { tokens, lines } = self.given[source];
        own <= self.room
            && (phase != Phase::Assured || tokens + own <= thinning.assured)
            && thinning.blank_tokens + tokens + own <= thinning.limits.tokens
            && lines + self.lines_added(piece) < thinning.limits.lines
    }

    fn lines_added(&self, piece: usize) -> usize {
        (1 + self.gaps_added(piece)) as usize
    }

    fn take(&mut self, pick: Pick, own: usize, heading: usize) {
        let Material { pieces, sources, index, .. } = self.material;
        self.room = self.room.saturating_sub(own);
        if matches!(pick, Pick::Entry(_)) {
            self.digest_room = self.digest_room.saturating_sub(own);
        }
        match pick {
            Pick::Piece(piece) => {
                let (source, lines) = (pieces[piece].source, self.lines_added(piece));
                self.given[source].tokens += own;
                self.given[source].lines += lines;
                self.is_picked[piece] = true;
                self.worth += pieces[piece].worth + STORY_WORTH * pieces[piece].story;
                self.cover(index.mentions(piece), sources[source].at.message);
            }
            Pick::Entry(Entry::Quote(piece)) => {
                if let Some(topic) = self
                    .digest
                    .topic_of(pieces[piece].source)
                    .filter(|&topic| !self.is_opened[topic])
                {
                    self.take(Pick::Entry(Entry::Heading(topic)), heading, 0);
                }
                self.is_picked[piece] = true;
                self.worth += STORY_WORTH * pieces[piece].story + pieces[piece].worth;
                self.cover(index.mentions(piece), 0);
            }
            Pick::Entry(Entry::Heading(topic)) => {
                self.is_opened[topic] = true;
                let items = self.digest.headings[topic]
                    .as_mut()
                    .map(|heading| std::mem::take(&mut heading.items));
                self.cover(&items.unwrap_or_default(), 0);
            }
            Pick::Entry(Entry::Name { item, source }) => {
                self.digest.topic_of(source).into_iter().for_each(|at| self.names_listed[at] += 1);
                self.cover(&[item as u32], 0);
            }
        }
        self.picks.push((pick, own));
    }

    /// Notes that `items` are kept, in the message at `position`.
    fn cover(&mut self, items: &[u32], position: usize) {
        let index = &self.material.index;
        index.for_each_kept(items, |item| {
            if !std::mem::replace(&mut self.is_covered[item], true) {
                self.worth += index.items[item].worth;
            }
            if self.needed_by[item].take_if(|call| position < *call).is_some() {
                self.worth += self.grounding_worth;
            }
        });
    }
}
