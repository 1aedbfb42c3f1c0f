//! What gives way to a tight target, in order. What the user set never does.

use super::budget::Budget;
use super::{Policy, Zones, instructions};
use crate::transcript::block::{FRAME_TOKENS, PROMPT_LABEL_TOKENS};
use crate::transcript::{Merge, Plan, Role, Rules, Transcript};

/// The limits tried on outputs before turns are given up. The last still leaves a useful text.
const OUTPUT_CAPS: [usize; 4] = [2_000, 1_000, 500, USEFUL_OUTPUT];
const USEFUL_OUTPUT: usize = 250;
/// A record of calls and their results is worth its room up to this many times the model's prose.
const PROSE_SHARE: usize = 4;

/// What a compaction is asked for.
pub(crate) struct Demand {
    pub target: usize,
    /// The whole middle is folded, whatever the size.
    pub is_forced: bool,
    /// The target stands for a limit that lies elsewhere, such as the provider's, so it stays.
    pub is_firm: bool,
    /// Those before any gives way.
    pub zones: Zones,
    /// The merges of earlier blocks that are due anyway.
    pub merges: Vec<Merge>,
    /// Makes one block of some earlier ones, within a size for its summary and one for all of it.
    pub merge_blocks: fn(&Transcript<'_>, Vec<usize>, usize, usize) -> Merge,
}

impl<'t> Budget<'t> {
    /// The budget for `demand`, once all has given way that must.
    pub fn settled(
        transcript: &'t Transcript<'t>,
        policy: &'t Policy,
        rules: Rules,
        demand: &Demand,
    ) -> Self {
        let Demand { target, is_forced, .. } = *demand;
        let mut budget =
            Self::new(transcript, policy, rules, demand.zones.clone(), target, is_forced);
        budget.shared_edits.merges.clone_from(&demand.merges);
        budget.make_room(demand);
        budget.drop_recall_line(demand);
        budget.raise_target(demand);
        budget
    }

    /// The size with the narrowest zones and no summary, before any last resort.
    pub(super) fn least_useful(
        transcript: &'t Transcript<'t>,
        policy: &'t Policy,
        rules: Rules,
        zones: Zones,
        target: usize,
    ) -> usize {
        let mut budget = Self::new(transcript, policy, rules, zones, target, false);
        while budget.can_narrow_zones() {
            budget.narrow_zones();
        }
        budget.shared_edits.absorbs_blocks = true;
        budget.least_plan().1
    }

    /// Each step does nothing unless the earlier ones have left too little room.
    fn make_room(&mut self, demand: &Demand) {
        self.relax_zones();
        self.thin_old_pastes_if_tight();
        self.merge_earlier_blocks(demand);
        if self.fits() || self.transcript.tokens() <= self.target {
            return;
        }
        let before_last_resorts = self.shared_edits.clone();
        self.take_last_resorts();
        if !self.fits() && self.thin_guarded_pastes() {
            // The pastes were the trouble, so what else gave way may now come back.
            let pastes = std::mem::take(&mut self.shared_edits.pastes);
            self.shared_edits = Plan { pastes, ..before_last_resorts };
            self.relax_zones();
            if !self.fits() {
                self.take_last_resorts();
            }
        }
    }

    fn take_last_resorts(&mut self) {
        self.cut_outputs_to_markers();
        self.absorb_earlier_blocks();
        self.drop_later_instructions();
        self.cut_submission();
    }

    /// Starts from the configured zones, and narrows them until they leave room for a useful middle.
    fn relax_zones(&mut self) {
        let wanted = self.useful_middle();
        self.zones = self.configured.clone();
        let is_small_enough = self.transcript.tokens() <= self.target;
        loop {
            let needed = self.middle_size(wanted);
            if is_small_enough || !self.can_narrow_zones() {
                self.measure_least();
                break;
            }
            // The estimate spares most steps an exact count.
            if self.kept_size().saturating_sub(FRAME_TOKENS) + needed <= self.target {
                self.measure_least();
                if self.least + needed <= self.target {
                    break;
                }
            }
            self.narrow_zones();
        }
        self.join_prompts();
    }

