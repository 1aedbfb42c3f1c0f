//! From a selection to a plan: each output with its picked lines and a marker in each gap, and
//! the record in the block. The last picks are given up until the exact sizes fit.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use super::material::Material;
use super::passages::{Place, Voice};
use super::sections::sections;
use super::select::Selection;
use crate::chain::Context;
use crate::stage::block::carry;
use crate::stage::gist;
use crate::text::shorten::{cut, gaps};
use crate::transcript::block::{Header, Label};
use crate::transcript::{Plan, Replacement, TurnSet};

pub(super) fn write(context: &Context<'_>, mut plan: Plan, mut selection: Selection<'_>) -> Plan {
    let material = selection.material;
    let has_block = !plan.folded.is_empty() || plan.absorbs_blocks;
    plan.block.ids.extend(selection.ungrounded_names().filter(|_| has_block).map(str::to_owned));
    let mut picked: BTreeMap<usize, BTreeSet<usize>> = BTreeMap::new();
    for &(unit, _) in &selection.picks {
        let passage = material.units[unit].passage;
        if selection.places[passage] == Place::Thinned {
            picked.entry(passage).or_default().insert(unit);
        }
    }
    let mut stale: BTreeSet<usize> = picked.keys().copied().collect();
    for round in 0.. {
        for passage in std::mem::take(&mut stale) {
            let at = material.passages[passage].at;
            plan.replaced.remove(&at);
            let text = thinned(context, &selection, passage, &picked[&passage]);
            plan.replaced.extend(text.map(|text| (at, text)));
        }
        plan.block.sections = sections(&selection);
        fit_to_limit(context, &mut plan, &mut selection);
        let excess = context.budget.size_of(&plan).saturating_sub(context.target());
        if excess == 0 {
            return plan;
        } else if selection.picks.is_empty() {
            break;
        }
        // Costs are estimates, so each round gives up more than the last.
        let mut owed = excess.saturating_mul(1 << (round / 2).min(20));
        while let Some((unit, cost)) = selection.picks.pop_if(|_| owed > 0) {
            owed = owed.saturating_sub(cost);
            let passage = material.units[unit].passage;
            if picked.get_mut(&passage).is_some_and(|units| units.remove(&unit)) {
                stale.insert(passage);
            }
        }
    }
    carry::trim_block(context, &mut plan);
    plan
}

/// Gives up the record's last picks until a block whose size is limited is within that.
fn fit_to_limit(context: &Context<'_>, plan: &mut Plan, selection: &mut Selection<'_>) {
    let (transcript, material) = (context.transcript(), selection.material);
    let Some(limit) = context.budget.block_limit().filter(|_| !plan.block.sections.is_empty())
    else {
        return;
    };
    let number = |&turn: &usize| transcript.turns()[turn].number();
    let turns = TurnSet::of(plan.folded.iter().map(number));
    let header = Header { id: transcript.next_block_id(), turns, tokens: transcript.tokens() };
    loop {
        let mut body = plan.block.clone();
        body.sections.retain(|section| !matches!(section.label, Label::Prompt(_)));
        let mut owed = material.counter.count(&header.render(&body)).saturating_sub(limit);
        let picks = selection.picks.len();
        let is_recorded = |(unit, _): &(usize, usize)| {
            selection.places[material.units[*unit].passage] == Place::Recorded
        };
        while let Some(last) = selection.picks.iter().rposition(is_recorded).filter(|_| owed > 0) {
            owed = owed.saturating_sub(selection.picks.remove(last).1);
        }
        if selection.picks.len() == picks {
            let spare = plan.block.ids.len().saturating_sub(owed.div_ceil(2));
            return plan.block.ids.truncate(spare);
        }
        plan.block.sections = sections(selection);
    }
}

/// The text of a passage with only `picked` of its units, unless that is all of it.
fn thinned(
    context: &Context<'_>,
    selection: &Selection<'_>,
    passage: usize,
    picked: &BTreeSet<usize>,
) -> Option<Arc<Replacement>> {
    let material = selection.material;
    let (source, thinning) = (&material.passages[passage], selection.thinnings.of(passage)?);
    let part = context.transcript().part(source.at)?;
    let is_whole = picked.len() == material.units_of(passage).len();
    if picked.is_empty() {
        return Some(thinning.blank.clone());
    } else if source.voice == Voice::Opaque {
        let output = context.budget.outputs.find(source.at)?;
        return context.budget.exact_cut(output);
    }

    let turn = source.turns.0;
    let cut_to = |may_add| {
        gaps::keep_ranges(&source.text, &kept_ranges(material, passage, picked, may_add), turn)
    };
    let mut text = cut_to(true);
    if thinning.limits != cut::Limits::NONE
        && !thinning.limits.allow(&text, material.counter.count(&text))
    {
        text = cut_to(false);
    }
    if text.trim().is_empty() {
        return Some(thinning.blank.clone());
    } else if (is_whole || text.len() == source.text.len())
        && text == part.text()
        && thinning.limits.allow(&text, source.tokens)
        && !thinning.blank.drops_attachments
    {
        return None;
    }
    if thinning.blank.drops_attachments {
        text = format!("{} {}", text.trim_end(), gaps::attachment_marker(turn));
    }
    let mut tokens = material.counter.count(&text);
    let limits = thinning.limits.capped(thinning.limits.tokens.saturating_sub(
        if thinning.blank.drops_attachments { 0 } else { part.attachment_tokens() },
    ));
    if !limits.allow(&text, tokens) {
        (text, tokens) = cut::head_and_tail(&text, tokens, limits, turn, material.counter);
    }
    Some(match limits.allow(&text, tokens) {
        true => Replacement::counted(text, tokens, thinning.blank.drops_attachments),
        false => thinning.blank.clone(),
    })
}

/// The bytes of the `picked` units. With `may_add`, so are gaps too small to mark, and the
/// harness's wrapping at both ends if either is reached, so that its tags stay matched.
fn kept_ranges(
    material: &Material<'_>,
    passage: usize,
    picked: &BTreeSet<usize>,
    may_add: bool,
) -> Vec<Range<usize>> {
    let Range { start, end } = material.units_of(passage);
    let is_tag = |unit: &usize| {
        let line = material.units[*unit].text.trim();
        line.len() < 32 && !line.contains(' ') && gist::is_wrapping(line)
    };
    let head = start..start + (start..end).take(3).take_while(is_tag).count();
    let tail = end - (start..end).rev().take(3).take_while(is_tag).count()..end;
    let reaches_an_end = picked.first().is_some_and(|&first| first <= head.end)
        || picked.last().is_some_and(|&last| last + 1 >= tail.start);
    let mut picked = picked.clone();
    picked.extend(head.chain(tail).filter(|_| may_add && reaches_an_end));
    let ranges = picked.into_iter().map(|unit| material.range_of(unit));
    match may_add {
        true => {
            gaps::without_small_gaps(&material.passages[passage].text, ranges, material.counter)
        }
        false => ranges.collect(),
    }
}
