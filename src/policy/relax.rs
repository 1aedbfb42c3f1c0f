//! How defaults give way to a tight target: shorter outputs, then fewer turns, and then the last
//! resorts. What the user set never gives way.

use super::{Budget, instructions};
use crate::transcript::block::{FRAME_TOKENS, PROMPT_LABEL_TOKENS};
use crate::transcript::{Message, Part, Role};

/// The limits tried on outputs before turns are given up. The last still leaves a useful text.
const OUTPUT_CAPS: [usize; 4] = [2_000, 1_000, 500, USEFUL_OUTPUT];
const USEFUL_OUTPUT: usize = 250;
/// A record of calls and their results is worth its room up to this many times the model's prose.
const PROSE_SHARE: usize = 4;

impl Budget<'_> {
    /// Relaxes the zones until they leave room for a useful middle, or can give no more.
    /// Returns whether the target can then be met.
    pub fn settle(&mut self) -> bool {
        self.zones = self.configured.clone();
        let wanted = self.useful_middle();
        loop {
            let needed = self.middle_size(wanted);
            let is_last = !self.can_give_way();
            let has_room = |size: usize| size + needed <= self.target;
            let is_enough = self.transcript.tokens() <= self.target;
            if is_enough || is_last || has_room(self.kept_size().saturating_sub(FRAME_TOKENS)) {
                self.least = self.least_plan().1;
                if is_enough || is_last || self.least + needed <= self.target {
                    break;
                }
            }
            self.give_way();
        }
        // A turn that stays only to stand between two prompts must not take the record's room.
        let is_tight = self.least > self.target - self.target / 4;
        let prompts = self.transcript.messages().iter().filter(|message| message.is_prompt());
        let may_gain = self.least > self.target || prompts.count() > 1;
        if is_tight && may_gain && !self.groundwork.joins_prompts {
            self.groundwork.joins_prompts = true;
            let joined = self.least_plan().1;
            let spare = self.target.saturating_sub(self.least);
            if self.least > self.target || self.least.saturating_sub(joined) > spare {
                self.least = joined;
            } else {
                self.groundwork.joins_prompts = false;
            }
        }
        self.least <= self.target
    }

    /// The last resorts, each only as far as needed: outputs down to their markers, earlier
    /// blocks down to their turn numbers, later system messages, and the closing submission.
    pub fn squeeze(&mut self) {
        self.largest_cap_that_fits(USEFUL_OUTPUT, |budget, cap| {
            budget.zones.output_cap = Some(cap)
        });
        if self.least > self.target && !self.transcript.blocks.is_empty() {
            self.groundwork.absorbs_blocks = true;
            self.least = self.least_plan().1;
        }
        if self.least > self.target && !self.groundwork.outliving.is_empty() {
            self.groundwork.outliving = instructions::needed(self.transcript);
            self.least = self.least_plan().1;
        }
        let submissions = self.outputs.all().iter().filter(|it| it.is_submission || it.is_answer);
        if let Some(largest) =
            submissions.map(|output| output.tokens).max().filter(|_| self.least > self.target)
        {
            let most = largest.min(self.target);
            self.largest_cap_that_fits(most, |budget, cap| budget.zones.submission_cap = Some(cap));
        }
    }

    /// The config keys whose defaults gave way.
    pub fn relaxed(&self) -> Vec<String> {
        let cap = self.zones.output_cap.unwrap_or(usize::MAX);
        let is_capped = |output: &super::Output| !output.is_submission && output.tokens > cap;
        let keys = [
            ("tool_output_max_tokens", self.outputs.all().iter().any(is_capped)),
            ("keep_recent_turns", self.zones.recent > self.configured.recent),
            ("keep_first_turns", self.zones.first.end < self.configured.first.end),
        ];
        keys.iter().filter(|(_, gave_way)| *gave_way).map(|(key, _)| (*key).to_owned()).collect()
    }

    pub fn gave_up_turns(&self) -> bool {
        self.zones.first.end < self.configured.first.end
            || self.zones.recent > self.configured.recent
    }

    fn can_give_way(&self) -> bool {
        let zones = &self.zones;
        zones.output_cap != Some(USEFUL_OUTPUT)
            || (!zones.recent_is_exact && zones.recent < zones.floor)
            || (!zones.first_is_exact && !zones.first.is_empty())
    }

    /// Recent turns go before first ones, since a stage keeps the newest of the middle anyway.
    fn give_way(&mut self) {
        let zones = &mut self.zones;
        let tighter =
            OUTPUT_CAPS.into_iter().find(|&cap| cap < zones.output_cap.unwrap_or(usize::MAX));
        if tighter.is_some() {
            zones.output_cap = tighter;
        } else if !zones.recent_is_exact && zones.recent < zones.floor {
            zones.recent += 1;
        } else if !zones.first_is_exact && !zones.first.is_empty() {
            zones.first.end -= 1;
        }
    }

    /// Room for a full block with its prompts and, if it adapts, for a record of the middle, but from
    /// a third to most of what the tightest zones leave.
    fn useful_middle(&mut self) -> usize {
        while self.can_give_way() {
            self.give_way();
        }
        let room = self.target.saturating_sub(self.kept_size());
        self.zones = self.configured.clone();
        let turns = self.zones.middle().filter_map(|turn| self.transcript.turns().get(turn));
        let messages = turns.flat_map(|turn| &self.transcript.messages()[turn.messages()]);
        let responses = messages.clone().filter(|message| message.role() == Role::Assistant);
        let prose = responses.flat_map(Message::parts).map(Part::prose_tokens);
        let adapted = if self.block_limit().is_none() { prose.sum() } else { 0 };
        let prompts = messages.filter(|message| message.is_prompt());
        let prompts: usize = prompts.map(|prompt| prompt.tokens() + PROMPT_LABEL_TOKENS).sum();
        let block =
            self.policy.config.summary_tokens().saturating_add(prompts + adapted * PROSE_SHARE);
        block.clamp(room / 3, room - room / if self.block_limit().is_none() { 10 } else { 5 })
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

    /// An estimate of all but the middle, which leaves out moved edges.
    fn kept_size(&self) -> usize {
        let turns = self.transcript.turns();
        let outside =
            self.transcript.tokens() - turns.iter().map(|turn| turn.tokens()).sum::<usize>();
        let kept = (0..turns.len()).filter(|&turn| !self.zones.is_middle(turn));
        // Earlier blocks outlive the turns that they stand in.
        let is_in_middle = |message| {
            self.transcript.turn_of(message).is_some_and(|turn| self.zones.is_middle(turn))
        };
        let carried = self.transcript.blocks.iter().filter(|block| is_in_middle(block.at.message));
        let carried: usize =
            carried.map(|block| self.transcript.counter().count(&block.text)).sum();
        let merged_away =
            match self.groundwork.merges.is_empty() && self.groundwork.pastes.is_empty() {
                true => 0,
                false => self.transcript.tokens().saturating_sub(self.size_of(&self.groundwork)),
            };
        (outside + carried + kept.map(|turn| self.turn_size(turn)).sum::<usize>() + FRAME_TOKENS)
            .saturating_sub(merged_away)
    }

    /// Sets the largest cap up to `most` at which the target is met, or 0, and measures `least`.
    fn largest_cap_that_fits(&mut self, most: usize, set: fn(&mut Self, usize)) {
        let measure = |budget: &mut Self, cap: usize| {
            set(budget, cap);
            budget.least = budget.least_plan().1;
            budget.least <= budget.target
        };
        if !measure(self, 0) {
            return;
        }
        let mut fits = 0;
        let mut too_large = most + 1;
        // If only one output is over the cap, all of the room is its own.
        let mut cap = (self.target - self.least).min(most);
        // To within a few per cent: each try cuts and counts the outputs again.
        while too_large - fits > (too_large / 32).max(8) {
            if !measure(self, cap) {
                too_large = cap;
            } else if self.target - self.least <= cap / 16 {
                return;
            } else {
                fits = cap;
            }
            cap = fits + (too_large - fits) / 2;
        }
        measure(self, fits);
    }
}
