//! Filling the room greedily, by worth not yet covered per token. A candidate's gain only falls as
//! others are taken, so a lazy heap keeps this near linear.

use std::collections::BinaryHeap;
use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashSet};

use super::grounding::NeededNames;
use super::material::{Material, distinctive_lines};
use super::record;
use super::sources::{Place, Voice, verdict_in};
use super::thinning::Thinnings;
use super::weights::Setting;
use super::worth;
use crate::stage::block::prompts::Prompt;
use crate::text::failure;
use crate::text::passages::Shape;
use crate::text::shorten::gaps::{self, LATER_MARKER_TOKENS as GAP_TOKENS};
use crate::tokens::TokenCounter;
use crate::transcript::block::Section;

/// Nothing worth picking costs less.
const LEAST_PICK: usize = 6;
/// Once the room is nearly full, the search ends after this many candidates that are too large.
const MOST_MISFITS: usize = 20;
/// An output may have this many gaps, or one for every so many tokens that it keeps.
const FREE_GAPS: usize = 3;
const TOKENS_A_GAP: usize = 64;
/// A record has no more passages of an output that can be had again, apart from its errors.
const FEW_PASSAGES: usize = 5;
/// A record takes no passage that has a smaller share of new lines.
const LEAST_NEW: f32 = 0.3;
/// Room that is left over is no reason to quote lines that are worth less.
const LEAST_GAIN: f32 = 0.01;
/// How many passages after a picked one may have become cheaper by it.
const DEPENDANTS_IN_REACH: usize = 10;

/// The tokens that are left, and how many of them the record may take.
#[derive(Clone, Copy, Default)]
pub(super) struct Room {
    pub all: usize,
    pub record: usize,
}

/// Passages that were taken as one, and what they cost.
pub(super) struct Pick {
    pub passages: Vec<usize>,
    pub cost: usize,
}

/// What a source has been given so far.
#[derive(Clone, Copy, Default)]
struct Given {
    tokens: usize,
    lines: usize,
    passages: usize,
    /// How many more gaps it has than the one of an output that is all cut.
    more_gaps: isize,
}

pub(super) struct Selection<'m> {
    pub material: &'m Material<'m>,
    pub thinnings: &'m Thinnings,
    /// By source.
    pub places: Vec<Place>,
    /// In the order taken, so the last is the first to give up.
    pub picks: Vec<Pick>,
    pub reminder: Option<Prompt>,
    pub state: Option<Section>,
    pub needed: NeededNames,
    covered_lines: FxHashSet<u64>,
    is_term_covered: Vec<bool>,
    is_picked: Vec<bool>,
    given: Vec<Given>,
    /// By source: the section of the record that it falls in. By section: whether it has a line.
    sections: Vec<usize>,
    has_label: Vec<bool>,
    room: Room,
}

impl<'m> Selection<'m> {
    /// A selection with nothing picked yet.
    pub fn new(material: &'m Material<'m>, thinnings: &'m Thinnings, places: Vec<Place>) -> Self {
        let sections = record::section_numbers(material, &places);
        let mut selection = Self {
            material,
            thinnings,
            places,
            picks: Vec::new(),
            reminder: None,
            state: None,
            needed: NeededNames::default(),
            covered_lines: FxHashSet::default(),
            is_term_covered: vec![false; material.terms.all.len()],
            is_picked: vec![false; material.passages.len()],
            given: vec![Given::default(); material.sources.len()],
            has_label: vec![false; sections.last().map_or(0, |last| last + 1)],
            sections,
            room: Room::default(),
        };
        for passage in 0..material.passages.len() {
            // A call that stays does not show the verdict that a record would tell it with.
            let has_verdict = !material.source_of(passage).verdict().is_empty();
            if matches!(selection.place_of(passage), Place::Stays | Place::Quoted) && !has_verdict {
                selection.cover(passage);
            }
        }
        selection
    }

