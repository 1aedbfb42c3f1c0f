//! Merging the blocks of earlier compactions, with no model.

use rustc_hash::FxHashSet;

use super::merge_summaries::MergedSummary;
use super::{carry, prompts};
use crate::stage::extract;
use crate::text::ids;
use crate::text::shorten::cut;
use crate::tokens::TokenCounter;
use crate::transcript::block::{BlockCounter, Body, Header, Label, Section};
use crate::transcript::{Merge, PartId, Transcript};

/// What the label of the focus or of the ids costs, with its line end.
const LABEL_TOKENS: usize = 5;
const FOCUS_SEPARATOR: &str = "; ";

/// The block at `index` with nothing inside but the ids that it carries.
pub(crate) fn shrunk(transcript: &Transcript<'_>, index: usize) -> Merge {
    let ids = transcript.blocks.get(index).map(|block| block.body().ids).unwrap_or_default();
    Merge { blocks: vec![index], body: Body { ids, ..Body::default() } }
}

/// One block for `blocks`. Without its prompts it is within `budget`, and its inside is within
/// `room`. The focus and the ids come first, then the prompts and the newest state, and last
/// what tells of the turns.
pub(crate) fn merged(
    transcript: &Transcript<'_>,
    blocks: Vec<usize>,
    budget: usize,
    room: usize,
) -> Merge {
    let counter = transcript.counter();
    let earlier = blocks.iter().filter_map(|&index| transcript.blocks.get(index));
    let bodies: Vec<Body> = earlier.clone().map(|block| block.body()).collect();
    let headers = earlier.map(|block| &block.header);
    let header = Header::merged(headers.clone().map(|of| of.id).max().unwrap_or(1), headers);
    let size = |body: &Body| counter.count(&header.render(body));

    let mut body = Body::default();
    let recall_lines = bodies.iter().map(|body| &body.recall).chain([&transcript.recall_line]);
    body.recall.extend(recall_lines.rev().find(|line| !line.is_empty()).cloned());
    body.folder.extend(bodies.iter().map(|body| &*body.folder).rfind(|folder| !folder.is_empty()));
    let frame = size(&body);
    let limit = budget.min(frame.saturating_add(room));
    let focus_room = limit.saturating_sub(frame + LABEL_TOKENS);
    cut::head(&every_focus(&bodies), focus_room, counter).clone_into(&mut body.focus);
    body.ids = ids_within(&bodies, limit.saturating_sub(size(&body) + LABEL_TOKENS), counter);
    while size(&body) > limit && body.ids.pop().is_some() {}

    let carried = size(&body);
    let left = room.saturating_sub(carried.saturating_sub(frame));
    // Prompts come before the summaries, but leave them a little.
    let reserved = (left / 5).min(limit.saturating_sub(carried));
    let prompts = quoted_prompts(&bodies, left - reserved, counter);
    let quoted: usize = prompts.iter().map(|prompt| prompt.tokens).sum();
    let limit = limit.min(carried.saturating_add(left - quoted));

    let is_newest = |&index: &usize| {
        transcript.blocks[index].header.id.saturating_add(1) == transcript.next_block_id()
    };
    let sections = || bodies.iter().flat_map(|body| &body.sections);
    let turn_of_state = |section: &Section| match section.label {
        Label::State(turn) => Some(turn),
        _ => None,
    };
    // Unless the newest block is among these, it has a state that replaces theirs.
    let mut state = None;
    if blocks.iter().any(is_newest) {
        let states = sections().filter(|section| turn_of_state(section).is_some());
        state = states.max_by_key(|section| turn_of_state(section)).cloned();
    }
    let for_turns = limit
        .saturating_sub(size(&Body { sections: Vec::from_iter(state.clone()), ..body.clone() }));
    let summaries: usize = bodies.iter().map(|body| body.summary.len()).sum();
    let is_lines = |section: &&Section| matches!(section.label, Label::Turns(..));
    let lines: usize = sections().filter(is_lines).map(|section| section.text.len()).sum();
    let for_summary =
        (for_turns as f64 * summaries as f64 / (summaries + lines).max(1) as f64) as usize;

    let digest =
        MergedSummary::of(bodies.iter().map(|body| body.summary.as_str()), &body.focus, counter);
    body.summary = digest.within(for_summary);
    let for_lines = for_turns.saturating_sub(counter.count(&body.summary));
    body.sections = extract::condense(
        &bodies,
        for_lines,
        &body.focus,
        BlockCounter { folder: &body.folder, counter },
    );
    body.sections.extend(state);
    while let Some(excess @ 1..) = size(&body).checked_sub(limit)
        && carry::trim(&mut body, excess, counter)
    {}
    body.add_prompts(prompts.iter().map(prompts::Prompt::section));
    Merge { blocks, body }
}

/// Each focus once, the newest first.
fn every_focus(bodies: &[Body]) -> String {
    let mut seen = FxHashSet::default();
    let all = bodies.iter().rev().flat_map(|body| body.focus.split(FOCUS_SEPARATOR));
    let distinct: Vec<&str> =
        all.filter(|focus| !focus.is_empty() && seen.insert(*focus)).collect();
    distinct.join(FOCUS_SEPARATOR)
}

/// The ids of tasks and agents, which may take all of `room`, and then others up to a third of it.
fn ids_within(bodies: &[Body], room: usize, counter: &dyn TokenCounter) -> Vec<String> {
    let mut seen = FxHashSet::default();
    let all = bodies.iter().flat_map(|body| &body.ids).filter(|id| seen.insert(*id));
    let (work, others): (Vec<_>, Vec<_>) = all.enumerate().partition(|(_, id)| ids::names_work(id));
    // The oldest name the task itself, and the newest name what is still running.
    let from_both_ends = work.iter().zip(work.iter().rev()).flat_map(|(old, new)| [old, new]);
    let work = from_both_ends.take(work.len()).map(|id| (id, false));
    let mut spent = 0;
    let mut kept = Vec::new();
    for (&(place, id), is_minor) in work.chain(others.iter().rev().map(|id| (id, true))) {
        let tokens = counter.count(id) + 1;
        if spent + tokens <= if is_minor { room / 3 } else { room } {
            spent += tokens;
            kept.push((is_minor, place, id));
        }
    }
    kept.sort_unstable();
    kept.into_iter().map(|(.., id)| id.clone()).collect()
}

/// The prompts of `bodies` that `room` allows, oldest first.
fn quoted_prompts(
    bodies: &[Body],
    room: usize,
    counter: &dyn TokenCounter,
) -> Vec<prompts::Prompt> {
    let quoted = bodies.iter().flat_map(Body::prompts);
    let nowhere = PartId { message: 0, part: 0 };
    let mut all: Vec<_> = quoted
        .map(|(turn, quoted)| {
            prompts::Prompt::new(nowhere, turn, quoted.text.clone(), quoted.day, counter)
        })
        .collect();
    all.sort_by_key(|prompt| prompt.turn);
    prompts::choose(&Vec::from_iter(&all), room).into_iter().map(|at| all[at].clone()).collect()
}
