//! Filling the room greedily, by worth not yet covered per token. A candidate's gain only falls as
//! others are taken, so a lazy heap keeps this near linear.

use super::material::Material;
use super::passages::{Place, Voice};
use super::queue::Queue;
use super::thinning::Thinnings;
use super::worth::{Class, Setting};
use super::{essentials, record};
use crate::stage::block::prompts::Prompt;
use crate::text::shorten::gaps::LATER_MARKER_TOKENS as GAP_TOKENS;
use crate::transcript::Purpose;
use crate::transcript::block::Section;

/// Nothing worth picking costs less.
const LEAST_PICK: usize = 4;
/// A longer list of names beside one call explains nothing.
const MOST_NAMES: usize = 8;

/// The tokens that are left, and how many of them the record may take.
#[derive(Clone, Copy, Default)]
pub(super) struct Room {
    pub all: usize,
    pub record: usize,
}

/// What a passage has been given so far.
#[derive(Clone, Copy, Default)]
struct Given {
    tokens: usize,
    lines: usize,
    names: usize,
}

pub(super) struct Selection<'m> {
    pub material: &'m Material<'m>,
    pub thinnings: &'m Thinnings,
    /// By passage.
    pub places: Vec<Place>,
    /// Units in the order taken, so the last is the first to give up; each with its cost.
    pub picks: Vec<(usize, usize)>,
    pub reminder: Option<Prompt>,
    pub state: Option<Section>,
    /// The message that the record stands at, which decides what calls it can introduce a name to.
    pub record_at: usize,
    purpose: Purpose,
    is_covered: Vec<bool>,
    /// By item: the message of a kept call that uses it, if nothing kept introduces it before.
    needed_by: Vec<Option<usize>>,
    is_picked: Vec<bool>,
    given: Vec<Given>,
    /// By passage: the section of the record that it falls in. By section: whether it has a line.
    sections: Vec<usize>,
    has_label: Vec<bool>,
    room: Room,
}

impl<'m> Selection<'m> {
    /// A selection with nothing picked yet.
    pub fn new(
        material: &'m Material<'m>,
        thinnings: &'m Thinnings,
        places: Vec<Place>,
        purpose: Purpose,
    ) -> Self {
        Self {
            material,
            thinnings,
            places,
            picks: Vec::new(),
            reminder: None,
            state: None,
            record_at: 0,
            purpose,
            is_covered: vec![false; material.index.items.len()],
            needed_by: vec![None; material.index.items.len()],
            is_picked: vec![false; material.units.len()],
            given: vec![Given::default(); material.passages.len()],
            sections: Vec::new(),
            has_label: Vec::new(),
            room: Room::default(),
        }
    }

    /// Makes the best use of `room`. What stays must have been covered.
    pub fn fill(&mut self, room: Room) {
        let material = self.material;
        self.room = room;
        self.sections = record::section_numbers(material, &self.places);
        self.has_label = vec![false; self.sections.last().map_or(0, |last| last + 1)];
        let places = self.places.clone();
        let units_in = |place: Place| {
            let places = &places;
            (0..places.len())
                .filter(move |&it| places[it] == place)
                .flat_map(|it| material.units_of(it))
        };
        let thinnings = self.thinnings;
        let is_assured = |unit: &usize| {
            thinnings.of(material.units[*unit].passage).is_some_and(|it| it.assured > 0)
        };
        self.fill_with(units_in(Place::Thinned).filter(is_assured), true);

        // Names that no line introduces are listed in the end.
        self.spend(self.ungrounded_tokens().min(self.room.record / 2), true);
        let for_the_rest = self.room.record.min(self.room.all) / 3;
        for unit in essentials::of(material, &places) {
            let (own, opening) = self.cost(unit);
            if !self.is_picked[unit]
                && own + opening + for_the_rest <= self.room.record.min(self.room.all)
            {
                self.take(unit);
            }
        }
        let is_prompts_stand_in = |unit: usize| {
            self.purpose == Purpose::Training && material.passage_of(unit).voice == Voice::Harness
        };
        let names = material.names().filter(|&name| self.is_recorded(name));
        let recorded: Vec<usize> = units_in(Place::Recorded)
            .chain(names)
            .filter(|&it| material.units[it].is_quotable && !is_prompts_stand_in(it))
            .collect();
        self.fill_with(units_in(Place::Thinned).chain(recorded), false);
    }