    /// Makes the best use of `room`. Each set of `essentials` is taken whole, if at all.
    pub fn fill(&mut self, room: Room, essentials: Vec<Vec<usize>>) {
        let material = self.material;
        self.room = room;
        let has_reservation = |passage: &usize| {
            let thinning = self.thinnings.of(material.passages[*passage].source);
            self.place_of(*passage) == Place::Thinned
                && thinning.is_some_and(|thinning| thinning.reserved > 0)
        };
        self.fill_with((0..material.passages.len()).filter(has_reservation).collect(), true);

        let for_the_rest = self.room.record.min(self.room.all) / 3;
        for set in essentials {
            let mut bundle: Vec<usize> =
                set.into_iter().flat_map(|passage| self.bundle(passage)).collect();
            bundle.sort_unstable();
            bundle.dedup();
            let cost = self.cost(&bundle, true);
            if !bundle.is_empty() && cost + for_the_rest <= self.room.record.min(self.room.all) {
                self.take(bundle, cost);
            }
        }
        self.fill_with((0..material.passages.len()).collect(), false);
    }

    /// Closes the record with `state`.
    pub fn tell(&mut self, state: Section) {
        let told = state.text.lines().filter_map(|line| line.split_once(": "));
        for (_, line) in told {
            let line = line.split_once(" (turn ").map_or(line, |(line, _)| line);
            self.covered_lines.extend(
                distinctive_lines(gist_of_call(line)).map(|line| FxBuildHasher.hash_one(line)),
            );
        }
        self.state = Some(state);
    }

    pub fn place_of(&self, passage: usize) -> Place {
        self.places[self.material.passages[passage].source]
    }

    fn is_candidate(&self, passage: usize) -> bool {
        let source = self.material.source_of(passage);
        let may_be_kept = match self.place_of(passage) {
            Place::Thinned => true,
            Place::Recorded => {
                source.is_quotable && !source.is_out_of_reach && source.voice != Voice::Opaque
            }
            _ => false,
        };
        may_be_kept && !self.is_picked[passage] && self.material.passages[passage].stands_alone
    }

    /// With `only_reserved`, each output takes no more than the tokens that are reserved for it.
    fn fill_with(&mut self, candidates: Vec<usize>, only_reserved: bool) {
        // A rank's bits stand above the passage's index: positive floats sort as their bits do.
        let entry = |rank: f32, passage: usize| u64::from(rank.to_bits()) << 32 | passage as u64;
        let candidates = candidates.into_iter().filter(|&passage| self.is_candidate(passage));
        let mut heap: BinaryHeap<u64> =
            candidates.map(|passage| entry(self.optimistic_rank(passage), passage)).collect();
        // The last little of the room is not worth a search through all that is left.
        let spare = LEAST_PICK.max(self.room.all / 200);
        let mut misfits = 0;
        while self.room.all >= spare
            && misfits < MOST_MISFITS
            && let Some(best) = heap.pop()
        {
            let passage = best as u32 as usize;
            let is_recorded = self.place_of(passage) == Place::Recorded;
            let room =
                if is_recorded { self.room.all.min(self.room.record) } else { self.room.all };
            // These rule out, without counting, what cannot fit any more.
            if self.is_picked[passage] || self.material.guessed_tokens(passage) / 2 + spare > room {
                continue;
            }
            let bundle = self.bundle(passage);
            let guessed_cost = self.cost(&bundle, false);
            if guessed_cost * 3 / 4 > room {
                if room == self.room.all && room < 4 * spare {
                    misfits += 1;
                }
                continue;
            }
            // Looking for its lines among those that are there already is slow, so that comes last.
            let next_rank = heap.peek().map_or(0.0, |next| f32::from_bits((next >> 32) as u32));
            let price = guessed_cost as f32 + self.material.weights.setting(Setting::PickTokens);
            let mut rank = bundle.iter().map(|&passage| self.gain(passage)).sum::<f32>() / price;
            if rank > 0.0 && rank >= 0.9 * next_rank {
                let gains: Vec<f32> = bundle
                    .iter()
                    .map(|&passage| self.gain(passage) * self.new_share(passage))
                    .collect();
                // Lines that add nothing are not picked for the worth of the call that they come with.
                let is_idle =
                    gains[0] <= 0.0 && self.material.source_of(passage).voice.is_of_call();
                rank = if is_idle { 0.0 } else { gains.iter().sum::<f32>() / price };
            }
            if rank <= 0.0 {
                continue;
            } else if rank < 0.9 * next_rank {
                heap.push(entry(rank, passage));
                continue;
            }
            let cost = self.cost(&bundle, true);
            if cost <= room && self.is_within_limits(&bundle, only_reserved) {
                // The passages beside it no longer cost a gap, a label or a heading.
                let own = self.material.passages_of(self.material.passages[passage].source);
                let near = passage.saturating_sub(1).max(own.start)
                    ..own.end.min(passage + DEPENDANTS_IN_REACH);
                self.take(bundle, cost);
                for other in near.filter(|&other| self.is_candidate(other)) {
                    if other.abs_diff(passage) == 1 || self.material.passages[other].needs.is_some()
                    {
                        heap.push(entry(self.optimistic_rank(other), other));
                    }
                }
            }
        }
    }

