//! Which prompts a draft loses, whichever stage made it.

use std::cell::LazyCell;

use rustc_hash::FxHashSet;

use super::prompts;
use crate::stage::extract;
use crate::text::{media_marks, plural};
use crate::transcript::block::Label;
use crate::transcript::{Block, Change, Draft, Message, PartKind, Transcript, TurnSet};

/// How the warning starts, by which a report is known to have it.
pub(crate) const LOST_PROMPTS: &str = "lost all or part of";
/// How many of their turns the warning names.
const MOST_NAMED: usize = 8;

/// A warning if `blocks`, which are those of the result, lack the words of a prompt that `draft`
/// removes or of one that an earlier block quoted, or if a prompt that stays has lost any text.
pub(crate) fn lost_prompts(
    transcript: &Transcript<'_>,
    draft: &Draft,
    blocks: &[Block],
) -> Option<String> {
    // A record indents lines and drops blank ones, so only the other characters are compared.
    let flat = |text: &str| {
        let mut bytes = media_marks::spelled_out(text.to_owned()).into_bytes();
        bytes.retain(|byte| !byte.is_ascii_whitespace());
        bytes
    };
    // Most runs have one prompt, which stays.
    let kept = LazyCell::new(|| {
        let mut kept = FxHashSet::default();
        for section in blocks.iter().flat_map(|block| block.body().sections) {
            match section.label {
                Label::Prompt(_) => drop(kept.insert(flat(&section.text))),
                _ => {
                    kept.extend(extract::users_words(&section.text).iter().map(|words| flat(words)))
                }
            }
        }
        kept
    });
    let mut lost = Vec::new();
    for block in
        transcript.blocks.iter().filter(|old| blocks.iter().all(|new| new.text != old.text))
    {
        let body = block.body();
        for (turn, prompt) in body.prompts() {
            if !kept.contains(&flat(&prompt.text)) {
                lost.push(turn);
            }
        }
    }
    // The latest prompt only moves, and the warning on its pastes is another.
    let first = transcript.messages().iter().position(Message::is_prompt);
    for (&message, edit) in
        draft.messages.iter().filter(|(at, _)| !transcript.latest_prompt().contains(at))
    {
        if edit.is_removed {
            let words = prompts::words_in(transcript, message..message + 1).into_iter();
            lost.extend(
                words.filter(|(.., text)| !kept.contains(&flat(text))).map(|(_, turn, _)| turn),
            );
        } else if transcript.messages()[message].is_prompt() && Some(message) != first {
            let cuts_text = |(&part, change): (&usize, &Change)| {
                let part = &transcript.messages()[message].parts()[part];
                let is_there =
                    |new: &str| part.own_text().split("\n\n").all(|piece| new.contains(piece));
                part.kind() == PartKind::Text
                    && part.is_typed()
                    && matches!(change, Change::Rewrite(new) if !is_there(&new.text))
            };
            if edit.parts.iter().any(cuts_text) {
                lost.push(transcript.turn_number_of(message));
            }
        }
    }
    if lost.is_empty() {
        return None;
    }
    let turns = TurnSet::of(lost.iter().copied().take(MOST_NAMED));
    let more = if lost.len() > MOST_NAMED { ", …" } else { "" };
    let prompts = plural(lost.len(), "prompt");
    Some(format!(
        "{LOST_PROMPTS} {prompts} (turn {turns}{more}); raise the target, or pin what must stay"
    ))
}
