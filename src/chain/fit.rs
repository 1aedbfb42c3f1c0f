//! Removing no more than the target needs, oldest first: how many turns to fold, and how many
//! outputs to cut. Both start from estimates and end with an exact recount.

use super::Context;
use crate::policy::Output;
use crate::transcript::block::FRAME_TOKENS;
use crate::transcript::{Fold, Plan};

/// Less room than this is not worth cutting an output again for.
const WORTH_GIVING_BACK: usize = 24;

impl Context<'_> {
    /// The plan that folds the fewest of `candidates` and cuts every other output to its
    /// tightest, leaving `block_size(n)` tokens for the text of a block of `n` of them.
    /// If none fits, it is the smallest.
    pub(crate) fn fold_fewest(
        &self,
        candidates: &[usize],
        block_size: impl Fn(usize) -> usize,
    ) -> Plan {
        let budget = &self.budget;
        let due = budget.due_turns().count().min(candidates.len());
        let block_size = |count: usize| if count == 0 { 0 } else { block_size(count) };

        let mut count = candidates.len();
        let mut kept = budget.least().saturating_sub(FRAME_TOKENS);
        for fewer in (due..candidates.len()).rev() {
            kept += budget.turn_size(candidates[fewer]);
            if kept > self.target() {
                break;
            }
            if kept + block_size(fewer) <= self.target() {
                count = fewer;
            }
        }

        for step in (0..).map(|tries: u32| 1_usize << (tries / 2).min(20)) {
            let mut plan = self.plan();
            plan.fold(candidates[..count].iter().copied());
            let plan = budget.tightened(plan);
            let size = budget.size_of(&plan);
            if size + block_size(count) <= self.target() {
                return plan;
            }
            if count == candidates.len() {
                if size > self.target()
                    && size > budget.least()
                    && candidates.len() == budget.zones().middle().count()
                {
                    break;
                }
                return plan;
            }
            count = (count + step).min(candidates.len());
        }
        budget.least_plan().0
    }

    /// `plan` with the cuts undone that the target does not need, the newest first.
    pub(crate) fn give_back(&self, plan: Plan) -> Plan {
        let mut room = self.target().saturating_sub(self.budget.size_of(&plan));
        // Undoing the first cut can bring signed reasoning back, which no estimate foresees.
        for _ in 0..3 {
            let Some(looser) = self.loosened(&plan, room) else { break };
            match self.budget.size_of(&looser).checked_sub(self.target()) {
                None | Some(0) => return looser,
                Some(excess) => {
                    room = room.saturating_sub(excess).max(room / 2).min(room.saturating_sub(1))
                }
            }
        }
        plan
    }

    fn loosened(&self, plan: &Plan, mut room: usize) -> Option<Plan> {
        let budget = &self.budget;
        let fold = Fold::of(budget.transcript(), plan, budget.rules());
        let is_cut = |output: &&Output| {
            plan.replaced.contains_key(&output.at) && !fold.removes(output.at.message)
        };
        let mut cut: Vec<&Output> = budget.outputs().all().iter().rev().filter(is_cut).collect();
        cut.sort_by_key(|output| {
            (!output.is_submission, !budget.zones().first.contains(&output.turn))
        });

        let mut looser = (room > 0 && !cut.is_empty()).then(|| plan.clone())?;
        for output in cut {
            let size = budget.outputs().size(output, plan.replaced.get(&output.at));
            let whole = budget.exact_cut(output);
            let cost = budget.outputs().size(output, whole.as_ref()).saturating_sub(size);
            if cost > room {
                let limits = budget.exact_limits(output).capped(size + room);
                let partial =
                    (room >= WORTH_GIVING_BACK).then(|| budget.outputs().cut(output, limits));
                let longer =
                    partial.flatten().filter(|cut| budget.outputs().size(output, Some(cut)) > size);
                looser.replaced.extend(longer.map(|cut| (output.at, cut)));
                break;
            }
            room -= cost;
            looser.replaced.remove(&output.at);
            looser.replaced.extend(whole.map(|cut| (output.at, cut)));
        }
        Some(looser)
    }
}
