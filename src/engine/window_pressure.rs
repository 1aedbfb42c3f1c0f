//! What only a transcript that is compacted again and again needs: relief from its earlier blocks
//! when no chain runs, and a report of what the edit cost and of what to do next.

use crate::chain::{ChainReport, Conclusion};
use crate::config::{CompactionConfig, Trigger};
use crate::policy::{Budget, CallOptions, Tier, arming, nudge, tier};
use crate::stage;
use crate::transcript::{Draft, Plan, Rules, Transcript, apply, block};

/// What the report names as the compactor when only a tier ran.
const MERGER: &str = "BlockMerger";

/// One transcript, and how full it makes the window.
pub(super) struct WindowPressure<'g> {
    pub config: &'g CompactionConfig,
    pub transcript: &'g Transcript<'g>,
    pub rules: Rules,
    pub call_options: CallOptions<'g>,
    pub used: usize,
}

impl WindowPressure<'_> {
    /// The tier that is due and the plan of its merges. The newest block shrinks only if it is
    /// all that can: no chain will run, and the others do not free enough.
    pub fn tier_plan(&self, chain_runs: bool) -> Option<(Tier, Plan)> {
        let (config, transcript) = (self.config, self.transcript);
        let due = tier::due(config, transcript, self.used, self.call_options)?;
        let plan_of = |merges| Plan { merges, ..Plan::empty() };
        if due.tier != Tier::Shrink {
            let merge = stage::merged(transcript, due.blocks, config.summary_tokens(), usize::MAX);
            return Some((due.tier, plan_of(vec![merge])));
        }
        let shrinking = |keeps_newest: bool| {
            let is_newest = |index: usize| {
                transcript.blocks[index].header.id.saturating_add(1) == transcript.next_block_id()
            };
            let blocks = due.blocks.iter().filter(|&&index| !(keeps_newest && is_newest(index)));
            plan_of(blocks.map(|&index| stage::shrunk(transcript, index)).collect())
        };
        let older = shrinking(true);
        let is_enough = chain_runs
            || apply(transcript, &older, self.rules)
                .is_ok_and(|draft| !Tier::Shrink.is_reached(config, self.used_after(&draft)));
        let plan = if is_enough { older } else { shrinking(false) };
        (!plan.merges.is_empty()).then_some((due.tier, plan))
    }

    /// The draft in which the tier that is due, if any, is all that happens.
    pub fn relieve(&self, report: &mut ChainReport) -> Draft {
        let relieved = self
            .tier_plan(false)
            .and_then(|(tier, plan)| Some((tier, apply(self.transcript, &plan, self.rules).ok()?)));
        let Some((tier, mut draft)) = relieved.filter(|(_, draft)| !draft.is_unchanged()) else {
            return Draft::unchanged(self.transcript);
        };
        report.conclude(Conclusion::Compacted { winner: None });
        report.tier = Some(tier);
        report.compactor = Some(MERGER.to_owned());
        report.tokens_after = draft.tokens;
        report.edits = std::mem::take(&mut draft.edits);
        report.warnings.append(&mut draft.warnings);
        draft
    }

    /// Adds to `report` how much of the cache `draft` keeps, and the nudge for what it leaves.
    pub fn assess(&self, draft: &Draft, report: &mut ChainReport) {
        let edited_blocks;
        let blocks = match draft.messages.keys().next() {
            None => {
                (report.stable_prefix_tokens, report.tier) = (draft.tokens, None);
                &self.transcript.blocks
            }
            Some(&first_edit) => {
                let mut edited = draft.to_messages(self.transcript);
                report.stable_prefix_tokens =
                    self.transcript.stable_prefix(&edited, first_edit).min(draft.tokens);
                edited_blocks = block::find_all(&mut edited);
                report.warnings.extend(stage::lost_prompts(self.transcript, draft, &edited_blocks));
                &edited_blocks
            }
        };
        if arming::may_fire(self.config, Trigger::Pressure, self.call_options) {
            report.nudge =
                nudge::of(self.config, blocks, self.used_after(draft), self.call_options);
            report.tier = report.tier.or(report.nudge.as_ref().map(|_| Tier::Nudge));
        }
    }

    fn used_after(&self, draft: &Draft) -> usize {
        let tokens = self.transcript.tokens();
        match self.transcript.meter().filter(|_| self.transcript.agent_tokens() == Some(self.used))
        {
            Some(meter) => meter.shows(draft.tokens),
            None => self.used.saturating_add(draft.tokens).saturating_sub(tokens),
        }
    }
}

/// Whether earlier blocks take so much of the target that they must make room. Left alone, they
/// would grow until old summaries were all that a transcript held.
pub(super) fn is_crowded(budget: &Budget<'_>) -> bool {
    let (blocks, counter) = (&budget.transcript.blocks, budget.transcript.counter());
    let taken: usize = blocks.iter().map(|block| counter.count(&block.text)).sum();
    match budget.block_limit() {
        None => taken > budget.target / 3 && budget.size_of(&budget.groundwork) > budget.target,
        Some(_) => blocks.len() > 1 && budget.gave_up_turns() && taken > budget.target / 2,
    }
}
