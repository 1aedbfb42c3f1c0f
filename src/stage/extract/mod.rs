//! The `extract` stage: spends the budget where later turns are most likely to look.
//!
//! A [`Material`] is the transcript cut into pieces, with what each piece mentions and what that is
//! worth. For a few positions of the fold, a [`Selection`] keeps the newest turns as skeletons and
//! fills the room greedily, with lines of their outputs and with lines of the block's digest.
//! The best selection is written out, and trimmed until the recount fits.

mod digest;
mod index;
mod material;
mod queue;
mod select;
mod signals;
mod steps;
mod thin;

use material::Material;
use select::Selection;

use super::carry::{self, Prompt};
use crate::chain::{Context, ContextCompactor, StageError};
use crate::transcript::{Fold, PartId, Plan};

/// Nothing is folded while calls and prose take no more than this share of the room.
const COMFORTABLE_SHARE: f64 = 0.6;
/// The shares of the room beside the block that are tried for the skeletons of kept turns.
const SKELETON_SHARES: [f64; 5] = [1.0, 0.8, 0.55, 0.3, 0.0];

/// Thins tool outputs to their most useful lines, and folds what still does not fit into a digest
/// of the files, commands and names that later turns may need. It uses no model, and every line
/// that it keeps is from the transcript.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct ExtractiveCompactor;

impl ContextCompactor for ExtractiveCompactor {
    fn compact(&self, context: &Context<'_>) -> Result<Plan, StageError> {
        let layout = &context.layout;
        let Some(room) = context.target().checked_sub(layout.least) else {
            return Ok(layout.least_plan().0);
        };
        let texts = material::decode(context);
        let material = Material::new(context, &texts, room);
        let prompts = carry::middle_prompts(context);

        let mut best: Option<(Plan, Selection<'_>)> = None;
        for folded in Positions::new(context, &material, &prompts).worth_trying() {
            let Some(tried) = select(context, &material, &prompts, &folded) else { continue };
            match &best {
                // More folding helps up to a point, and not again after it.
                Some((_, better)) if better.worth() >= tried.1.worth() => break,
                _ => best = Some(tried),
            }
        }
        Ok(best.map_or_else(
            || layout.least_plan().0,
            |(plan, selection)| thin::write(context, plan, selection),
        ))
    }
}

/// The skeleton plan that folds `folded`, and the best use of the room that it leaves.
fn select<'m>(
    context: &Context<'_>,
    material: &'m Material<'m>,
    prompts: &[Prompt],
    folded: &[usize],
) -> Option<(Plan, Selection<'m>)> {
    let layout = &context.layout;
    let mut plan = layout.groundwork.clone();
    plan.fold(folded.iter().copied());
    let fold = Fold::of(layout.transcript, &plan, layout.rules);
    let kept = material.sources.iter().filter(|source| !fold.removes(source.at.message));
    let mut assured = 0;
    for (source, shape) in kept.filter_map(|source| Some((source, source.thinning.as_ref()?))) {
        plan.replaced.insert(source.at, shape.blank.clone());
        assured += shape.assured;
    }
    // A turn that was out of reach can still stay, to keep the roles in order.
    let stays = |at: PartId| !fold.removes(at.message) && material.source_at(at).is_none();
    for output in layout.outputs.all().iter().filter(|output| stays(output.at)) {
        plan.replaced.extend(layout.tightest_cut(output).map(|cut| (output.at, cut)));
    }
    let mut room = context.target().checked_sub(layout.size_of(&plan))?;
    let mut for_digest = 0;
    if !fold.turns.is_empty() {
        let spare = room.saturating_sub(assured);
        let quoted = carry::quote_prompts(
            context,
            &mut plan,
            &fold,
            prompts,
            carry::room_for_prompts(context, spare),
        );
        let tokens = fold.turns.iter().map(|&turn| layout.transcript.turns()[turn].tokens()).sum();
        for_digest = digest_size(context, tokens).min(spare - quoted);
        let focus = carry::open_with_focus(context, &mut plan, for_digest);
        for_digest = for_digest.saturating_sub(focus);
        room = room.saturating_sub(quoted + focus);
    }
    Some((plan, Selection::new(material, &fold, room, for_digest)))
}

/// The most that the digest of turns with `tokens` may take.
fn digest_size(context: &Context<'_>, tokens: usize) -> usize {
    carry::body_budget(context).min(tokens / 3 + 60 + context.focus().map_or(0, str::len))
}

/// The middle in the order of folding, and what each length of fold leaves.
struct Positions {
    order: Vec<usize>,
    due: usize,
    room: usize,
    /// By the number of turns folded: the skeletons that stay, the quoted prompts, and the digest.
    costs: Vec<[usize; 3]>,
}

impl Positions {
    fn new(context: &Context<'_>, material: &Material<'_>, prompts: &[Prompt]) -> Self {
        let (transcript, room) = (context.transcript(), material.room);
        let due = context.layout.due_turns().count();
        let mut order = context.middle();
        // A turn that is too large to keep goes first, so that it does not take all older ones along.
        order[due..].sort_by_key(|&turn| {
            material.skeletons[turn] <= room / 2 || material.skeletons[turn] < 2_000
        });

        let mut prompt_costs = vec![0; transcript.turns().len()];
        for prompt in carry::newest_that_fit(prompts.iter(), carry::room_for_prompts(context, room))
        {
            prompt_costs[transcript.turn_of(prompt.message).unwrap_or(0)] += prompt.tokens;
        }
        let mut costs = vec![[order.iter().map(|&turn| material.skeletons[turn]).sum(), 0, 0]];
        let mut folded = 0;
        for &turn in &order {
            let [skeletons, quoted, _] = costs[costs.len() - 1];
            folded += transcript.turns()[turn].tokens();
            costs.push([
                skeletons - material.skeletons[turn],
                quoted + prompt_costs[turn],
                digest_size(context, folded),
            ]);
        }
        Self { order, due, room, costs }
    }

    /// The sets of turns to try folding, from the smallest.
    fn worth_trying(&self) -> impl Iterator<Item = Vec<usize>> {
        let fewest = |share: f64, digest_share: usize| {
            let fits = |&count: &usize| {
                let [skeletons, quoted, digest] = self.costs[count];
                let room = self.room.checked_sub(quoted + digest / digest_share);
                room.is_some_and(|room| skeletons as f64 <= room as f64 * share)
            };
            (self.due..self.order.len()).find(fits).unwrap_or(self.order.len())
        };
        let mut counts = vec![self.due];
        if fewest(COMFORTABLE_SHARE, 1) > self.due {
            counts = std::iter::once(fewest(1.0, 2))
                .chain(SKELETON_SHARES.map(|share| fewest(share, 1)))
                .collect();
            counts.dedup();
        }
        counts.into_iter().map(|count| self.order[..count].to_vec())
    }
}
