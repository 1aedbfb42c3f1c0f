//! Merging the blocks of earlier compactions, with no model.

use crate::policy::Layout;
use crate::text::cut;
use crate::transcript::block::{Body, FRAME_TOKENS, PROMPT_LABEL_TOKENS};
use crate::transcript::{Merge, Transcript};

use super::summarizer::PREFACE;

/// Merges all earlier blocks, for a target that cannot be met beside them. They get half of the
/// room that there would be without them, so that the next compaction need not merge again.
pub(crate) fn merge_to_fit(layout: &mut Layout<'_>) {
    layout.groundwork.absorbs_blocks = true;
    let room = layout.target.saturating_sub(layout.least_plan().1 + FRAME_TOKENS) / 2;
    layout.groundwork.absorbs_blocks = false;
    let budget = layout.policy.config.summary_tokens().saturating_sub(FRAME_TOKENS);
    let blocks = (0..layout.transcript.blocks.len()).collect();
    layout.groundwork.merges = vec![merged(layout.transcript, blocks, budget, room)];
}

/// One block for `blocks`, within `room`, of which all but its prompts is within `budget`.
/// The focus and the ids come first, then the prompts, newest first, and last the summaries.
fn merged(transcript: &Transcript<'_>, blocks: Vec<usize>, budget: usize, room: usize) -> Merge {
    let counter = transcript.counter();
    let bodies: Vec<Body> =
        blocks.iter().filter_map(|&index| Some(transcript.blocks.get(index)?.body())).collect();
    let mut body = Body::default();
    let mut spent = 0;
    let mut affords = |text: &str, label: usize, limit: usize| {
        let tokens = counter.count(text) + label;
        let fits = spent + tokens <= limit;
        spent += if fits { tokens } else { 0 };
        fits.then_some(spent)
    };

    let mut carried = 0;
    if let Some(focus) = bodies.iter().map(|body| &body.focus).rfind(|focus| !focus.is_empty())
        && let Some(spent) = affords(focus, 4, budget.min(room))
    {
        (body.focus, carried) = (focus.clone(), spent);
    }
    for id in bodies.iter().flat_map(|body| &body.ids) {
        if !body.ids.contains(id)
            && let Some(spent) =
                affords(id, if body.ids.is_empty() { 5 } else { 1 }, budget.min(room))
        {
            body.ids.push(id.clone());
            carried = spent;
        }
    }
    let mut total = carried;
    for prompt in bodies.iter().flat_map(|body| &body.prompts).rev() {
        if let Some(spent) = affords(&prompt.1, PROMPT_LABEL_TOKENS, room) {
            body.prompts.push(prompt.clone());
            total = spent;
        }
    }
    body.prompts.reverse();

    let mut left = (budget - carried).min(room - total);
    for (index, earlier) in bodies.iter().enumerate() {
        let has_preface = body.summary.starts_with(PREFACE);
        let summary = earlier
            .summary
            .strip_prefix(PREFACE)
            .filter(|_| has_preface)
            .unwrap_or(&earlier.summary);
        let head = cut::head(summary, (left / (bodies.len() - index)).saturating_sub(1), counter)
            .trim_end();
        if !head.is_empty() {
            left = left.saturating_sub(counter.count(head) + 1);
            body.summary.extend([head, "\n"]);
        }
    }
    Merge { blocks, body }
}
