//! What a row's block says of the turns before it. The chain summarises an excerpt of bounded
//! size, so that a long session takes time in proportion to its length.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::part_of;
use crate::chain::{ChainRun, Context, FallbackCompactor, FatalError};
use crate::policy::{Budget, Policy};
use crate::text::names::names;
use crate::text::shorten::gaps;
use crate::transcript::block::{self, Body, FRAME_TOKENS, PROMPT_LABEL_TOKENS};
use crate::transcript::grounding::readable;
use crate::transcript::quotes::Quotes;
use crate::transcript::{Message, PartKind, Purpose, Role, Rules, Text, Transcript};

/// The size of each of an excerpt's three parts, in blocks: the newest turns whole, older ones
/// without their outputs, and any that introduce a name which the row's calls use.
const BLOCKS_READ: usize = 10;
/// However small the turns, the first part has at most this many, and the second twice as many.
const MOST_WHOLE_TURNS: usize = 40;
/// How many of the newest prompts are candidates for quoting.
const MOST_PROMPTS: usize = 200;

pub(super) struct History<'t> {
    transcript: &'t Transcript<'t>,
    /// By turn: the names that its calls use, each with the last earlier turn that has it.
    borrowed: Vec<Vec<(String, usize)>>,
    /// The prompts after the preamble: the index of the message, the turn's number and the text.
    prompts: Vec<(usize, usize, String)>,
    pub quotes: Quotes<'t>,
}

impl<'t> History<'t> {
    pub fn of(transcript: &'t Transcript<'t>) -> Self {
        let mut last_mention: FxHashMap<String, usize> = FxHashMap::default();
        let mut borrowed = vec![Vec::new(); transcript.turns().len()];
        let mut prompts = Vec::new();
        for (index, turn) in transcript.turns().iter().enumerate() {
            for (_, part) in transcript.parts(turn.messages()) {
                for name in names(&readable(part)) {
                    let earlier = last_mention.insert(name.to_owned(), index);
                    let source = earlier.filter(|&at| at < index && part.kind() == PartKind::Call);
                    borrowed[index].extend(source.map(|source| (name.to_owned(), source)));
                }
            }
            for at in turn.messages() {
                let blocks = transcript.blocks.iter().filter(|block| block.at.message == at);
                for body in blocks.map(|block| block.body()) {
                    prompts.extend(
                        body.prompts().map(|(number, quoted)| (at, number, quoted.text.clone())),
                    );
                }
                let message = &transcript.messages()[at];
                if message.is_prompt() {
                    prompts.push((at, turn.number(), message.prompt_text()));
                }
            }
        }
        Self { transcript, borrowed, prompts, quotes: Quotes::of(transcript, |_| true) }
    }

    /// The latest prompt before the message at `end`, with the number of its turn.
    pub fn request(&self, end: usize) -> Option<(usize, &str)> {
        self.prompts_before(end).last().map(|(_, number, text)| (*number, text.as_str()))
    }

    fn prompts_before(&self, end: usize) -> &[(usize, usize, String)] {
        &self.prompts[..self.prompts.partition_point(|&(at, ..)| at < end)]
    }

    /// The prompts before the message at `end` that fit whole in `room`, chosen newest first and
    /// given oldest first, and what they cost. The `request` is quoted anyway.
    pub fn prompts(
        &self,
        end: usize,
        request: Option<&str>,
        room: usize,
    ) -> (Vec<(usize, String)>, usize) {
        let (mut chosen, mut seen, mut spent) = (Vec::new(), FxHashSet::from_iter(request), 0);
        for (_, number, text) in self.prompts_before(end).iter().rev().take(MOST_PROMPTS) {
            let cost = self.transcript.counter().count(text) + PROMPT_LABEL_TOKENS;
            if spent + cost <= room && seen.insert(text) {
                spent += cost;
                chosen.push((*number, text.clone()));
            }
        }
        chosen.reverse();
        (chosen, spent)
    }

    /// The names that the calls of `row` take from before it, each with the turn that has it.
    pub fn borrowed_by(&self, row: &Range<usize>) -> impl Iterator<Item = (&str, usize)> {
        let all = self.borrowed[row.clone()].iter().flatten();
        let first = row.start;
        all.filter(move |(_, source)| *source < first).map(|(name, source)| (&**name, *source))
    }

