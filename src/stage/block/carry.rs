//! What a block carries over mechanically, whoever writes its summary: the focus, the prompts of
//! the folded turns, their ids, and the working state.

use rustc_hash::FxHashSet;

use super::prompts::{self, Prompt};
use crate::chain::Context;
use crate::stage::work::{State, Step};
use crate::text::ids;
use crate::text::shorten::cut;
use crate::tokens::TokenCounter;
use crate::transcript::block::{Body, FRAME_TOKENS, Label, Section};
use crate::transcript::{Fold, PartKind, Plan};

/// No summary is worth asking for with less.
pub(in crate::stage) const LEAST_SUMMARY: usize = 12;
/// What the labels of the focus and of the ids cost.
const LABEL_TOKENS: usize = 4;
const LONG_CALL: usize = 100;

/// The part of a block's `room` that prompts may take. They come before the summary, but leave
/// it a little.
pub(in crate::stage) fn room_for_prompts(context: &Context<'_>, room: usize) -> usize {
    room.saturating_sub(body_budget(context).min((room / 5).max(LEAST_SUMMARY)))
}

/// Quotes those of `middle` that `fold` removes, within `room`. Returns what they cost.
pub(in crate::stage) fn quote_prompts(
    context: &Context<'_>,
    plan: &mut Plan,
    fold: &Fold,
    middle: &[Prompt],
    room: usize,
) -> usize {
    let removed: Vec<&Prompt> = middle.iter().filter(|it| fold.removes(it.at.message)).collect();
    let mut quoted: Vec<&Prompt> =
        prompts::choose(&removed, room).into_iter().map(|at| removed[at]).collect();
    let cost = |quoted: &[&Prompt]| quoted.iter().map(|prompt| prompt.tokens).sum::<usize>();
    let reminder = prompts::reminder(context.transcript(), fold, false);
    quoted.extend(reminder.as_ref().filter(|it| cost(&quoted) + it.tokens <= room));
    plan.block.add_prompts(quoted.iter().map(|prompt| prompt.numbered()));
    cost(&quoted)
}

/// The state where `fold` ends and what it costs, within `room`.
pub(in crate::stage) fn state_after(
    context: &Context<'_>,
    steps: &[Step],
    fold: &Fold,
    room: usize,
) -> Option<(Section, usize)> {
    let transcript = context.transcript();
    let state =
        State::after(transcript, steps, fold, context.budget.zones.in_scope, context.purpose());
    state.section(room, transcript.counter()).filter(|(_, tokens)| *tokens <= room + room / 8)
}

/// Opens the block with the focus, within `room`. Returns what it costs.
pub(in crate::stage) fn open_with_focus(
    context: &Context<'_>,
    plan: &mut Plan,
    room: usize,
) -> usize {
    let counter = context.transcript().counter();
    let focus =
        cut::head(context.focus().unwrap_or(""), room.saturating_sub(LABEL_TOKENS), counter);
    focus.clone_into(&mut plan.block.focus);
    if focus.is_empty() { 0 } else { counter.count(focus) + LABEL_TOKENS }
}

/// Lists the ids in the folded `turns`, within `room`: those of tasks and agents first, then,
/// if `with_used`, those that the model used itself. Returns what they cost.
pub(in crate::stage) fn carry_ids(
    context: &Context<'_>,
    plan: &mut Plan,
    turns: &[usize],
    room: usize,
    with_used: bool,
) -> usize {
    let transcript = context.transcript();
    let mut seen = FxHashSet::default();
    let absorbed = transcript.blocks.iter().filter(|_| plan.absorbs_blocks);
    let absorbed: Vec<String> = absorbed.flat_map(|block| block.body().ids).collect();
    seen.extend(absorbed.iter().filter_map(|id| id.rsplit(' ').next()).map(str::to_owned));
    let mut found: Vec<_> = absorbed.into_iter().map(|id| (!ids::names_work(&id), id)).collect();
    for (_, part) in
        turns.iter().flat_map(|&turn| transcript.parts(transcript.turns()[turn].messages()))
    {
        let is_output = part.kind() == PartKind::Result;
        // A call that is long is code, whose ids are examples.
        if part.kind() == PartKind::Call && !with_used && part.tokens() > LONG_CALL {
            continue;
        }
        for id in ids::find(&part.own_text()).filter(|id| id.is_work || (with_used && !is_output)) {
            // The state has the number of each item of a to-do list that is still open.
            let is_list_item = id.label.eq_ignore_ascii_case("task") && id.value.len() <= 2;
            if !is_list_item && seen.insert(id.value.to_owned()) {
                found.push((!id.is_work, id.to_string()));
            }
        }
    }
    found.sort_by_key(|(is_minor, _)| *is_minor);
    let mut spent = LABEL_TOKENS;
    for (_, id) in found {
        let tokens = transcript.counter().count(&id) + 1;
        if spent + tokens > room {
            break;
        }
        spent += tokens;
        plan.block.ids.push(id);
    }
    if plan.block.ids.is_empty() { 0 } else { spent }
}

/// What `max_summary_tokens` leaves for the inside of a block.
pub(in crate::stage) fn body_budget(context: &Context<'_>) -> usize {
    let recall_line = context.transcript().counter().count(&context.budget.groundwork.block.recall);
    context.summary_tokens().saturating_sub(FRAME_TOKENS + recall_line)
}

/// Takes from the block whatever an estimate let in over the target.
pub(in crate::stage) fn trim_block(context: &Context<'_>, plan: &mut Plan) {
    loop {
        let excess = context.budget.size_of(plan).saturating_sub(context.target());
        if excess == 0 || !trim(&mut plan.block, excess, context.transcript().counter()) {
            return;
        }
    }
}

/// Takes up to about `excess` tokens from the least valuable part of `body`, if it has any left.
pub(crate) fn trim(body: &mut Body, excess: usize, counter: &dyn TokenCounter) -> bool {
    let shorten = |text: &mut String| {
        let room = counter.count(text).saturating_sub(excess);
        text.truncate(cut::head(text, room, counter).len());
    };
    let oldest = |is_it: fn(Label) -> bool| body.sections.iter().position(|it| is_it(it.label));
    let lines = oldest(|label| matches!(label, Label::Turns(..)));
    if lines.is_none() && !body.summary.is_empty() {
        shorten(&mut body.summary);
    } else if let Some(at) = lines.or(oldest(|label| matches!(label, Label::State(_)))) {
        let text = &mut body.sections[at].text;
        shorten(text);
        text.truncate(text.rfind('\n').unwrap_or(0));
        body.sections.retain(|section| !section.text.is_empty());
    } else if !body.sections.is_empty() {
        body.sections.remove(0);
    } else {
        return body.ids.pop().is_some() || !std::mem::take(&mut body.focus).is_empty();
    }
    true
}
