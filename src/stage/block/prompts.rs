//! A person's words as a block quotes them: prompts, slash commands, and answers inside results.

use std::ops::Range;

use jiff::civil::Date;
use rustc_hash::FxHashSet;

use crate::chain::Context;
use crate::text::shorten::pasted;
use crate::text::{one_line, rules};
use crate::tokens::TokenCounter;
use crate::transcript::block::{Label, PROMPT_LABEL_TOKENS, REMINDER, Section};
use crate::transcript::{Block, Fold, PartId, Transcript};

/// What a quoted prompt keeps of what was pasted into it, where room is short.
const PASTE_BYTES: usize = 600;
/// Where room is short, a prompt with more tokens makes way for several with fewer.
pub(in crate::stage) const LONG_PROMPT: usize = 400;

#[derive(Clone)]
pub(crate) struct Prompt {
    pub at: PartId,
    /// The original number of its turn.
    pub turn: usize,
    pub text: String,
    pub day: Option<Date>,
    /// What quoting it costs.
    pub tokens: usize,
}

impl Prompt {
    pub fn new(
        at: PartId,
        turn: usize,
        text: String,
        day: Option<Date>,
        counter: &dyn TokenCounter,
    ) -> Self {
        Self { at, turn, tokens: counter.count(&text) + PROMPT_LABEL_TOKENS, text, day }
    }

    pub fn section(&self) -> Section {
        Section { label: Label::Prompt(self.turn), text: self.text.clone(), day: self.day }
    }
}

/// The words of people in `messages`, whole and oldest first, each with its address and the number
/// of its turn.
pub(in crate::stage) fn words_in(
    transcript: &Transcript<'_>,
    messages: Range<usize>,
) -> Vec<(PartId, usize, String)> {
    let first_response = transcript.turns().first().map_or(usize::MAX, |turn| turn.response);
    let has_joined =
        messages.contains(&first_response) || messages.contains(&first_response.wrapping_sub(1));
    let joined = if has_joined { transcript.joined_prompts() } else { Vec::new() };
    // Prompts that were joined to the first go with the first turn, unless one is the latest.
    let home = if transcript.latest_prompt().start < first_response {
        first_response.wrapping_sub(1)
    } else {
        first_response
    };
    let mut words = Vec::new();
    for index in messages {
        let message = &transcript.messages()[index];
        for (at, _) in transcript.parts(index..index + 1) {
            if let Some(answer) = transcript.answer_at(at) {
                words.push((at, transcript.turn_number_of(index), answer.to_owned()));
            }
        }
        let at = PartId { message: index, part: message.parts().len().saturating_sub(1) };
        let mut text = if message.is_prompt() { message.prompt_text() } else { String::new() };
        if index + 1 == first_response
            && let Some(first) = joined.first()
            && let Some(start) = text.rfind(&first.text)
        {
            text.truncate(text[..start].trim_end().len());
        }
        if !text.is_empty() {
            let speaker =
                message.speaker().map(|name| one_line(name, 60) + ": ").unwrap_or_default();
            words.push((at, turn_of(transcript, index), speaker + &text));
        }
        if index == home {
            words.extend(joined.iter().map(|prompt| (at, prompt.turn, prompt.text.clone())));
        }
    }
    words
}

/// The prompts among `messages`, oldest first. One of more than `most` tokens keeps only the ends
/// and the errors of what was pasted into it.
pub(in crate::stage) fn among(
    transcript: &Transcript<'_>,
    messages: Range<usize>,
    most: usize,
) -> Vec<Prompt> {
    let counter = transcript.counter();
    let prompt = |(at, turn, mut text): (PartId, usize, String)| {
        let message = &transcript.messages()[at.message];
        let pastes = if message.tokens() > most { pasted::ranges(&text) } else { Vec::new() };
        if !pastes.is_empty() {
            text = pasted::thinned(&text, &pastes, PASTE_BYTES, turn, counter);
        }
        Prompt::new(at, turn, text, message.day, counter)
    };
    words_in(transcript, messages).into_iter().map(prompt).collect()
}

/// The most tokens that a folded prompt may have and keep all that was pasted into it: a share of
/// the target, unless a block of a fixed size is asked for.
pub(in crate::stage) fn room_for_pastes(context: &Context<'_>) -> usize {
    let messages = context.transcript().messages().iter();
    let long =
        messages.filter(|message| message.is_prompt() && message.tokens() > LONG_PROMPT).count();
    if context.budget.block_limit().is_some() { 0 } else { context.target() / 5 / long.max(1) }
}

