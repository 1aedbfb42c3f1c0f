//! What a block carries over mechanically, whoever writes its summary: the focus, the prompts of
//! the folded turns, their ids, and the working state.

use rustc_hash::FxHashSet;

use super::prompts::{self, Prompt};
use crate::chain::Context;
use crate::stage::work::{State, Step};
use crate::text::shorten::cut;
use crate::text::{ids, one_line};
use crate::tokens::TokenCounter;
use crate::transcript::block::{Body, FRAME_TOKENS, Label, Section};
use crate::transcript::{Fold, PartKind, Plan};

/// No summary is worth asking for with less.
pub(in crate::stage) const LEAST_SUMMARY: usize = 12;
/// What the labels of the focus and of the ids cost.
const LABEL_TOKENS: usize = 4;
const LONG_CALL: usize = 100;
/// An output with more ids than this is a listing of them.
const MOST_IDS: usize = 8;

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
    let removed: Vec<&Prompt> =
        middle.iter().filter(|prompt| fold.removes(prompt.at.message)).collect();
    let mut quoted: Vec<&Prompt> =
        prompts::choose(&removed, room).into_iter().map(|at| removed[at]).collect();
    let cost = |quoted: &[&Prompt]| quoted.iter().map(|prompt| prompt.tokens).sum::<usize>();
    let reminder = prompts::reminder(context.transcript(), fold, false);
    quoted.extend(reminder.as_ref().filter(|reminder| cost(&quoted) + reminder.tokens <= room));
    plan.block.add_prompts(quoted.iter().map(|prompt| prompt.section()));
    cost(&quoted)
}

/// The section for the state where `fold` ends and what it costs, within `room`.
pub(in crate::stage) fn state_section(
    context: &Context<'_>,
    steps: &[Step],
    fold: &Fold,
    room: usize,
) -> Option<(Section, usize)> {
    let state = State::after(context, steps, fold, &|_| Vec::new());
    let section = state.section(room, room, context.transcript().counter());
    section.filter(|(_, tokens)| *tokens <= room + room / 8)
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

/// Lists the ids of tasks and agents that the folded `turns` started and that `state` does not have,
/// within `room`. Returns what they cost.
pub(in crate::stage) fn carry_work_ids(
    context: &Context<'_>,
    plan: &mut Plan,
    steps: &[Step],
    turns: &[usize],
    state: &str,
    room: usize,
) -> usize {
    let transcript = context.transcript();
    let mut found = Vec::new();
    if plan.absorbs_blocks {
        found.extend(transcript.blocks.iter().flat_map(|block| block.body().ids));
        found.retain(|id| ids::names_work(id));
    }
    let results =
        turns.iter().flat_map(|&turn| transcript.parts(transcript.turns()[turn].messages()));
    for (_, result) in results {
        let Some(call) = result.call else { continue };
        let Ok(index) = steps.binary_search_by_key(&call, |step| step.at) else { continue };
        let step = &steps[index];
        for id in ids::of_work(&result.text(), step.may_start_work())
            .take(MOST_IDS)
            .filter(|id| !state.contains(id.value))
        {
            // An agent that has finished can be asked again, if one knows what it was for.
            let job = step.effect.brief.split_once('(').filter(|_| !step.effect.is_shell);
            let job = job
                .and_then(|(_, job)| job.split([',', ')']).next())
                .filter(|job| !job.contains(id.value));
            found.push(job.map_or(id.to_string(), |job| format!("{id} ({})", one_line(job, 60))));
        }
    }
    let mut seen = FxHashSet::default();
    found.retain(|id| seen.insert(id.split(" (").next().unwrap_or(id).to_owned()));
    list_ids(context, plan, found, room)
}

/// Lists the ids that the model itself used in the folded `turns`, which a summary in other words
/// may lose, within `room`. Returns what they cost.
pub(in crate::stage) fn carry_used_ids(
    context: &Context<'_>,
    plan: &mut Plan,
    turns: &[usize],
    room: usize,
) -> usize {
    let transcript = context.transcript();
    let parts =
        turns.iter().flat_map(|&turn| transcript.parts(transcript.turns()[turn].messages()));
    // A call that is long is code, whose ids are examples.
    let own = parts.filter(|(_, part)| {
        part.kind() == PartKind::Text
            || (part.kind() == PartKind::Call && part.tokens() <= LONG_CALL)
    });
    let mut seen = FxHashSet::default();
    let mut found = Vec::new();
    for (_, part) in own {
        let text = part.own_text();
        let is_new = |id: &ids::Id<'_>| {
            id.value.len() > 2
                && seen.insert(id.value.to_owned())
                && !plan.block.ids.iter().any(|known| known.contains(id.value))
        };
        found.extend(ids::find(&text).filter(is_new).map(|id| id.to_string()));
    }
    list_ids(context, plan, found, room)
}

fn list_ids(context: &Context<'_>, plan: &mut Plan, found: Vec<String>, room: usize) -> usize {
    let (transcript, listed) = (context.transcript(), plan.block.ids.len());
    let mut spent = LABEL_TOKENS;
    for id in found {
        let tokens = transcript.counter().count(&id) + 1;
        if spent + tokens > room {
            break;
        }
        spent += tokens;
        plan.block.ids.push(id);
    }
    if plan.block.ids.len() == listed { 0 } else { spent }
}

/// What `max_summary_tokens` leaves for the inside of a block.
pub(in crate::stage) fn body_budget(context: &Context<'_>) -> usize {
    let recall_line =
        context.transcript().counter().count(&context.budget.shared_edits().block.recall);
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
    let oldest =
        |has: fn(Label) -> bool| body.sections.iter().position(|section| has(section.label));
    let lines = oldest(|label| matches!(label, Label::Turns(..)));
    if lines.is_none() && !body.summary.is_empty() {
        shorten(&mut body.summary);
    } else if let Some(at) = lines.or(oldest(|label| matches!(label, Label::State(_)))) {
        let text = &mut body.sections[at].text;
        shorten(text);
        // The last entry may have lost its end, so it goes whole.
        let starts_entry = |&(at, _): &(usize, &str)| !text[at + 1..].starts_with(' ');
        text.truncate(text.rmatch_indices('\n').find(starts_entry).map_or(0, |(at, _)| at));
        body.sections.retain(|section| !section.text.is_empty());
    } else if !body.sections.is_empty() {
        body.sections.remove(0);
    } else {
        return body.ids.pop().is_some() || !std::mem::take(&mut body.focus).is_empty();
    }
    true
}
