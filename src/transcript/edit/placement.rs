//! Where blocks go. They are user text: joined to a user message beside the gap, else a message
//! of their own, or, where roles alternate strictly, joined to the last prompt before the gap.

use std::collections::BTreeMap;
use std::ops::Range;

use super::fold::{Seam, can_host};
use crate::text::calls;
use crate::transcript::block::{self, Body, Header};
use crate::transcript::{Fold, Message, Plan, Role, Rules, Transcript, TurnSet};

/// The texts that a plan adds, by the index of the message that each goes with.
#[derive(Default)]
pub(in crate::transcript) struct Placement {
    pub prepended: BTreeMap<usize, Vec<String>>,
    pub appended: BTreeMap<usize, Vec<String>>,
    /// New user messages, by the message that each stands before.
    pub inserted: BTreeMap<usize, Vec<String>>,
    /// Messages whose text has moved into an earlier one.
    pub joined: Vec<usize>,
    /// Earlier blocks that change, by index: their new text, or none if they go.
    pub rewritten: BTreeMap<usize, Option<String>>,
    /// The id of the block that now tells of the turns of a block that goes.
    pub successors: BTreeMap<usize, u32>,
    /// The id of each new block, after the first message that it stands for.
    new_blocks: Vec<(usize, u32)>,
    /// No message could take a block.
    pub has_no_room: bool,
}

impl Placement {
    pub fn of(transcript: &Transcript<'_>, plan: &Plan, fold: &Fold, rules: Rules) -> Self {
        let mut placer = Placer { transcript, fold, rules, placement: Self::default() };
        let mut new_blocks = placer.write_blocks(plan);
        let mut join_host = None;
        for (index, (gap, seam)) in fold.gaps.iter().enumerate() {
            let mut texts = placer.blocks_in(gap);
            texts.extend(new_blocks.remove(&index));
            match seam {
                Seam::Join => join_host = Some(placer.join(gap, texts, join_host, plan)),
                Seam::UserMessage => placer.separate(gap, texts),
                Seam::Nothing if texts.is_empty() => {}
                Seam::Nothing => placer.place(gap, texts),
            }
        }
        placer.placement
    }

    /// The id of the new block that stands for a folded `message`.
    pub fn block_of(&self, message: usize) -> Option<u32> {
        self.new_blocks.iter().rfind(|(first, _)| *first <= message).map(|&(_, id)| id)
    }

    /// Where text goes that belongs after `host`. A stray output in the user role would be read
    /// as a result again, with the block inside it, unless the block comes first.
    fn end_of(&mut self, host: &Message<'_>) -> &mut BTreeMap<usize, Vec<String>> {
        let opening = host.parts().first().filter(|_| !host.is_answer());
        let is_stray = opening.is_some_and(|part| calls::looks_like_result(part.text.opening()));
        if is_stray { &mut self.prepended } else { &mut self.appended }
    }

    /// Where text goes that belongs before `host`. Results must stay first in their message.
    fn opening_of(&mut self, host: &Message<'_>) -> &mut BTreeMap<usize, Vec<String>> {
        if host.is_answer() { &mut self.appended } else { &mut self.prepended }
    }
}

impl Fold {
    /// About where the new block will stand: every message after this one comes after it.
    pub fn place_of_block(&self, transcript: &Transcript<'_>, plan: &Plan, rules: Rules) -> usize {
        let home = self.gaps.get(home_of_block(transcript, plan, self));
        let start = home.map_or(0, |(gap, _)| gap.start);
        let hosts = |at: &usize| !self.removes(*at) && can_host(&transcript.messages()[*at], rules);
        (0..start).rev().find(|at| rules.is_strict() && hosts(at)).unwrap_or(start)
    }
}

/// The index of the gap that takes the new block. Before the latest prompt, it would leave a
/// request that it answers looking new. But where a pinned turn becomes the first, only the block
/// shows where the preamble ends.
fn home_of_block(transcript: &Transcript<'_>, plan: &Plan, fold: &Fold) -> usize {
    let bares_a_pin = |gap: &Range<usize>| {
        let next = transcript.turn_of(gap.end).filter(|turn| plan.pinned.contains(turn));
        let opens_with_prompt = |turn: usize| transcript.turns()[turn].response > gap.end;
        transcript.turn_of(gap.start) == Some(0) && next.is_some_and(opens_with_prompt)
    };
    let prompt_end = transcript.latest_prompt().end;
    fold.gaps.iter().position(|(gap, _)| gap.start >= prompt_end || bares_a_pin(gap)).unwrap_or(0)
}

