//! How many turns to fold: the fewest that leave room for all that is worth keeping.

use super::material::Material;
use super::sources::Voice;
use super::thinning::Thinnings;
use super::weights::Setting;
use crate::chain::Context;
use crate::stage::block::carry;

/// About what a block costs before its first line: its frame, its preface and its state.
const BLOCK_TOKENS: usize = 160;
/// About what it costs to say what came of a prompt.
const OUTCOME_TOKENS: usize = 32;
/// A turn larger than this and than half of the room is folded before older ones.
const BULKY_TOKENS: usize = 2_000;

/// The tokens that one turn, or all earlier blocks, would like to have.
#[derive(Clone, Copy, Default)]
struct Claim {
    prompts: usize,
    /// For the sentences and lines that a record should have.
    record: usize,
    /// For those of them that are in outputs.
    outputs: usize,
}

/// The sets of turns to try folding. The first fits unless an estimate was wrong.
pub(super) fn worth_trying(
    context: &Context<'_>,
    material: &Material<'_>,
    thinnings: &Thinnings,
) -> Vec<Vec<usize>> {
    let Thinnings { skeletons, room, .. } = thinnings;
    let due = context.budget.due_turns().count();
    let mut order = context.middle();
    order[due..].sort_by_key(|&turn| skeletons[turn] <= (room / 2).max(BULKY_TOKENS));

    let (claims, earlier) = claims(context, material);
    let limit = context.budget.block_limit().map_or(usize::MAX, |_| carry::body_budget(context));
    let staying = |turn: usize| skeletons[turn] + claims[turn].outputs;
    let mut kept: usize = order.iter().map(|&turn| staying(turn)).sum();
    let mut block = if context.budget.reopens_blocks() { earlier } else { Claim::default() };
    let mut sizes = Vec::new();
    for count in 0..=order.len() {
        let frame = if count > 0 { BLOCK_TOKENS } else { 0 };
        sizes.push(kept + block.prompts + (block.record + frame).min(limit));
        if let Some(&turn) = order.get(count) {
            kept -= staying(turn);
            block.prompts += claims[turn].prompts;
            // However good its sentences, a fold must gain something.
            block.record += claims[turn].record.min(
                claims[turn].outputs + skeletons[turn].saturating_sub(claims[turn].prompts) / 2,
            );
        }
    }
    // Where earlier blocks give up their bytes, the new one needs a fold to stand in.
    let least = due.max(usize::from(context.budget.reopens_blocks())).min(order.len());
    // A turn is better than its record, so the newest stay while folding them gains little.
    let spared = (*room as f32 * material.weights.setting(Setting::KeptTurns)) as usize;
    let enough = (sizes[order.len()] + spared).max(*room);
    let count = (least..order.len()).find(|&count| sizes[count] <= enough).unwrap_or(order.len());
    let mut counts = vec![count, count.midpoint(order.len()), order.len()];
    counts.dedup();
    counts.into_iter().map(|count| order[..count].to_vec()).collect()
}

/// The claim of each turn, and that of the earlier blocks.
fn claims(context: &Context<'_>, material: &Material<'_>) -> (Vec<Claim>, Claim) {
    let transcript = context.transcript();
    let least_density = material.weights.setting(Setting::WorthAToken);
    let mut claims = vec![Claim::default(); transcript.turns().len()];
    let mut earlier = Claim::default();
    for (index, source) in material.sources.iter().enumerate() {
        let claim = match transcript.turn_of(source.at.message) {
            _ if source.is_earlier => &mut earlier,
            Some(turn) if turn >= context.budget.zones().in_scope => &mut claims[turn],
            _ => continue,
        };
        if let Some(prompt) = &source.prompt {
            claim.prompts += prompt.tokens + prompt.tokens / 4;
            claim.record += OUTCOME_TOKENS;
            continue;
        } else if !source.is_quotable {
            continue;
        }
        for passage in material.passages_of(index) {
            let tokens = material.guessed_tokens(passage) + 3;
            if source.is_earlier
                || material.passages[passage].worth >= least_density * tokens as f32
            {
                claim.record += tokens;
                claim.outputs += if source.voice == Voice::Output { tokens } else { 0 };
            }
        }
    }
    (claims, earlier)
}
