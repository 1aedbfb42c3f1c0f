//! From a selection to a plan: each output with its picked passages and a marker in each gap, and
//! the record in the block. The last picks are given up until the exact sizes fit.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::record;
use super::select::{Pick, Selection};
use super::sources::{Place, Source, Voice};
use super::thinning::closing_tags;
use crate::chain::Context;
use crate::stage::block::carry;
use crate::text::shorten::{cut, gaps};
use crate::transcript::block::{Header, Label, Section};
use crate::transcript::{Plan, Replacement, TurnSet};

pub(super) fn write(context: &Context<'_>, mut plan: Plan, mut selection: Selection<'_>) -> Plan {
    let material = selection.material;
    if !plan.folded.is_empty() || plan.absorbs_blocks {
        plan.block.ids.extend(selection.needed.to_list().map(str::to_owned));
    }
    let mut picked: BTreeMap<usize, BTreeSet<usize>> = BTreeMap::new();
    for &passage in selection.picks.iter().flat_map(|pick| &pick.passages) {
        if selection.place_of(passage) == Place::Thinned {
            picked.entry(material.passages[passage].source).or_default().insert(passage);
        }
    }
    let mut stale: BTreeSet<usize> = picked.keys().copied().collect();
    for round in 0.. {
        for source in std::mem::take(&mut stale) {
            let at = material.sources[source].at;
            match thinned(context, &selection, source, &picked[&source]) {
                Some(text) => plan.replaced.insert(at, text),
                None => plan.replaced.remove(&at),
            };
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
        while owed > 0
            && let Some(pick) = selection.picks.pop()
        {
            owed = owed.saturating_sub(pick.cost);
            for passage in pick.passages {
                let source = material.passages[passage].source;
                if picked.get_mut(&source).is_some_and(|own| own.remove(&passage)) {
                    stale.insert(source);
                }
            }
        }
    }
    carry::trim_block(context, &mut plan);
    plan
}

/// Gives up the record's last picks until a block whose size is limited is within that.
fn fit_to_limit(context: &Context<'_>, plan: &mut Plan, selection: &mut Selection<'_>) {
    let transcript = context.transcript();
    let Some(limit) = context.budget.block_limit().filter(|_| !plan.block.sections.is_empty())
    else {
        return;
    };
    let turns = TurnSet::of(plan.folded.iter().map(|&turn| transcript.turns()[turn].number()));
    let header = Header { id: transcript.next_block_id(), turns, tokens: transcript.tokens() };
    loop {
        let mut body = plan.block.clone();
        body.sections.retain(|section| !matches!(section.label, Label::Prompt(_)));
        let mut owed = transcript.counter().count(&header.render(&body)).saturating_sub(limit);
        let picks = selection.picks.len();
        while owed > 0 {
            let is_recorded = |pick: &Pick| selection.place_of(pick.passages[0]) == Place::Recorded;
            let Some(last) = selection.picks.iter().rposition(is_recorded) else { break };
            owed = owed.saturating_sub(selection.picks.remove(last).cost);
        }
        if selection.picks.len() == picks {
            let spare = plan.block.ids.len().saturating_sub(owed.div_ceil(2));
            return plan.block.ids.truncate(spare);
        }
        plan.block.sections = sections(selection);
    }
}

/// The text of the source at `index` with only its `picked` passages, unless that is all of it.
fn thinned(
    context: &Context<'_>,
    selection: &Selection<'_>,
    index: usize,
    picked: &BTreeSet<usize>,
) -> Option<Arc<Replacement>> {
    let (material, counter) = (selection.material, context.transcript().counter());
    let (source, thinning) = (&material.sources[index], selection.thinnings.of(index)?);
    let part = context.transcript().part(source.at)?;
    if picked.is_empty() {
        return Some(thinning.blank.clone());
    } else if source.voice == Voice::Opaque {
        return context.budget.exact_cut(context.budget.outputs().find(source.at)?);
    }

    // The harness's wrapping stays at both ends, so that its tags stay matched. Its reminders go.
    let turn = source.turns.0;
    let own_end = source.body.end + closing_tags(source).len();
    let passages = picked.iter().map(|&passage| material.passages[passage].range.clone());
    if let Some(data) = part.data(&source.text, turn) {
        let shortened = Replacement::of_data(data.keep_ranges(&Vec::from_iter(passages)));
        if shortened.size(part, counter) > thinning.limits.tokens {
            return context
                .budget
                .outputs()
                .cut(context.budget.outputs().find(source.at)?, thinning.limits);
        }
        return (shortened.text.len() < source.text.len()).then_some(shortened);
    }
    let kept = std::iter::once(0..source.body.start)
        .chain(passages)
        .chain(std::iter::once(source.body.end..own_end));
    let own = &source.text[..own_end];
    let mut text = gaps::keep_ranges(own, &gaps::without_small_gaps(own, kept, counter), turn);
    if own_end < source.text.len() {
        text.push_str(&gaps::keep_ranges(&source.text[own_end..], &[], turn));
    }
    if text == part.text()
        && thinning.limits.allow(&text, source.tokens)
        && !thinning.blank.drops_attachments
    {
        return None;
    }
    if thinning.blank.drops_attachments {
        text = format!("{} {}", text.trim_end(), gaps::attachment_marker(turn));
    }
    let mut tokens = counter.count(&text);
    let attached = if thinning.blank.drops_attachments { 0 } else { part.attachment_tokens() };
    let limits = thinning.limits.capped(thinning.limits.tokens.saturating_sub(attached));
    if !limits.allow(&text, tokens) {
        (text, tokens) = cut::head_and_tail(&text, tokens, limits, turn, counter);
    }
    if limits.allow(&text, tokens) && !text.trim().is_empty() {
        Some(Replacement::counted(text, tokens, thinning.blank.drops_attachments))
    } else {
        Some(thinning.blank.clone())
    }
}

/// The sections of the record: what `selection` has picked, and its state.
pub(super) fn sections(selection: &Selection<'_>) -> Vec<Section> {
    let Selection { material, places, .. } = selection;
    let mut picked: Vec<Vec<usize>> = vec![Vec::new(); places.len()];
    for &passage in selection.picks.iter().flat_map(|pick| &pick.passages) {
        picked[material.passages[passage].source].push(passage);
    }
    let is_reminded = |source: &Source<'_>| match (&selection.reminder, &source.prompt) {
        (Some(reminder), Some(prompt)) => reminder.at == prompt.at && reminder.turn == prompt.turn,
        _ => false,
    };
    let is_told = |&index: &usize| match places[index] {
        Place::Recorded => !picked[index].is_empty(),
        Place::Stays => is_reminded(&material.sources[index]),
        place => place == Place::Quoted,
    };
    let mut order: Vec<usize> = (0..places.len()).filter(is_told).collect();
    // The output of one of several calls goes under its own.
    let leader = |index: usize| {
        let source = &material.sources[index];
        source.call.filter(|_| source.voice.is_of_call()).map_or(index, |call| call.source)
    };
    order.sort_by_key(|&index| leader(index));

    let numbers = record::section_numbers(material, places);
    let mut sections: Vec<Section> = Vec::new();
    let (mut open, mut last_call) = (None, None);
    for index in order {
        let source = &material.sources[index];
        if let Some(prompt) = source.prompt.as_deref().filter(|_| places[index] != Place::Recorded)
        {
            let reminder = selection.reminder.as_ref().filter(|_| places[index] == Place::Stays);
            sections.push(reminder.unwrap_or(prompt).section());
            open = None;
            continue;
        }
        if open.replace(numbers[leader(index)]) != Some(numbers[leader(index)]) {
            let label = Label::Turns(source.turns.0, source.turns.1);
            sections.push(Section { label, text: String::new(), day: source.day });
            last_call = None;
        }
        let Some(Section { label: Label::Turns(_, last), text, .. }) = sections.last_mut() else {
            continue;
        };
        *last = source.turns.1.max(*last);
        // Edits of one file in a row stand under one line.
        if source.voice == Voice::Call
            && last_call.replace(&source.text) == Some(&source.text)
            && !source.text.starts_with('`')
        {
            continue;
        } else if source.voice.is_prose() {
            last_call = None;
        }
        picked[index].sort_unstable();
        if !text.is_empty() {
            text.push('\n');
        }
        text.push_str(&record::entry(material, index, &picked[index]));
    }
    sections.extend(selection.state.clone());
    sections
}