    fn can_narrow_zones(&self) -> bool {
        let zones = &self.zones;
        zones.output_cap != Some(USEFUL_OUTPUT)
            || (!zones.recent_is_exact && zones.recent < zones.floor)
            || (!zones.first_is_exact && !zones.first.is_empty())
    }

    /// Shorter outputs, then fewer recent turns, then fewer first ones. Recent turns go before
    /// first ones, since a stage keeps the newest of the middle anyway.
    fn narrow_zones(&mut self) {
        let zones = &mut self.zones;
        let current = zones.output_cap.unwrap_or(usize::MAX);
        if let Some(tighter) = OUTPUT_CAPS.into_iter().find(|&cap| cap < current) {
            zones.output_cap = Some(tighter);
        } else if !zones.recent_is_exact && zones.recent < zones.floor {
            zones.recent += 1;
        } else if !zones.first_is_exact && !zones.first.is_empty() {
            zones.first.end -= 1;
        }
    }

    /// Lets two prompts become one message, where the turn between them would take the block's room.
    fn join_prompts(&mut self) {
        let is_tight = self.least > self.target - self.target / 4;
        if !is_tight || self.shared_edits.joins_prompts {
            return;
        }
        let prompts = self.transcript.messages().iter().filter(|message| message.is_prompt());
        if self.fits() && prompts.count() < 2 {
            return;
        }
        self.shared_edits.joins_prompts = true;
        let joined = self.least_plan().1;
        if !self.fits() || self.least.saturating_sub(joined) > self.target - self.least {
            self.least = joined;
        } else {
            self.shared_edits.joins_prompts = false;
        }
    }

    fn thin_old_pastes_if_tight(&mut self) {
        let is_tight = !self.fits() || self.zones.output_cap.is_some() || self.is_forced;
        if is_tight && self.thin_old_pastes() {
            self.relax_zones();
        }
    }

    /// The merged block gets half of the room that there would be without any, so that the next
    /// compaction need not merge again.
    fn merge_earlier_blocks(&mut self, demand: &Demand) {
        let blocks = self.transcript.blocks.len();
        if blocks == 0 || (self.fits() && !self.is_crowded()) {
            return;
        }
        self.shared_edits.absorbs_blocks = true;
        let room = self.target.saturating_sub(self.least_plan().1 + FRAME_TOKENS) / 2;
        self.shared_edits.absorbs_blocks = false;
        let most = self.block_limit().unwrap_or(usize::MAX);
        let merge = (demand.merge_blocks)(self.transcript, (0..blocks).collect(), most, room);
        self.shared_edits.merges = vec![merge];
        self.reopens_blocks = true;
        self.relax_zones();
    }

    /// Whether earlier blocks take so much of the target that they must make room. Left alone, they
    /// would grow until old summaries were all that a transcript held.
    fn is_crowded(&self) -> bool {
        let blocks = &self.transcript.blocks;
        let counter = self.transcript.counter();
        let taken: usize = blocks.iter().map(|block| counter.count(&block.text)).sum();
        if self.block_limit().is_none() {
            return taken > self.target / 3 && self.size_of(&self.shared_edits) > self.target;
        }
        let gave_up_turns = self.gave_up_first_turns() || self.gave_up_recent_turns();
        blocks.len() > 1 && gave_up_turns && taken > self.target / 2
    }

    fn cut_outputs_to_markers(&mut self) {
        self.set_largest_cap(USEFUL_OUTPUT, |budget, cap| budget.zones.output_cap = Some(cap));
    }

    /// Leaves only their turn numbers, in the new block.
    fn absorb_earlier_blocks(&mut self) {
        if !self.fits() && !self.transcript.blocks.is_empty() {
            self.shared_edits.absorbs_blocks = true;
            self.measure_least();
        }
    }

    fn drop_later_instructions(&mut self) {
        if !self.fits() && !self.shared_edits.kept_instructions.is_empty() {
            self.shared_edits.kept_instructions = instructions::needed(self.transcript);
            self.measure_least();
        }
    }

    /// Also cuts what a person answered through a tool.
    fn cut_submission(&mut self) {
        let guarded = self.outputs.all().iter().filter(|output| output.is_guarded());
        let Some(largest) = guarded.map(|output| output.tokens).max() else { return };
        if !self.fits() {
            let most = largest.min(self.target);
            self.set_largest_cap(most, |budget, cap| budget.zones.submission_cap = Some(cap));
        }
    }

