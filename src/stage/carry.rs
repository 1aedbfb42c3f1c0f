//! What a block carries over mechanically, whoever writes its summary: the focus, the prompts of
//! the folded turns, and their ids.

use rustc_hash::FxHashSet;

use super::summarizer::LEAST_SUMMARY;
use crate::chain::Context;
use crate::text::{cut, ids};
use crate::transcript::block::{FRAME_TOKENS, PROMPT_LABEL_TOKENS};
use crate::transcript::{Fold, PartKind, Plan};

/// What the labels of the focus and of the ids cost.
const LABEL_TOKENS: usize = 4;

/// A prompt that a fold would remove.
pub(super) struct Prompt {
    pub message: usize,
    pub text: String,
    /// What quoting it costs.
    pub tokens: usize,
}

/// The prompts of the middle that are in scope, oldest first.
pub(super) fn middle_prompts(context: &Context<'_>) -> Vec<Prompt> {
    let (transcript, zones) = (context.transcript(), &context.layout.zones);
    let turns = zones.middle().filter(|&turn| turn >= zones.in_scope);
    let messages = turns.flat_map(|turn| transcript.turns()[turn].messages());
    let prompts =
        messages.filter(|index| !transcript.latest_prompt().contains(index)).filter_map(|index| {
            let message = transcript.messages().get(index).filter(|message| message.is_prompt())?;
            let text = Some(message.prompt_text()).filter(|text| !text.is_empty())?;
            let tokens = match message.parts() {
                [only] if only.ours.is_empty() => only.tokens(),
                _ => transcript.counter().count(&text),
            };
            Some(Prompt { message: index, text, tokens: tokens + PROMPT_LABEL_TOKENS })
        });
    prompts.collect()
}

/// The part of a block's `room` that prompts may take. They come before the summary, but leave
/// it a little.
pub(super) fn room_for_prompts(context: &Context<'_>, room: usize) -> usize {
    room.saturating_sub(body_budget(context).min((room / 5).max(LEAST_SUMMARY)))
}

/// As many of `prompts` as `room` allows, chosen newest first and given oldest first.
/// A prompt that was typed twice is quoted once.
pub(super) fn newest_that_fit<'p>(
    prompts: impl DoubleEndedIterator<Item = &'p Prompt>,
    mut room: usize,
) -> Vec<&'p Prompt> {
    let mut seen = FxHashSet::default();
    let mut chosen = Vec::new();
    for prompt in prompts.rev() {
        if prompt.tokens <= room && seen.insert(prompt.text.as_str()) {
            room -= prompt.tokens;
            chosen.push(prompt);
        }
    }
    chosen.reverse();
    chosen
}

/// Quotes the prompts that `fold` removes, within `room`. Returns what they cost.
pub(super) fn quote_prompts(
    context: &Context<'_>,
    plan: &mut Plan,
    fold: &Fold,
    prompts: &[Prompt],
    room: usize,
) -> usize {
    let quoted =
        newest_that_fit(prompts.iter().filter(|prompt| fold.removes(prompt.message)), room);
    let numbered = |prompt: &&Prompt| {
        (context.transcript().turn_number_of(prompt.message), prompt.text.clone())
    };
    plan.block.prompts = quoted.iter().map(numbered).collect();
    quoted.iter().map(|prompt| prompt.tokens).sum()
}

/// Opens the block with the focus, within `room`. Returns what it costs.
pub(super) fn open_with_focus(context: &Context<'_>, plan: &mut Plan, room: usize) -> usize {
    let counter = context.transcript().counter();
    let focus =
        cut::head(context.focus().unwrap_or(""), room.saturating_sub(LABEL_TOKENS), counter);
    focus.clone_into(&mut plan.block.focus);
    if focus.is_empty() { 0 } else { counter.count(focus) + LABEL_TOKENS }
}

/// Lists the ids in the folded `turns`, within `room`: those of tasks and agents first, then,
/// if `with_used`, those that the model used itself. Returns what they cost.
pub(super) fn carry_ids(
    context: &Context<'_>,
    plan: &mut Plan,
    turns: &[usize],
    room: usize,
    with_used: bool,
) -> usize {
    let transcript = context.transcript();
    let mut seen = FxHashSet::default();
    let mut found = Vec::new();
    for (_, part) in
        turns.iter().flat_map(|&turn| transcript.parts(transcript.turns()[turn].messages()))
    {
        let is_output = part.kind() == PartKind::Result;
        for id in ids::find(&part.own_text()).filter(|id| id.is_work || (with_used && !is_output)) {
            if seen.insert(id.value.to_owned()) {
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
pub(super) fn body_budget(context: &Context<'_>) -> usize {
    let recall_line = context.transcript().counter().count(&context.layout.groundwork.block.recall);
    context.summary_tokens().saturating_sub(FRAME_TOKENS + recall_line)
}

/// Takes from the block, least valuable first, whatever an estimate let in over the target.
pub(super) fn trim_block(context: &Context<'_>, plan: &mut Plan) {
    let counter = context.transcript().counter();
    loop {
        let excess = context.layout.size_of(plan).saturating_sub(context.target());
        let block = &mut plan.block;
        if excess == 0 {
            return;
        } else if !block.summary.is_empty() {
            let room = counter.count(&block.summary).saturating_sub(excess);
            block.summary.truncate(cut::head(&block.summary, room, counter).len());
        } else if !block.prompts.is_empty() {
            block.prompts.remove(0);
        } else if block.ids.pop().is_none() && std::mem::take(&mut block.focus).is_empty() {
            return;
        }
    }
}