struct Placer<'t, 'a> {
    transcript: &'t Transcript<'a>,
    fold: &'t Fold,
    rules: Rules,
    placement: Placement,
}

impl Placer<'_, '_> {
    /// Settles what becomes of earlier blocks, and gives the text of each new one by its gap.
    fn write_blocks(&mut self, plan: &Plan) -> BTreeMap<usize, String> {
        let earlier = &self.transcript.blocks;
        let everything: Vec<usize> = (0..earlier.len()).collect();
        if !plan.absorbs_blocks {
            for merge in &plan.merges {
                self.merge(&merge.blocks, &merge.body);
            }
        } else if self.fold.turns.is_empty() {
            self.merge(&everything, &plan.block);
        }
        if self.fold.turns.is_empty() {
            return BTreeMap::new();
        }
        let id = self.transcript.next_block_id();
        let messages = self.transcript.messages();
        let mut header = Header {
            id,
            turns: self.numbers(self.fold.turns.iter().copied()),
            tokens: self.fold.messages().map(|message| messages[message].tokens()).sum(),
        };
        if plan.absorbs_blocks {
            header = Header::merged(id, earlier.iter().map(|block| &block.header).chain([&header]));
            self.retire(&everything, id);
        }
        let home = home_of_block(self.transcript, plan, self.fold);
        self.placement.new_blocks.push((0, id));
        self.divide(plan, &header, home).unwrap_or_else(|| {
            BTreeMap::from([(home, self.rules.inert(header.render(&plan.block)))])
        })
    }

    /// The block with the header `whole` as two: one above the latest prompt, and one at `home`.
    fn divide(
        &mut self,
        plan: &Plan,
        whole: &Header,
        home: usize,
    ) -> Option<BTreeMap<usize, String>> {
        let (transcript, prompt) = (self.transcript, self.transcript.latest_prompt());
        let (bodies, turn) = plan.block.divided().filter(|_| plan.divides_block)?;
        let [earlier_turns, later_turns] = whole.turns.split_at(turn);
        let absorbed = transcript.blocks.iter().enumerate().filter(|_| plan.absorbs_blocks);
        let absorbed: Vec<_> =
            absorbed.filter(|(_, block)| block.header.turns.first() < turn).collect();
        // With no gap above the prompt, the first block takes the place of one that it absorbs.
        let has_gap_above = self.fold.gaps.first()?.0.end <= prompt.start;
        let replaced = absorbed.iter().find(|(_, block)| {
            block.at.message <= prompt.start && block.header.turns.last() < turn
        });
        if self.fold.gaps[home].0.start < prompt.end
            || earlier_turns.is_empty()
            || later_turns.is_empty()
            || (!has_gap_above && replaced.is_none())
        {
            return None;
        }
        let above = self.fold.messages().take_while(|&message| message < prompt.start);
        let sizes = above.map(|message| transcript.messages()[message].tokens());
        let tokens = sizes
            .chain(absorbed.iter().map(|(_, block)| block.header.tokens))
            .fold(0, usize::saturating_add);
        let first = Header { id: whole.id, turns: earlier_turns, tokens };
        let second = Header {
            id: whole.id.checked_add(1).filter(|&id| id < u32::MAX)?,
            turns: later_turns,
            tokens: whole.tokens.saturating_sub(tokens),
        };
        self.placement.new_blocks.push((prompt.start, second.id));
        for (&index, successor) in &mut self.placement.successors {
            if plan.absorbs_blocks && transcript.blocks[index].header.turns.first() >= turn {
                *successor = second.id;
            }
        }
        let mut texts = BTreeMap::from([(home, self.rules.inert(second.render(&bodies[1])))]);
        let text = self.rules.inert(first.render(&bodies[0]));
        if let Some(&(index, _)) = replaced.filter(|_| !has_gap_above) {
            self.placement.successors.remove(&index);
            self.placement.rewritten.insert(index, Some(text));
        } else {
            texts.insert(0, text);
        }
        Some(texts)
    }

    fn merge(&mut self, indices: &[usize], body: &Body) {
        let blocks = &self.transcript.blocks;
        let headers = indices.iter().filter_map(|&index| Some(&blocks.get(index)?.header));
        // The highest id goes on, so that a new block never gets an id that was used before.
        let Some(id) = headers.clone().map(|header| header.id).max() else { return };
        let text = self.rules.inert(Header::merged(id, headers).render(body));
        if let [first, others @ ..] = indices {
            self.placement.rewritten.insert(*first, Some(text));
            self.retire(others, id);
        }
    }

