//! Blanking the oldest tool outputs, and nothing else.

use super::block::{carry, prompts};
use super::work::steps_of;
use crate::chain::{Context, ContextCompactor, StageError};
use crate::text::shorten::cut::Limits;
use crate::transcript::{Fold, Plan};

/// Replaces tool outputs by a marker, oldest first, until the target is met. Calls and prose stay,
/// so it misses a target that they alone exceed.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct MaskingCompactor;

impl ContextCompactor for MaskingCompactor {
    fn compact(&self, context: &Context<'_>) -> Result<Plan, StageError> {
        let budget = &context.budget;
        let mut plan = context.plan();
        let fold = Fold::of(context.transcript(), &plan, budget.rules());
        if !fold.turns.is_empty() {
            let mut room = context.target().saturating_sub(budget.least());
            room -=
                carry::quote_prompts(context, &mut plan, &fold, &prompts::of_middle(context), room);
            room = room.min(carry::body_budget(context));
            room -= carry::open_with_focus(context, &mut plan, room);
            let state =
                carry::state_section(context, &steps_of(context.transcript()), &fold, room / 2);
            plan.block.sections.extend(state.map(|(section, _)| section));
        }

        // The middle is blanked. Then the kept zones are cut to their limits, and only then are
        // they blanked too, up to the floor.
        let outputs =
            budget.outputs().all().iter().filter(|output| !fold.removes(output.at.message));
        let (middle, kept): (Vec<_>, Vec<_>) =
            outputs.partition(|output| budget.zones().is_middle(output.turn));
        let blank = |output| {
            let cut = budget.outputs().saving_cut(output, Limits::NONE.capped(0));
            (output, cut.filter(|_| !output.is_guarded() && context.may_shorten(output.turn)))
        };
        let steps = (middle.iter().copied().map(blank))
            .chain(kept.iter().map(|&output| (output, budget.tightest_cut(output))))
            .chain(
                kept.iter().copied().filter(|output| output.turn < budget.zones().floor).map(blank),
            );

        let mut size = budget.size_of(&plan);
        let mut is_exact = true;
        for (output, cut) in steps {
            if size <= context.target() && !is_exact {
                (size, is_exact) = (budget.size_of(&plan), true);
            }
            if size <= context.target() {
                break;
            }
            let before = budget.outputs().size(output, plan.replaced.get(&output.at));
            let Some(cut) = cut.filter(|cut| budget.outputs().size(output, Some(cut)) < before)
            else {
                continue;
            };
            size = size.saturating_sub(before - budget.outputs().size(output, Some(&cut)));
            let is_first_edit = plan.replaced.is_empty();
            plan.replaced.insert(output.at, cut);
            // The first edit takes signed reasoning with it.
            (size, is_exact) =
                if is_first_edit { (budget.size_of(&plan), true) } else { (size, false) };
        }
        carry::trim_block(context, &mut plan);
        Ok(plan)
    }
}