    /// The chain's summary, within `room`, of the turns before `row`. It need not repeat `shown`.
    pub fn summarize(
        &self,
        chain: &FallbackCompactor,
        policy: &Policy,
        row: &Range<usize>,
        shown: String,
        room: usize,
    ) -> Result<(Body, ChainRun), FatalError> {
        let (messages, turns) = (self.transcript.messages(), self.transcript.turns());
        let mut excerpt = vec![Message::new(Role::System).with_text(shown)];
        excerpt.extend_from_slice(&messages[..turns[0].response]);
        let host = excerpt.len() - 1;

        let earlier = self.turns_to_read(row, BLOCKS_READ * policy.config.summary_tokens());
        for (&turn, wanted) in &earlier {
            let of_turn = messages[turns[turn].messages()].iter();
            excerpt.extend(
                of_turn.map(|message| abridged(message, turns[turn].number(), wanted.as_deref())),
            );
        }
        let folded = host + 1..excerpt.len();
        // The row's calls show which names to carry. Its results must not shape the block.
        let own = &messages[turns[row.start].response..=turns[row.end - 1].response];
        excerpt.extend(own.iter().map(|message| abridged(message, 0, Some(&[]))));

        let numbers = earlier.keys().copied().chain(row.clone()).map(|turn| turns[turn].number());
        let excerpt = self.transcript.excerpt(excerpt, numbers);
        let removed: usize = excerpt.messages()[folded].iter().map(Message::tokens).sum();
        let target = excerpt.tokens() - removed + FRAME_TOKENS + room;
        let rules = Rules { purpose: Purpose::Training, ..Rules::default() };
        let budget = Budget::fixed(&excerpt, policy, rules, target, own.len());
        let (mut draft, run) = chain.run(&Context::new(budget))?;

        let text =
            draft.messages.remove(&host).and_then(|edit| edit.appended.clone()).unwrap_or_default();
        let blocks = block::find_all(&mut [Message::new(Role::User).with_text(text)]);
        Ok((blocks.last().map(|block| block.body()).unwrap_or_default(), run))
    }

    /// Turns before `row`, each with the names to keep of its outputs, or none if it is whole.
    fn turns_to_read(&self, row: &Range<usize>, size: usize) -> BTreeMap<usize, Option<Vec<&str>>> {
        let turns = self.transcript.turns();
        let without_outputs = |turn: usize| -> usize {
            let parts = self.transcript.parts(turns[turn].messages());
            let said =
                parts.filter(|(_, part)| matches!(part.kind(), PartKind::Text | PartKind::Call));
            FRAME_TOKENS + said.map(|(_, part)| part.tokens()).sum::<usize>()
        };
        // The first turn opens with a response, so no prompt of a later one joins the preamble.
        let mut read = BTreeMap::from([(0, Some(Vec::new()))]);
        let (mut whole, mut outlined, mut named) = (0, 0, 0);
        for turn in (0..row.start).rev() {
            if whole <= size {
                whole += turns[turn].tokens().max(size / MOST_WHOLE_TURNS);
                read.insert(turn, None);
            } else if outlined <= size {
                outlined += without_outputs(turn).max(size / MOST_WHOLE_TURNS / 2);
                read.insert(turn, Some(Vec::new()));
            } else {
                break;
            }
        }
        for (name, turn) in self.borrowed_by(row) {
            if !read.contains_key(&turn) && named <= size {
                named += without_outputs(turn);
                read.insert(turn, Some(Vec::new()));
            }
            read.get_mut(&turn).into_iter().flatten().for_each(|wanted| wanted.push(name));
        }
        read
    }
}

/// `message` without earlier blocks. With `wanted`, its outputs keep only the lines that have
/// one of those names. It is no prompt, since those are quoted apart from the summary.
fn abridged<'a>(message: &Message<'a>, turn: usize, wanted: Option<&[&str]>) -> Message<'a> {
    let mut message = message.clone();
    message.is_meta = true;
    for part in &mut message.parts {
        match (part.kind(), wanted) {
            (PartKind::Result | PartKind::Submission | PartKind::Reasoning, Some(wanted)) => {
                let text = part.text();
                let mut kept = Vec::new();
                let mut start = 0;
                for line in text.split_inclusive('\n') {
                    if wanted.iter().any(|name| line.contains(name)) {
                        kept.push(start..start + line.len());
                    }
                    start += line.len();
                }
                // With markers, so that the block does not take a cut output for an empty one.
                part.text = Text::Plain(gaps::keep_ranges(&text, &kept, turn).into());
            }
            _ if !part.ours.is_empty() => *part = part_of(part.kind(), part.own_text()),
            _ => {}
        }
    }
    message
}
