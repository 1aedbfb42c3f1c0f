//! Which prompts a draft loses, whichever stage made it.

use rustc_hash::FxHashSet;

use super::prompts;
use crate::stage::extract;
use crate::text::{media_marks, one_line, plural};
use crate::transcript::block::Label;
use crate::transcript::{Block, Draft, Transcript, TurnSet};

/// How many of their turns the warning names.
const MOST_NAMED: usize = 8;

/// A warning if `blocks`, which are those of the result, lack the words of a prompt that `draft`
/// removes, or of one that an earlier block quoted.
pub(crate) fn lost_prompts(
    transcript: &Transcript<'_>,
    draft: &Draft,
    blocks: &[Block],
) -> Option<String> {
    let flat = |text: &str| media_marks::spelled_out(one_line(text, usize::MAX));
    let bodies: Vec<_> = blocks.iter().map(Block::body).collect();
    let mut kept = FxHashSet::default();
    for section in bodies.iter().flat_map(|body| &body.sections) {
        match section.label {
            Label::Prompt(_) => drop(kept.insert(flat(&section.text))),
            _ => kept.extend(section.text.lines().filter_map(extract::users_words).map(flat)),
        }
    }
    let removed = draft.messages.keys().filter(|&&message| draft.removes(message));
    // The latest prompt only moves.
    let removed = removed.filter(|message| !transcript.latest_prompt().contains(message));
    let live = removed.flat_map(|&message| prompts::words_in(transcript, message..message + 1));
    let live = live.map(|(at, text)| (transcript.turn_number_of(at.message), text));
    let rewritten =
        transcript.blocks.iter().filter(|old| blocks.iter().all(|it| it.text != old.text));
    let quoted = rewritten.flat_map(|block| {
        let body = block.body();
        let quoted = body.prompts().filter(|(_, text)| !prompts::is_reminder(text));
        quoted.map(|(turn, text)| (turn, text.to_owned())).collect::<Vec<_>>()
    });
    let lost = quoted.chain(live).filter(|(_, text)| !kept.contains(&flat(text)));
    let lost: Vec<usize> = lost.map(|(turn, _)| turn).collect();
    let turns = TurnSet::of(lost.iter().copied().take(MOST_NAMED));
    let more = if lost.len() > MOST_NAMED { ", …" } else { "" };
    (!lost.is_empty()).then(|| {
        format!(
            "lost all or part of {} (turn {turns}{more}); raise the target, or pin what must stay",
            plural(lost.len(), "prompt")
        )
    })
}