    /// The line on how to recall goes before a number of tokens is missed.
    fn drop_recall_line(&mut self, demand: &Demand) {
        if !self.fits() && !self.is_percentage() && !self.shared_edits.block.recall.is_empty() {
            self.shared_edits.block.recall.clear();
            self.make_room(demand);
        }
    }

    /// A percentage rises to the least that is possible. So does a target that we lowered, for the
    /// agent's count or a small window, as far as the one that was asked for.
    fn raise_target(&mut self, demand: &Demand) {
        let config = &self.policy.config;
        let tokens = self.transcript.tokens();
        let asked = config.target.map_or(config.window() / 2, |target| target.of(tokens));
        let may_rise = self.is_percentage() || (!demand.is_firm && self.least <= asked);
        if may_rise && !self.fits() {
            self.target = self.least.min(tokens);
            self.is_raised = true;
        }
    }

    /// The room that the middle should have: a full block with its prompts and, if its size adapts,
    /// a record of the turns. It is between a third and most of what the narrowest zones leave.
    fn useful_middle(&mut self) -> usize {
        self.zones = self.configured.clone();
        while self.can_narrow_zones() {
            self.narrow_zones();
        }
        let room = self.target.saturating_sub(self.kept_size());
        let adapts = self.block_limit().is_none();
        let mut wanted = self.policy.config.summary_tokens();
        for turn in self.configured.middle() {
            for message in &self.transcript.messages()[self.transcript.turns()[turn].messages()] {
                if message.is_prompt() {
                    wanted = wanted.saturating_add(message.tokens() + PROMPT_LABEL_TOKENS);
                } else if adapts && message.role() == Role::Assistant {
                    let prose: usize = message.parts().iter().map(|part| part.prose_tokens()).sum();
                    wanted = wanted.saturating_add(prose * PROSE_SHARE);
                }
            }
        }
        let for_kept_turns = if adapts { room / 10 } else { room / 5 };
        wanted.clamp(room / 3, room - for_kept_turns)
    }

    /// The size of the middle, counted only up to `most`.
    fn middle_size(&self, most: usize) -> usize {
        let mut size = 0;
        for turn in self.zones.middle().rev() {
            if size >= most {
                break;
            }
            size += self.turn_size(turn);
        }
        size.min(most)
    }

    /// An estimate of the size of all but the middle. It overlooks a turn that stays only to keep
    /// the order of roles.
    fn kept_size(&self) -> usize {
        let transcript = self.transcript;
        let mut size = transcript.tokens() + FRAME_TOKENS;
        for (index, turn) in transcript.turns().iter().enumerate() {
            size -= turn.tokens();
            if !self.zones.is_middle(index) {
                size += self.turn_size(index);
            }
        }
        // Earlier blocks stay when the turns that they stand in go.
        for block in &transcript.blocks {
            if transcript.turn_of(block.at.message).is_some_and(|turn| self.zones.is_middle(turn)) {
                size += transcript.counter().count(&block.text);
            }
        }
        if self.shared_edits.merges.is_empty() && self.shared_edits.pastes.is_empty() {
            return size;
        }
        size.saturating_sub(transcript.tokens().saturating_sub(self.size_of(&self.shared_edits)))
    }

    /// Sets the largest cap up to `most` at which the target is met, or else 0.
    fn set_largest_cap(&mut self, most: usize, set: fn(&mut Self, usize)) {
        let fits_with = |budget: &mut Self, cap: usize| {
            set(budget, cap);
            budget.measure_least();
            budget.fits()
        };
        if !fits_with(self, 0) {
            return;
        }
        let mut fits = 0;
        let mut too_large = most + 1;
        // If only one output is over the cap, all of the room is its own.
        let mut cap = (self.target - self.least).min(most);
        // To within a few per cent: each try cuts and counts the outputs again.
        while too_large - fits > (too_large / 32).max(8) {
            if !fits_with(self, cap) {
                too_large = cap;
            } else if self.target - self.least <= cap / 16 {
                return;
            } else {
                fits = cap;
            }
            cap = fits + (too_large - fits) / 2;
        }
        fits_with(self, fits);
    }
}