    /// For training: the names that a kept call takes from earlier text which nothing kept has.
    pub fn ungrounded_names(&self) -> impl Iterator<Item = &'m str> {
        let items = self.material.index.items.iter().zip(&self.needed_by);
        let is_listed = self.purpose == Purpose::Training;
        let is_after_record = |call: &Option<usize>| call.is_some_and(|at| self.record_at < at);
        let needed = items.filter(move |(_, call)| is_listed && is_after_record(call));
        needed.map(|(item, _)| item.text)
    }

    /// What it costs to list the [ungrounded names](Self::ungrounded_names).
    pub fn ungrounded_tokens(&self) -> usize {
        self.ungrounded_names().map(|name| self.material.counter.count(name) + 1).sum()
    }

    /// Closes the record with `state`.
    pub fn tell(&mut self, state: Section) {
        let index = &self.material.index;
        let told = state.text.lines().map(|line| line.split_once(": ").map_or(line, |it| it.1));
        self.cover(&told.flat_map(|line| index.look_up(line)).collect::<Vec<_>>(), self.record_at);
        self.state = Some(state);
    }

    /// Notes what the passages that stay or are quoted have, and what their calls need.
    pub fn cover_what_stays(&mut self) {
        let Material { passages, index, .. } = self.material;
        let has_place = |places: &[Place], place| -> Vec<usize> {
            (0..places.len()).filter(|&passage| places[passage] == place).collect()
        };
        let staying = has_place(&self.places, Place::Stays);
        // The line that tells a call is ours, and is not there where the call stays.
        let own_units = |passage: usize| {
            self.material
                .units_of(passage)
                .skip(usize::from(passages[passage].voice == Voice::Call))
        };
        let own_units: Vec<_> = staying.iter().map(|&it| (&passages[it], own_units(it))).collect();
        for message in own_units.chunk_by(|left, right| left.0.at.message == right.0.at.message) {
            let at = message[0].0.at.message;
            let calls = message.iter().filter(|(passage, _)| passage.voice == Voice::Call);
            for &used in
                calls.flat_map(|(_, units)| units.clone()).flat_map(|it| index.mentions(it))
            {
                let (item, used) = (&index.items[used as usize], used as usize);
                if item.class == Class::Name && item.first_message < at && !self.is_covered[used] {
                    self.needed_by[used].get_or_insert(at);
                }
            }
            for unit in message.iter().flat_map(|(_, units)| units.clone()) {
                self.cover(index.mentions(unit), usize::MAX);
            }
        }
        for quoted in has_place(&self.places, Place::Quoted) {
            for unit in self.material.units_of(quoted) {
                self.cover(index.mentions(unit), self.record_at);
            }
        }
    }

    /// With `is_assured`, each output takes only what its zone assures it of.
    fn fill_with(&mut self, candidates: impl Iterator<Item = usize>, is_assured: bool) {
        let mut queue = Queue::new(candidates.filter_map(|unit| {
            let gain = Some(self.gain(unit)).filter(|&gain| gain > 0.0)?;
            Some((gain / self.guessed_cost(unit), unit))
        }));
        let mut has_recorded = true;
        while let Some(unit) = queue.pop().filter(|_| self.room.all >= LEAST_PICK) {
            if self.room.record < LEAST_PICK && std::mem::take(&mut has_recorded) {
                queue.retain(|unit| !self.is_recorded(unit));
            }
            // This rules out, without counting, what cannot fit any more.
            if !self.affords(unit, (self.guessed_cost(unit) / 2.0) as usize, is_assured) {
                continue;
            }
            let gain = self.gain(unit);
            let (own, opening) = if gain > 0.0 { self.cost(unit) } else { continue };
            // An opening is paid for by the first line under it, but serves several.
            let rank = gain / (own as f32 + opening as f32 / 2.0).max(1.0);
            if rank < 0.9 * queue.best_rank() {
                queue.push(rank, unit);
            } else if self.affords(unit, own + opening, is_assured) {
                self.take(unit);
                // The units beside it no longer cost a gap or an opening.
                for unit in self.neighbours(unit).into_iter().flatten() {
                    let gain = self.gain(unit);
                    if gain > 0.0
                        && (self.material.units[unit].is_quotable || !self.is_recorded(unit))
                    {
                        queue.push(gain / self.cost(unit).0.max(1) as f32, unit);
                    }
                }
            }
        }
    }

    fn is_recorded(&self, unit: usize) -> bool {
        self.places[self.material.units[unit].passage] == Place::Recorded
    }

    fn gain(&self, unit: usize) -> f32 {
        let Material { units, index, weights, .. } = self.material;
        if self.is_picked[unit] {
            return 0.0;
        }
        let (position, in_place) = match self.is_recorded(unit) {
            true => (self.record_at, 0.0),
            false => (self.material.passage_of(unit).at.message, units[unit].in_place),
        };
        let is_told = index.line_of(unit).is_some_and(|line| self.is_covered[line]);
        let mut gain = in_place + if is_told { 0.0 } else { units[unit].fact };
        let grounding = weights.setting(match self.purpose {
            Purpose::Training => Setting::GroundingForTraining,
            Purpose::Replay => Setting::Grounding,
        });
        index.for_each_kept(index.mentions(unit), |item| {
            gain += if self.is_covered[item] {
                0.0
            } else {
                units[unit].currency * index.items[item].worth
            };
            gain += if self.needed_by[item].is_some_and(|call| position < call) {
                grounding
            } else {
                0.0
            };
        });
        let passage = units[unit].passage;
        let is_excerpt = self.is_recorded(unit)
            && !self.material.passages[passage].voice.is_prose()
            && !self.material.names().contains(&unit);
        let lines = if is_excerpt { self.given[passage].lines } else { 0 };
        gain / (1.0 + lines as f32 / weights.setting(Setting::Crowding))
    }

    /// A cost that needs no counting and errs low, so that a candidate is looked at in time.
    fn guessed_cost(&self, unit: usize) -> f32 {
        let extra = match self.material.passage_of(unit).voice {
            Voice::Opaque => self.material.tokens(unit),
            _ if self.is_recorded(unit) => 1,
            _ => self.gaps_added(unit).max(0) as usize * GAP_TOKENS,
        };
        self.material.units[unit].text.trim_ascii_start().len() as f32 / 5.0 + extra as f32 + 0.5
    }

    /// What `unit` adds, and what the labels and the call's line that it needs would.
    fn cost(&self, unit: usize) -> (usize, usize) {
        let material = self.material;
        if !self.is_recorded(unit) {
            let gaps = self.gaps_added(unit) * GAP_TOKENS as isize;
            return (material.tokens(unit).saturating_add_signed(gaps), 0);
        }
        let passage = material.units[unit].passage;
        let label = if self.has_label[self.sections[passage]] { 0 } else { record::SECTION_TOKENS };
        let heading = material.heading_of(unit).filter(|&it| it != unit && !self.is_picked[it]);
        let opening = heading.map_or(0, |heading| record::tokens(material, heading, false));
        let Given { lines, names, .. } = self.given[passage];
        let is_open = if material.names().contains(&unit) { names > 0 } else { lines > 0 };
        (record::tokens(material, unit, is_open), label + opening)
    }

    /// Keeping a unit in place splits a gap in two, shortens one, or closes one.
    fn gaps_added(&self, unit: usize) -> isize {
        self.neighbours(unit).into_iter().flatten().filter(|&it| !self.is_picked[it]).count()
            as isize
            - 1
    }

    fn neighbours(&self, unit: usize) -> [Option<usize>; 2] {
        let own = self.material.units_of(self.material.units[unit].passage);
        [unit.checked_sub(1), Some(unit + 1)]
            .map(|neighbour| neighbour.filter(|it| own.contains(it) && own.contains(&unit)))
    }

    fn affords(&self, unit: usize, cost: usize, is_assured: bool) -> bool {
        if self.is_recorded(unit) {
            let listed = self.given[self.material.units[unit].passage].names;
            let is_heap = listed >= MOST_NAMES && self.material.names().contains(&unit);
            return !is_heap && cost <= self.room.all.min(self.room.record);
        }
        let passage = self.material.units[unit].passage;
        let Some(thinning) = self.thinnings.of(passage) else { return false };
        let Given { tokens, lines, .. } = self.given[passage];
        cost <= self.room.all
            && (!is_assured || tokens + cost <= thinning.assured)
            && thinning.blank_tokens + tokens + cost <= thinning.limits.tokens
            && lines + ((1 + self.gaps_added(unit)) as usize) < thinning.limits.lines
    }

    fn take(&mut self, unit: usize) {
        let material = self.material;
        let (passage, is_recorded) = (material.units[unit].passage, self.is_recorded(unit));
        let heading = material
            .heading_of(unit)
            .filter(|&it| is_recorded && it != unit && !self.is_picked[it]);
        heading.into_iter().for_each(|heading| self.take(heading));
        let (own, opening) = self.cost(unit);
        self.spend(own + opening, is_recorded);
        self.has_label[self.sections[passage]] |= is_recorded;
        self.given[passage].tokens += own;
        let is_name = material.names().contains(&unit);
        self.given[passage].names += usize::from(is_name);
        self.given[passage].lines +=
            if is_recorded { usize::from(!is_name) } else { (1 + self.gaps_added(unit)) as usize };
        self.is_picked[unit] = true;
        let position =
            if is_recorded { self.record_at } else { material.passages[passage].at.message };
        self.cover(material.index.mentions(unit), position);
        self.picks.push((unit, own + opening));
    }

    fn spend(&mut self, tokens: usize, is_in_record: bool) {
        self.room.all = self.room.all.saturating_sub(tokens);
        self.room.record = self.room.record.saturating_sub(if is_in_record { tokens } else { 0 });
    }

    /// Notes that `items` are kept, in the message at `position`.
    fn cover(&mut self, items: &[u32], position: usize) {
        self.material.index.for_each_kept(items, |item| {
            self.is_covered[item] = true;
            self.needed_by[item].take_if(|call| position < *call);
        });
    }
}