    fn retire(&mut self, indices: &[usize], successor: u32) {
        for &index in indices {
            self.placement.rewritten.insert(index, None);
            self.placement.successors.insert(index, successor);
        }
    }

    /// The earlier blocks whose host is in `gap`. They outlive it.
    fn blocks_in(&self, gap: &Range<usize>) -> Vec<String> {
        let blocks = self.transcript.blocks.iter().enumerate();
        blocks
            .filter(|(_, block)| gap.contains(&block.at.message))
            .filter_map(|(index, block)| match self.placement.rewritten.get(&index) {
                Some(text) => text.clone(),
                None => Some(block.text.clone()),
            })
            .collect()
    }

    /// Moves the message after `gap` into the one before it, or into the host of that one.
    fn join(
        &mut self,
        gap: &Range<usize>,
        mut texts: Vec<String>,
        last: Option<usize>,
        plan: &Plan,
    ) -> usize {
        let previous = gap.start.saturating_sub(1);
        let host = last.filter(|_| self.placement.joined.contains(&previous)).unwrap_or(previous);
        texts.extend(self.blocks_in(&(gap.end..gap.end + 1)));
        if texts.is_empty() {
            // Without it, a later run could not tell the two prompts apart.
            texts.push(self.gap_marker(gap));
        }
        let parts = self.transcript.parts(gap.end..gap.end + 1);
        texts.extend(parts.map(|(at, part)| match plan.pastes.get(&at) {
            Some(thinned) if part.ours.is_empty() => thinned.text.clone(),
            _ => part.own_text().into_owned(),
        }));
        texts.retain(|text| !text.is_empty());
        self.placement.appended.entry(host).or_default().extend(texts);
        self.placement.joined.push(gap.end);
        host
    }

    /// Puts a user message in `gap`, even if there is no block for it.
    fn separate(&mut self, gap: &Range<usize>, mut texts: Vec<String>) {
        if texts.is_empty() {
            texts.push(self.gap_marker(gap));
        }
        // Where every message goes, the new one takes the place of the last.
        let before = gap.end.min(self.transcript.messages().len() - 1);
        self.placement.inserted.entry(before).or_default().extend(texts);
    }

    fn gap_marker(&self, gap: &Range<usize>) -> String {
        let turns = self.transcript.turn_of(gap.start).unwrap_or(0)
            ..=self.transcript.turn_of(gap.end.saturating_sub(1)).unwrap_or(0);
        block::gap_marker(&self.numbers(turns), self.placement.block_of(gap.start).unwrap_or(0))
    }

    fn place(&mut self, gap: &Range<usize>, texts: Vec<String>) {
        let messages = self.transcript.messages();
        let stays = |index: &usize| {
            !self.fold.removes(*index)
                && !self.placement.joined.contains(index)
                && messages[*index].takes_a_side()
        };
        let mut earlier = (0..gap.start).rev().filter(stays);
        let mut later = (gap.end..messages.len()).filter(stays);
        let (before, after) = (earlier.clone().next(), later.clone().next());
        let hosts = |index: &usize| can_host(&messages[*index], self.rules);
        let role = |index: Option<usize>| index.and_then(|at| messages.get(at)).map(Message::role);
        let is_strict = self.rules.is_strict();
        let may_stand_alone = role(before) != Some(Role::User)
            && role(after) != Some(Role::User)
            && !(is_strict && role(before) == Some(Role::Tool));
        let first = (0..messages.len()).find(stays);

        let prompt_before = earlier.find(hosts);
        let (spot, index) =
            if let Some(host) = prompt_before.filter(|&at| is_strict || Some(at) == before) {
                (self.placement.end_of(&messages[host]), host)
            } else if let Some(host) = after.filter(hosts) {
                (self.placement.opening_of(&messages[host]), host)
            } else if may_stand_alone {
                (&mut self.placement.inserted, gap.end)
            } else if let Some(host) = prompt_before {
                (self.placement.end_of(&messages[host]), host)
            } else if let Some(first) = first.filter(|_| role(first) == Some(Role::Assistant)) {
                (&mut self.placement.inserted, first)
            } else if let Some(host) = later.find(hosts) {
                (self.placement.opening_of(&messages[host]), host)
            } else {
                self.placement.has_no_room = true;
                return;
            };
        spot.entry(index).or_default().extend(texts);
    }

    fn numbers(&self, turns: impl Iterator<Item = usize>) -> TurnSet {
        TurnSet::of(turns.filter_map(|turn| Some(self.transcript.turns().get(turn)?.number())))
    }
}