    /// A rank that is quick to find and errs high, so that a candidate is looked at in time.
    fn optimistic_rank(&self, passage: usize) -> f32 {
        let material = self.material;
        let overhead = material.weights.setting(Setting::PickTokens);
        let density = |passage: usize| {
            self.worth(passage) / (material.guessed_tokens(passage) as f32 + overhead)
        };
        let needed = material.passages[passage]
            .needs
            .filter(|&needed| !material.passages[needed].stands_alone);
        density(passage).max(needed.map_or(0.0, density))
    }

    fn worth(&self, passage: usize) -> f32 {
        let is_in_place = self.place_of(passage) == Place::Thinned;
        let in_place = if is_in_place { worth::in_place(self.material, passage) } else { 0.0 };
        let grounding =
            self.material.weights.setting(Setting::Grounding) * self.needed.count_in(passage);
        let (terms, own) = (&self.material.terms, self.material.passages[passage].worth);
        // What is out of date or says nothing is no better for its names.
        let new_names =
            terms.in_passage(passage).filter(|&term| own > 0.0 && !self.is_term_covered[term]);
        let names =
            self.material.name_worth * new_names.map(|term| terms.all[term].reuse).sum::<f32>();
        own + in_place + names + grounding
    }

    /// `passage` with all that it needs and that is not there yet.
    fn bundle(&self, passage: usize) -> Vec<usize> {
        let is_missing = |passage: &usize| {
            !self.is_picked[*passage]
                && matches!(self.place_of(*passage), Place::Thinned | Place::Recorded)
        };
        let mut bundle = Vec::with_capacity(4);
        let mut next = Some(passage);
        while let Some(passage) =
            next.filter(|passage| !bundle.contains(passage) && is_missing(passage))
        {
            bundle.push(passage);
            next = self.material.passages[passage].needs;
        }
        let source = self.material.source_of(passage);
        if source.voice.is_of_call() && !bundle.is_empty() {
            bundle.extend(self.material.call_of(source).filter(is_missing));
        }
        bundle
    }

    /// The worth of `passage`, less for the words that are there already and for a crowded source.
    fn gain(&self, passage: usize) -> f32 {
        let Material { passages, terms, weights, .. } = self.material;
        let (mut rarity, mut told) = (1.0, 0.0);
        for term in terms.in_passage(passage) {
            rarity += terms.all[term].rarity;
            told += if self.is_term_covered[term] { terms.all[term].rarity } else { 0.0 };
        }
        let gain = self.worth(passage) * (1.0 - weights.setting(Setting::Overlap) * told / rarity);
        let source = self.material.source_of(passage);
        if self.place_of(passage) != Place::Recorded || source.voice.is_prose() {
            return gain;
        }
        let given = self.given[passages[passage].source].passages;
        let is_spare = match passages[passage].shape {
            Shape::Filler => given > 0,
            Shape::Failure => false,
            _ => given >= FEW_PASSAGES && source.can_be_had_again(),
        };
        if is_spare || (gain < LEAST_GAIN && (source.voice == Voice::Output || source.tries_out()))
        {
            0.0
        } else {
            gain / (1.0 + given as f32 / weights.setting(Setting::Crowding))
        }
    }

