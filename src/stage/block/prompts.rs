//! A person's words as a block quotes them: prompts, slash commands, and answers inside results.

use std::ops::Range;

use rustc_hash::FxHashSet;

use crate::chain::Context;
use crate::text::shorten::pasted;
use crate::text::{one_line, prose};
use crate::tokens::TokenCounter;
use crate::transcript::block::PROMPT_LABEL_TOKENS;
use crate::transcript::{Block, Fold, PartId, Transcript};

/// What a quoted prompt keeps of what was pasted into it.
const PASTE_BYTES: usize = 600;
/// Where room is short, a prompt with more tokens makes way for several with fewer.
pub(in crate::stage) const LONG_PROMPT: usize = 400;
/// Ends the line that shows where the latest prompt, which is never folded, came among the turns.
const STANDS_ABOVE: &str = " (repeated from above)";
/// How an order for all that follows begins, and what else marks one, in lower case.
const RULE_OPENINGS: [&str; 12] = [
    "never ",
    "always ",
    "don't ",
    "don’t ",
    "do not ",
    "only ",
    "avoid ",
    "make sure ",
    "remember ",
    "stop ",
    "important",
    "from now on",
];
const RULE_MARKS: [&str; 14] = [
    "from now on",
    "going forward",
    "unless i ",
    "you must",
    "must not",
    "must never",
    "you never",
    "you always",
    "should never",
    "should always",
    "不要",
    "禁止",
    "必须",
    "务必",
];

#[derive(Clone)]
pub(in crate::stage) struct Prompt {
    pub at: PartId,
    /// The original number of its turn.
    pub turn: usize,
    pub text: String,
    /// What quoting it costs.
    pub tokens: usize,
}

impl Prompt {
    pub fn new(at: PartId, turn: usize, text: String, counter: &dyn TokenCounter) -> Self {
        Self { at, turn, tokens: counter.count(&text) + PROMPT_LABEL_TOKENS, text }
    }

    pub fn numbered(&self) -> (usize, String) {
        (self.turn, self.text.clone())
    }
}

/// The words of people in `messages`, oldest first, each with its address.
pub(in crate::stage) fn words_in(
    transcript: &Transcript<'_>,
    messages: Range<usize>,
) -> impl Iterator<Item = (PartId, String)> {
    transcript.parts(messages).filter_map(|(at, part)| {
        let message = &transcript.messages()[at.message];
        if !message.is_prompt() || at.part + 1 < message.parts().len() {
            return Some((at, transcript.answer_in(part)?));
        }
        let mut text = Some(message.prompt_text()).filter(|text| !text.is_empty())?;
        let pastes = pasted::ranges(&text);
        if !pastes.is_empty() {
            let turn = transcript.turn_number_of(at.message);
            text = pasted::thinned(&text, &pastes, PASTE_BYTES, turn, transcript.counter());
        }
        Some((
            at,
            message.speaker().map_or(text.clone(), |it| format!("{}: {text}", one_line(it, 60))),
        ))
    })
}

/// The prompts among `messages`, oldest first.
pub(in crate::stage) fn among(transcript: &Transcript<'_>, messages: Range<usize>) -> Vec<Prompt> {
    let prompt = |(at, text): (PartId, String)| {
        Prompt::new(at, turn_of(transcript, at), text, transcript.counter())
    };
    words_in(transcript, messages).map(prompt).collect()
}

/// A prompt that outlived its turn has the block which tells of that turn after it.
fn turn_of(transcript: &Transcript<'_>, at: PartId) -> usize {
    let follows = |block: &&Block| {
        block.at.message == at.message && (block.at.part > 0 || block.range.start > 0)
    };
    let told = transcript.blocks.iter().find(follows).map(|block| {
        let body = block.body();
        let reminded = body.prompts().rfind(|(_, text)| is_reminder(text)).map(|(turn, _)| turn);
        reminded.unwrap_or(block.header.turns.first())
    });
    told.unwrap_or(usize::MAX).min(transcript.turn_number_of(at.message))
}

/// The prompts of the middle that are in scope and that a fold would remove, oldest first.
pub(in crate::stage) fn of_middle(context: &Context<'_>) -> Vec<Prompt> {
    let (transcript, zones) = (context.transcript(), &context.budget.zones);
    let turns = zones.middle().filter(|&turn| turn >= zones.in_scope);
    let prompts = turns.flat_map(|turn| among(transcript, transcript.turns()[turn].messages()));
    let latest = transcript.latest_prompt();
    prompts.filter(|prompt| !latest.contains(&prompt.at.message)).collect()
}

/// The start of the latest prompt, if `fold` takes turns on both sides of it. The block then
/// comes after it, and must not leave an older prompt looking like the last.
pub(in crate::stage) fn reminder(
    transcript: &Transcript<'_>,
    fold: &Fold,
    has_older: bool,
) -> Option<Prompt> {
    let latest = transcript.latest_prompt();
    let (first, last) = (fold.messages().next()?, fold.messages().next_back()?);
    let (at, text) = words_in(transcript, latest.clone()).next()?;
    let turn = turn_of(transcript, at);
    ((first < latest.start || has_older && turn > 0) && last >= latest.end)
        .then(|| Prompt::new(at, turn, one_line(&text, 120) + STANDS_ABOVE, transcript.counter()))
}

/// Whether a quoted `text` is only a [`reminder`].
pub(crate) fn is_reminder(text: &str) -> bool {
    text.ends_with(STANDS_ABOVE)
}

/// The indices, ascending, of as many of `prompts` as `room` allows: standing instructions, then
/// the newest, and long ones last. Of one that was typed twice only the newest is taken, unless
/// it is a word or two, which mean something else each time.
pub(in crate::stage) fn choose(prompts: &[&Prompt], mut room: usize) -> Vec<usize> {
    let mut order: Vec<usize> = (0..prompts.len()).rev().collect();
    let mut seen = FxHashSet::default();
    let is_repeat: Vec<bool> = order.iter().map(|&at| !seen.insert(&prompts[at].text)).collect();
    let is_repeat = |at: usize| is_repeat[prompts.len() - 1 - at];
    order.retain(|&at| !is_repeat(at) || prompts[at].tokens <= PROMPT_LABEL_TOKENS + 3);
    if order.iter().map(|&at| prompts[at].tokens).sum::<usize>() > room {
        order.sort_by_cached_key(|&at| {
            let Prompt { text, tokens, .. } = prompts[at];
            let has_rule =
                || prose::sentences(text).into_iter().any(|it| is_standing_instruction(&text[it]));
            (is_repeat(at), *tokens > LONG_PROMPT, *tokens > LONG_PROMPT || !has_rule())
        });
    }
    order.retain(|&at| room.checked_sub(prompts[at].tokens).map(|left| room = left).is_some());
    order.sort_unstable();
    order
}

/// Whether a person's `sentence` binds all that follows, and not just the next response.
pub(in crate::stage) fn is_standing_instruction(sentence: &str) -> bool {
    let lower = sentence.to_lowercase();
    let opens = |clause: &str| {
        let clause = clause.trim_start_matches(|it: char| !it.is_alphabetic());
        let leads = ["please ", "and ", "but ", "also ", "just "];
        let clause = leads.iter().fold(clause, |clause, lead| clause.trim_start_matches(lead));
        RULE_OPENINGS.iter().any(|opening| clause.starts_with(opening))
    };
    !prose::is_question(sentence)
        && (lower.split([',', ':', ';', '!', '.']).any(opens)
            || RULE_MARKS.iter().any(|it| lower.contains(it)))
}
