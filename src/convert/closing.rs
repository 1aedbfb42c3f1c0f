//! The results of the response before a row, which close that row's block.

use crate::text::calls::split_at_call;
use crate::text::shorten::cut::{self, Limits};
use crate::transcript::{CallSyntax, Part, Transcript, Turn, block};

/// How much of a call is repeated above its result, to say what that answers.
const CALL_TOKENS: usize = 60;
/// What verbatim results must leave for the rest of the block.
const LEAST_REST: usize = 200;

/// The results of `turn` as lines of a block: verbatim if `room` allows, and else thinned to half
/// of it, since the row is there for its responses.
pub(super) fn results_of(transcript: &Transcript<'_>, turn: &Turn, room: usize) -> String {
    let counter = transcript.counter();
    let results: Vec<(String, &Part<'_>)> = transcript
        .parts(turn.messages())
        .filter_map(|(_, result)| {
            Some((caption(transcript, transcript.part(result.call?)?, CALL_TOKENS), result))
        })
        .collect();
    let written = |cap: usize| -> String {
        let write = |(caption, result): &(String, &Part<'_>)| {
            let (mut text, tokens) = (result.text(), result.tokens());
            if tokens > cap {
                let limits = Limits::NONE.capped(cap);
                text = cut::head_and_tail(&text, tokens, limits, turn.number(), counter).0.into();
            }
            block::output_section(turn.number(), caption, &text)
        };
        results.iter().map(write).collect()
    };
    let whole = written(usize::MAX);
    if counter.count(&whole) + LEAST_REST.min(room / 8) <= room {
        return whole;
    }
    let captions = counter.count(&written(0));
    let sizes = results.iter().map(|(_, result)| result.tokens()).collect();
    let thinned = written(fair_cap(sizes, (room / 2).saturating_sub(captions)));
    if counter.count(&thinned) <= room { thinned } else { String::new() }
}

/// The start of `call` on one line, within `tokens`.
pub(super) fn caption(transcript: &Transcript<'_>, call: &Part<'_>, tokens: usize) -> String {
    let (name, text) = (call.name.get(), call.text());
    let input = if call.syntax == CallSyntax::Prose { split_at_call(&text).1 } else { &text };
    let line = [&*name, input].into_iter().flat_map(str::split_whitespace);
    let line = line.collect::<Vec<_>>().join(" ");
    let head = cut::head(&line, tokens, transcript.counter());
    if head.len() < line.len() { format!("{head}…") } else { line }
}

/// The largest size to which the larger of `sizes` can be cut so that all fit in `room`.
fn fair_cap(mut sizes: Vec<usize>, mut room: usize) -> usize {
    sizes.sort_unstable();
    for (index, &size) in sizes.iter().enumerate() {
        let share = room / (sizes.len() - index);
        if size > share {
            return share;
        }
        room -= size;
    }
    usize::MAX
}