    /// The lines by which a repeat of `passage` is recognised.
    fn distinctive_lines(&self, passage: usize) -> impl Iterator<Item = &'m str> + use<'m> {
        let (source, text) = (self.material.source_of(passage), self.material.text(passage));
        distinctive_lines(match source.voice {
            _ if source.is_out_of_reach => "",
            Voice::Call => gist_of_call(text),
            _ => text,
        })
    }

    /// The share of `passage` that is in lines which are not there already.
    fn new_share(&self, passage: usize) -> f32 {
        let (mut bytes, mut new_bytes) = (1, 1);
        let source = self.material.source_of(passage);
        let is_recorded = self.place_of(passage) == Place::Recorded;
        // In a record, an output stands under the verdict of its call.
        let verdict = match self.material.call_of(source) {
            Some(call) if is_recorded && source.voice == Voice::Output => {
                self.material.source_of(call).verdict()
            }
            _ => "",
        };
        for line in self.distinctive_lines(passage) {
            bytes += line.len();
            let is_told = !verdict.is_empty()
                && (verdict.contains(line.trim_matches(['=', ' ', '-'])) || failure::sums_up(line));
            if !is_told && !self.covered_lines.contains(&FxBuildHasher.hash_one(line)) {
                new_bytes += line.len();
            }
        }
        let share = new_bytes as f32 / bytes as f32;
        if share < LEAST_NEW && is_recorded { 0.0 } else { share * share }
    }

    /// What `bundle` adds, with its labels and its gaps. Unless `is_exact`, nothing is counted.
    fn cost(&self, bundle: &[usize], is_exact: bool) -> usize {
        let mut cost = 0;
        let mut previous = None;
        for &passage in bundle {
            let source = self.material.passages[passage].source;
            let is_first =
                previous.replace(source) != Some(source) && self.given[source].passages == 0;
            cost +=
                if is_exact { self.tokens(passage) } else { self.material.guessed_tokens(passage) };
            if self.place_of(passage) == Place::Recorded {
                cost += 1;
                if is_first {
                    cost += record::label_tokens(&self.material.sources[source]);
                }
            } else if is_first {
                cost += self.thinnings.of(source).map_or(0, |thinning| thinning.wrapping_tokens);
            }
        }
        let Some(&first) = bundle.first() else { return 0 };
        let source = self.material.passages[first].source;
        if self.places[source] == Place::Recorded {
            return cost
                + if self.has_label[self.sections[source]] { 0 } else { record::SECTION_TOKENS };
        }
        // An output that is whole again has no marker at all.
        let is_whole =
            self.given[source].passages + bundle.len() == self.material.passages_of(source).len();
        let marker = match self.thinnings.of(source) {
            Some(thinning) if is_whole => thinning.blank_tokens.saturating_sub(GAP_TOKENS),
            _ => 0,
        };
        cost.saturating_add_signed(self.gaps_added(source, bundle) * GAP_TOKENS as isize)
            .saturating_sub(marker)
    }

    fn tokens(&self, passage: usize) -> usize {
        let (material, own) = (self.material, &self.material.passages[passage]);
        if self.place_of(passage) != Place::Recorded {
            return material.tokens(passage);
        }
        let count = || material.counter.count(&record::quoted(material, passage)) as u32;
        *own.quoted_tokens.get_or_init(count) as usize
    }