/// The original number of the turn of the prompt in `message`. If that turn was folded and the prompt
/// stayed, the block that follows it in the message has the number.
fn turn_of(transcript: &Transcript<'_>, message: usize) -> usize {
    let follows = |block: &&Block| {
        let mut before = transcript.parts(message..message + 1).take(block.at.part + 1);
        block.at.message == message
            && before.any(|(at, part)| {
                let ours = part.ours.iter().filter(|ours| ours.start < block.range.start);
                let has_own_start = block.range.start > ours.map(|ours| ours.len() + 2).sum();
                if at == block.at { has_own_start } else { !part.holds_only_blocks() }
            })
    };
    let told = transcript.blocks.iter().find(follows).map(|block| {
        match block.body().sections.iter().rfind(|section| section.is_reminder()) {
            Some(Section { label: Label::Prompt(turn), .. }) => *turn,
            _ => block.header.turns.first(),
        }
    });
    told.unwrap_or(usize::MAX).min(transcript.turn_number_of(message))
}

/// The prompts of the middle that are in scope and that a fold would remove, oldest first.
pub(in crate::stage) fn of_middle(context: &Context<'_>) -> Vec<Prompt> {
    let (transcript, zones) = (context.transcript(), context.budget.zones());
    let turns = zones.middle().filter(|&turn| turn >= zones.in_scope);
    let most = room_for_pastes(context);
    let prompts =
        turns.flat_map(|turn| among(transcript, transcript.turns()[turn].messages(), most));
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
    let (at, turn, text) = words_in(transcript, latest.clone()).pop()?;
    let day = transcript.messages()[at.message].day;
    ((first < latest.start || has_older && turn > 0) && last >= latest.end)
        .then(|| Prompt::new(at, turn, one_line(&text, 120) + REMINDER, day, transcript.counter()))
}

/// The indices, ascending, of as many of `prompts` as `room` allows: standing instructions, each
/// with the prompts that revise it or not at all, then the newest, and long ones last. Of one that
/// was typed twice only the newest is taken, unless it is a word or two, which mean something else
/// each time.
pub(in crate::stage) fn choose(prompts: &[&Prompt], mut room: usize) -> Vec<usize> {
    let mut seen = FxHashSet::default();
    let mut is_repeat = vec![false; prompts.len()];
    for (at, prompt) in prompts.iter().enumerate().rev() {
        is_repeat[at] = !seen.insert(&prompt.text);
    }
    let is_wanted = |at: &usize| !is_repeat[*at] || prompts[*at].tokens <= PROMPT_LABEL_TOKENS + 3;
    let mut order: Vec<usize> = (0..prompts.len()).filter(is_wanted).collect();
    if order.iter().map(|&at| prompts[at].tokens).sum::<usize>() <= room {
        return order;
    }
    let is_long = |at: usize| prompts[at].tokens > LONG_PROMPT;
    let rules = rules::with_revisions(&Vec::from_iter(prompts.iter().map(|prompt| &*prompt.text)));
    let mut sets: Vec<(bool, Vec<usize>)> = Vec::new();
    let mut has_rule = vec![false; prompts.len()];
    for rule in rules.into_iter().rev().filter(|rule| is_wanted(&rule[0])) {
        has_rule[rule[0]] = true;
        sets.push((rule.iter().any(|&at| is_long(at)), rule));
    }
    order.retain(|&at| !has_rule[at]);
    order.sort_by_key(|&at| (is_repeat[at], std::cmp::Reverse(at)));
    sets.extend(order.into_iter().map(|at| (is_long(at), vec![at])));
    sets.sort_by_key(|(is_long, _)| *is_long);

    let mut is_chosen = vec![false; prompts.len()];
    for (_, set) in sets {
        let cost = set.iter().filter(|&&at| !is_chosen[at]).map(|&at| prompts[at].tokens).sum();
        if let Some(left) = room.checked_sub(cost) {
            room = left;
            set.into_iter().for_each(|at| is_chosen[at] = true);
        }
    }
    (0..prompts.len()).filter(|&at| is_chosen[at]).collect()
}
