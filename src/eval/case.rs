//! Cutting a run into a past, which is all that a stage sees, and an answer key.

use std::collections::BTreeSet;
use std::ops::Range;

use super::Probe;
use crate::engine::{self, Engine, Opened, Request, Source};
use crate::format::ReadError;
use crate::text::names::{copyable, names};
use crate::transcript::grounding::readable;
use crate::transcript::{CallSyntax, Conversation, Message, PartKind, Role, Rules, Transcript};

/// What makes a past long enough to compare methods on.
const LEAST_TURNS: usize = 15;
const LEAST_TOKENS: usize = 20_000;
const MOST_PREAMBLE_PERCENT: usize = 8;
const LEAST_NAMES: usize = 3;
const TURNS_AHEAD: usize = 20;
/// Every method keeps the last turns, so what they hold would flatter them all.
const TURNS_TAKEN_FOR_GRANTED: usize = 2;

pub(crate) struct Case<'a> {
    pub past: Opened<'a>,
    pub facts: Vec<Probe>,
    pub names: BTreeSet<String>,
    pub lines: BTreeSet<String>,
    pub prompts: BTreeSet<String>,
    /// It has probes, or a long past and a key of several names.
    pub is_long: bool,
}

impl<'a> Case<'a> {
    /// The cases of the run in `source`: all of it if it has probes, and its cuts.
    pub fn all_in(
        engine: &Engine,
        source: &'a Source<'a>,
        with_text_calls: bool,
    ) -> Result<Vec<Self>, ReadError> {
        let reading = engine.read_history(source.bytes(), source.shape)?;
        let mut cases = Vec::new();
        let facts = Probe::all_of(source.bytes())?;
        if !facts.is_empty() {
            let past = engine::open(engine, source, &Request::default())?;
            let [names, lines, prompts] = Default::default();
            cases.push(Self { past, facts, names, lines, prompts, is_long: true });
        }
        cases.extend(Self::cuts_of(engine, reading.conversation, reading.rules, with_text_calls));
        Ok(cases)
    }

    /// The cuts of `run` after half and three quarters of the turns: the long ones, if it has any,
    /// and otherwise those with anything to score.
    fn cuts_of(
        engine: &Engine,
        mut run: Conversation<'a>,
        rules: Rules,
        with_text_calls: bool,
    ) -> Vec<Self> {
        // Providers and formats differ too much in what reasoning they keep for it to be compared.
        for message in &mut run.messages {
            message.parts.retain(|part| part.kind() != PartKind::Reasoning);
        }
        run.messages.retain(|message| !message.parts().is_empty());
        let parts = run.messages.iter().flat_map(|message| message.parts());
        let mut calls = parts.filter(|part| part.kind() == PartKind::Call).peekable();
        if !with_text_calls
            && calls.peek().is_some()
            && calls.all(|call| call.syntax == CallSyntax::Prose)
        {
            return Vec::new();
        }
        let whole = engine.counted(run);
        let turns = whole.turns().len();
        let mut cuts = vec![turns / 2, turns * 3 / 4];
        cuts.dedup();
        let mut cases = Vec::from_iter(
            cuts.into_iter().filter_map(|cut| Self::cut(engine, &whole, rules, cut)),
        );
        if cases.iter().any(|case| case.is_long) {
            cases.retain(|case| case.is_long);
        }
        cases
    }

    fn cut(engine: &Engine, whole: &Transcript<'a>, rules: Rules, cut: usize) -> Option<Self> {
        let turns = whole.turns();
        let start_of = |turn: usize| {
            turns.get(turn).map_or(whole.messages().len(), |turn| turn.messages().start)
        };
        let preamble = whole.tokens() - turns.iter().map(|turn| turn.tokens()).sum::<usize>();
        let tokens = preamble + turns[..cut].iter().map(|turn| turn.tokens()).sum::<usize>();
        if cut <= TURNS_TAKEN_FOR_GRANTED {
            return None;
        }
        let text_of = |messages: Range<usize>| -> String {
            whole.parts(messages).map(|(_, part)| readable(part).into_owned() + "\n").collect()
        };
        let past_text = text_of(start_of(0)..start_of(cut));
        let mut known = text_of(0..start_of(0))
            + &text_of(start_of(cut - TURNS_TAKEN_FOR_GRANTED)..start_of(cut));
        known.extend(whole.system.iter().flat_map(|system| system.parts()).map(readable));
        known.extend(whole.tools.iter().map(|tools| tools.get()));

        let (mut key_names, mut key_lines) = (BTreeSet::new(), BTreeSet::new());
        for (at, part) in whole.parts(start_of(cut)..start_of(cut + TURNS_AHEAD)) {
            if whole.messages()[at.message].role() != Role::Assistant {
                known.extend([readable(part), "\n".into()]);
            }
            let is_from_past = |item: &&str| past_text.contains(item) && !known.contains(item);
            for value in part.arguments().iter().map(|argument| &argument.value) {
                key_names.extend(names(value).filter(is_from_past).map(str::to_owned));
                key_lines.extend(
                    value.lines().filter_map(copyable).filter(is_from_past).map(str::to_owned),
                );
            }
        }

        let later_messages = &whole.messages()[start_of(0)..start_of(cut)];
        let prompts = BTreeSet::from_iter(later_messages.iter().filter_map(scored_prompt));
        if key_names.is_empty() && key_lines.is_empty() && prompts.is_empty() {
            return None;
        }
        let is_long = cut >= LEAST_TURNS
            && tokens >= LEAST_TOKENS
            && preamble * 100 <= tokens * MOST_PREAMBLE_PERCENT
            && key_names.len() >= LEAST_NAMES;
        let past = Conversation {
            system: whole.system.clone(),
            tools: whole.tools.clone(),
            recorded: whole.recorded.of_excerpt(),
            messages: whole.messages()[..start_of(cut)].to_vec(),
            ..Conversation::default()
        };
        Some(Self {
            past: Opened::of(engine.counted(past), rules),
            facts: Vec::new(),
            names: key_names,
            lines: key_lines,
            prompts,
            is_long,
        })
    }
}

/// The words of `message`, if it is a prompt that says something and has no paste.
pub(crate) fn scored_prompt(message: &Message<'_>) -> Option<String> {
    if !message.is_prompt() {
        return None;
    }
    let prompt = message.prompt_text().trim().to_owned();
    let is_scored =
        (16..1_200).contains(&prompt.chars().count()) && !prompt.starts_with(['<', '[']);
    if is_scored { Some(prompt) } else { None }
}