    /// Keeping a passage splits a gap in two, shortens one, or closes one.
    fn gaps_added(&self, source: usize, bundle: &[usize]) -> isize {
        let own = self.material.passages_of(source);
        let mut added = 0;
        for (nth, &passage) in
            bundle.iter().enumerate().filter(|(_, passage)| own.contains(passage))
        {
            let is_cut = |other: &usize| {
                own.contains(other) && !self.is_picked[*other] && !bundle[..nth].contains(other)
            };
            let neighbours = [passage.wrapping_sub(1), passage + 1];
            added += neighbours.into_iter().filter(is_cut).count() as isize - 1;
        }
        added
    }

    /// Whether the output that `bundle` is from would still have few gaps, and meet its limits.
    fn is_within_limits(&self, bundle: &[usize], only_reserved: bool) -> bool {
        let source = self.material.passages[bundle[0]].source;
        if self.material.sources[source].voice.is_prose() {
            return true;
        }
        let given = self.with(source, bundle);
        let gaps = (1 + given.more_gaps).max(0) as usize;
        let is_whole = given.passages == self.material.passages_of(source).len();
        let thinning = self.thinnings.of(source).filter(|_| self.places[source] == Place::Thinned);
        let is_allowed = thinning.is_none_or(|thinning| {
            let marks = if is_whole { 0 } else { thinning.blank_tokens + gaps * GAP_TOKENS };
            let tokens = given.tokens + thinning.wrapping_tokens;
            (!only_reserved || tokens + gaps.saturating_sub(1) * GAP_TOKENS <= thinning.reserved)
                && tokens + marks <= thinning.limits.tokens
                && given.lines + gaps + thinning.wrapping_lines <= thinning.limits.lines
        });
        let gaps = gaps + usize::from(thinning.is_some_and(|thinning| thinning.has_reminder));
        is_allowed && gaps <= FREE_GAPS.max(given.tokens * 9 / 10 / TOKENS_A_GAP)
    }

    /// What `source` will have been given once `bundle` is taken.
    fn with(&self, source: usize, bundle: &[usize]) -> Given {
        let mut given = self.given[source];
        given.more_gaps += self.gaps_added(source, bundle);
        for &passage in
            bundle.iter().filter(|&&passage| self.material.passages[passage].source == source)
        {
            given.tokens += self.tokens(passage);
            given.lines += gaps::line_count(self.material.text(passage));
            given.passages += 1;
        }
        given
    }

    fn take(&mut self, bundle: Vec<usize>, cost: usize) {
        let is_recorded = self.place_of(bundle[0]) == Place::Recorded;
        for &passage in &bundle {
            let source = self.material.passages[passage].source;
            self.given[source] = self.with(source, &[passage]);
            self.has_label[self.sections[source]] |= is_recorded;
            self.is_picked[passage] = true;
            self.cover(passage);
            self.needed.introduce(passage);
        }
        self.room.all = self.room.all.saturating_sub(cost);
        if is_recorded {
            self.room.record = self.room.record.saturating_sub(cost);
        }
        self.picks.push(Pick { passages: bundle, cost });
    }

    fn cover(&mut self, passage: usize) {
        let lines = self.distinctive_lines(passage);
        self.covered_lines.extend(lines.map(|line| FxBuildHasher.hash_one(line)));
        self.material.terms.in_passage(passage).for_each(|term| self.is_term_covered[term] = true);
    }
}

/// The part of the line `told` by which a repeat of its call is recognised: the cause of its failure,
/// or else all of it.
fn gist_of_call(told: &str) -> &str {
    let mut parts = verdict_in(told).rsplit('…').map(str::trim_ascii);
    let cause = parts.find(|part| failure::is_told_by(part) && !failure::sums_up(part));
    // The time that a test took differs from run to run.
    let timed =
        cause.filter(|cause| cause.ends_with("s)")).and_then(|cause| cause.rsplit_once('('));
    timed.map(|(start, _)| start).or(cause).unwrap_or(told)
}
