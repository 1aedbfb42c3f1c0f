//! A transcript as texts that each have one speaker, decoded and in the order of their turns.

use std::borrow::Cow;
use std::ops::Range;

use jiff::civil::Date;
use rustc_hash::FxHashMap;

use crate::stage::block::prompts::{self, Prompt};
use crate::stage::work::{Action, Origin, Step, Written, is_loaded_text};
use crate::text::shorten::segments::as_displayed;
use crate::text::{failure, one_line, wrapping};
use crate::transcript::{
    CallSyntax, Message, Part, PartId, PartKind, Role, Seal, Transcript, Turn,
};

/// Only the newest this many tokens, more than any context holds, are cut into passages. Older
/// outputs are kept whole or not at all, which bounds the memory that a huge session takes.
const HORIZON_TOKENS: usize = 1_000_000;
/// The model's prose is a small part of a run and holds most of its facts, so it is read further back.
const PROSE_HORIZON_TOKENS: usize = 4 * HORIZON_TOKENS;
/// Short messages take more memory than their tokens show, so no more than this many are read.
const HORIZON_MESSAGES: usize = 20_000;

/// An output with no more tokens is cheap to rate and to keep.
const SHORT_TOKENS: usize = 200;
/// What an edit took out is quoted only if that and the new text each have no more bytes.
const SHORT_CHANGE: usize = 400;

/// Whose words a source holds.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum Voice {
    User,
    Assistant,
    /// The line that tells a call and its outcome.
    Call,
    /// What a call wrote to a file, or sent.
    Written,
    /// What an edit took out of a file.
    Removed,
    Output,
    /// Text in the user role that no person typed.
    Harness,
    /// The free text of an earlier block.
    Summary,
    /// Reasoning or a distant output: one passage that is not read.
    Opaque,
}

impl Voice {
    /// Whether its text is cut into sentences, and not into runs of lines.
    pub fn is_prose(self) -> bool {
        matches!(self, Self::User | Self::Assistant | Self::Summary)
    }

    /// Whether its text stands under the line that tells a call.
    pub fn is_of_call(self) -> bool {
        matches!(self, Self::Written | Self::Removed | Self::Output)
    }
}

/// What becomes of a source.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(super) enum Place {
    Stays,
    /// It stays with only the passages that are picked.
    Thinned,
    /// It goes, and the passages that are picked are in the record.
    Recorded,
    /// It is a prompt that the record has whole.
    Quoted,
    Gone,
}

pub(crate) struct Source<'t> {
    /// Its part, or the part that holds its block.
    pub at: PartId,
    pub voice: Voice,
    pub text: Cow<'t, str>,
    /// The text without a harness's wrapping or a speaker's name.
    pub body: Range<usize>,
    /// Who of several people or agents it is by.
    pub speaker: Option<Box<str>>,
    /// The original numbers of the first and the last turn that it may be from.
    pub turns: (usize, usize),
    pub day: Option<Date>,
    pub tokens: usize,
    /// A record may quote it. It may not if the state or its call's line says it all.
    pub is_quotable: bool,
    /// It is too far back to win any room, and so is not cut into passages or rated.
    pub is_out_of_reach: bool,
    /// It is from an earlier block.
    pub is_earlier: bool,
    /// It is the model's last word before it stopped.
    pub is_final: bool,
    /// The call that it is, belongs to, or leads up to.
    pub call: Option<Call<'t>>,
    /// A person's words as they are quoted whole.
    pub prompt: Option<Box<Prompt>>,
}

/// What is known of a call, from its step or from the line in an earlier block that tells it.
#[derive(Clone, Copy)]
pub(crate) struct Call<'t> {
    /// The index of the source that tells it.
    pub source: usize,
    pub action: Action,
    pub origin: Origin,
    pub has_failed: bool,
    pub is_shell: bool,
    pub step: Option<&'t Step>,
}

impl<'t> Source<'t> {
    pub fn new(at: PartId, voice: Voice, text: Cow<'t, str>, turns: (usize, usize)) -> Self {
        Self {
            at,
            voice,
            body: 0..text.len(),
            tokens: text.len() / 4,
            text,
            speaker: None,
            turns,
            day: None,
            is_quotable: true,
            is_out_of_reach: false,
            is_earlier: false,
            is_final: false,
            call: None,
            prompt: None,
        }
    }

    pub fn of_prompt(prompt: Prompt) -> Self {
        let turns = (prompt.turn, prompt.turn);
        let mut source = Self::new(prompt.at, Voice::User, prompt.text.clone().into(), turns);
        source.tokens = prompt.tokens;
        source.day = prompt.day;
        source.prompt = Some(Box::new(prompt));
        source
    }

    pub fn step(&self) -> Option<&'t Step> {
        self.call?.step
    }

    /// Whether it is a program that was written only to be run.
    pub fn tries_out(&self) -> bool {
        self.voice == Voice::Written && self.step().is_some_and(|step| step.tries_out)
    }

    /// Whether it is the output of a check that passed.
    pub fn is_passed_check(&self) -> bool {
        self.voice == Voice::Output && self.step().is_some_and(Step::has_passed)
    }

    /// Whether it is an output that the same call would print again.
    pub fn can_be_had_again(&self) -> bool {
        self.voice == Voice::Output && self.call.is_some_and(|call| call.origin != Origin::Service)
    }

    /// What follows the arrow, if this is the line that tells a call.
    pub fn verdict(&self) -> &str {
        if self.voice == Voice::Call { verdict_in(&self.text) } else { "" }
    }

    /// Takes `name` and the colon after it from the start of the text.
    pub fn take_speaker(&mut self, name: &str) {
        if self.text.strip_prefix(name).is_some_and(|rest| rest.starts_with(": ")) {
            self.body.start = name.len() + 2;
            self.speaker = Some(name.into());
        }
    }
}

/// How a call ended, by the line that tells it.
pub(super) fn verdict_in(told: &str) -> &str {
    told.split_once('→').map_or("", |(_, verdict)| verdict.trim_ascii_start())
}

struct Reader<'t> {
    transcript: &'t Transcript<'t>,
    steps: &'t [Step],
    sources: Vec<Source<'t>>,
    calls: FxHashMap<PartId, Call<'t>>,
}

/// The sources of `transcript`. Turns that `may_fold` are passed over where they are far back and
/// later calls alone fill `target`. A prompt of more than `for_pastes` tokens has its pastes thinned.
pub(crate) fn of<'t>(
    transcript: &'t Transcript<'t>,
    steps: &'t [Step],
    may_fold: impl Fn(usize) -> bool,
    target: usize,
    for_pastes: usize,
) -> Vec<Source<'t>> {
    let mut reader = Reader { transcript, steps, sources: Vec::new(), calls: FxHashMap::default() };
    let reach = first_turn_in_reach(transcript, target);
    let messages = transcript.messages();
    let first = messages.len().saturating_sub(HORIZON_MESSAGES);
    let mut ahead: usize = messages[first..].iter().map(Message::tokens).sum();
    for (index, message) in messages.iter().enumerate().skip(first) {
        let is_near = ahead <= HORIZON_TOKENS;
        let is_past = |turn: usize| turn < reach && may_fold(turn);
        if message.role() == Role::Assistant && ahead <= PROSE_HORIZON_TOKENS {
            reader.read_prose(index);
        }
        if is_near || !transcript.turn_of(index).is_some_and(is_past) {
            transcript
                .parts(index..index + 1)
                .for_each(|(at, part)| reader.read_part(at, part, is_near));
        }
        for prompt in prompts::among(transcript, index..index + 1, for_pastes) {
            let mut source = Source::of_prompt(prompt);
            if let Some(name) = message.speaker() {
                source.take_speaker(name);
            }
            reader.sources.push(source);
        }
        ahead -= message.tokens();
    }
    reader.sources
}

impl<'t> Reader<'t> {
    fn push(&mut self, at: PartId, voice: Voice, text: Cow<'t, str>) -> &mut Source<'t> {
        let turn = self.transcript.turn_number_of(at.message);
        let mut source = Source::new(at, voice, text, (turn, turn));
        source.day = self.transcript.messages()[at.message].day;
        self.sources.push(source);
        let last = self.sources.len() - 1;
        &mut self.sources[last]
    }

    fn read_prose(&mut self, index: usize) {
        let message = &self.transcript.messages()[index];
        for (at, part) in self.transcript.parts(index..index + 1) {
            if part.kind() == PartKind::Text || part.syntax == CallSyntax::Prose {
                let source = self.push(at, Voice::Assistant, part.prose());
                source.tokens = part.prose_tokens();
                source.is_final = !message.has(PartKind::Call);
                source.speaker = message.speaker().map(|name| one_line(name, 60).into());
            }
        }
    }

    fn read_part(&mut self, at: PartId, part: &'t Part<'t>, is_near: bool) {
        let message = &self.transcript.messages()[at.message];
        match part.kind() {
            PartKind::Result | PartKind::Submission if is_near => self.read_output(at, part),
            PartKind::Reasoning if part.seal != Seal::None => {}
            PartKind::Reasoning | PartKind::Result | PartKind::Submission => {
                self.push(at, Voice::Opaque, "".into()).tokens = part.tokens();
            }
            PartKind::Call if is_near => self.read_call(at),
            PartKind::Text
                if is_near
                    && message.role() == Role::User
                    && !(message.is_prompt() && part.is_typed()) =>
            {
                // What a command or a skill loads is for its task alone, and the state has it.
                let is_loaded = is_loaded_text(self.transcript, at.message);
                let text = part.own_text();
                let is_news = !text.starts_with('<') || text.starts_with("<bash-");
                if text.contains("notification>")
                    || (is_news && !is_loaded && !part.is_instructions())
                {
                    self.push(at, Voice::Harness, text).tokens = part.tokens();
                }
            }
            _ => {}
        }
    }

    fn read_call(&mut self, at: PartId) {
        let Ok(found) = self.steps.binary_search_by_key(&at, |step| step.at) else { return };
        let step = &self.steps[found];
        let call = Call {
            source: self.sources.len(),
            action: step.effect.action,
            origin: step.effect.origin,
            has_failed: step.has_failed(),
            is_shell: step.effect.is_shell,
            step: Some(step),
        };
        self.calls.insert(at, call);
        let said =
            self.sources.iter_mut().rev().take_while(|source| source.at.message == at.message);
        for source in said.filter(|source| source.voice == Voice::Assistant) {
            source.call.get_or_insert(call);
        }
        let is_note = call.action == Action::Planned && !call.has_failed;
        let told = self.push(at, Voice::Call, step.told().into());
        told.call = Some(call);
        told.is_quotable = !is_note && !step.effect.program.is_empty();

        if call.has_failed && !call.is_shell {
            return;
        }
        let Written { added, removed } = Written::by(step, &self.transcript.arguments(at));
        let is_long_change = added.len().max(removed.len()) > SHORT_CHANGE;
        for (voice, text) in [(Voice::Written, added), (Voice::Removed, removed)] {
            if !text.trim_ascii().is_empty() {
                let is_too_long = voice == Voice::Removed && is_long_change;
                let written = self.push(at, voice, text.into());
                written.call = Some(call);
                written.is_quotable = !is_note && !is_too_long;
                written.is_out_of_reach = is_too_long;
            }
        }
    }

    fn read_output(&mut self, at: PartId, part: &'t Part<'t>) {
        let call = part.call.and_then(|call| self.calls.get(&call)).copied();
        let text = as_displayed(part.text());
        let is_told = call.and_then(|call| call.step).is_some_and(|step| says_all(step, &text));
        let is_answer = self.transcript.answer_at(at).is_some();
        let output = self.push(at, Voice::Output, text);
        output.body = wrapping::body(&output.text);
        output.tokens = part.tokens();
        output.call = call;
        output.is_quotable = !is_told && !is_answer;
    }
}

/// Whether the line that tells `step`, or the state, leaves nothing to quote of its output.
fn says_all(step: &Step, output: &str) -> bool {
    step.effect.action == Action::Planned
        || step.loads_instructions()
        || (step.running_ids().is_some() && !(step.effect.is_shell && failure::is_told_by(output)))
        || step.outcome.as_ref().is_some_and(|outcome| outcome.is_whole || outcome.was_refused)
}

/// Of the long texts that can be had again, only the newest `reach` tokens are rated. This marks the
/// older ones as out of reach, unless they have an error.
pub(super) fn limit_reach(sources: &mut [Source<'_>], reach: usize) {
    let mut newer = 0;
    for source in sources.iter_mut().rev().filter(|source| source.tokens > SHORT_TOKENS) {
        let is_script = source.tries_out();
        if is_script || source.can_be_had_again() {
            let has_error = || !is_script && failure::is_told_by(&source.text);
            source.is_out_of_reach = newer > reach && !has_error();
            newer += source.tokens;
        }
    }
}

/// Adds `earlier` sources to `sources`, by turn. A prompt that outlived its turn goes before what an
/// earlier block tells of that.
pub(super) fn merged<'t>(
    mut sources: Vec<Source<'t>>,
    earlier: Vec<Source<'t>>,
) -> Vec<Source<'t>> {
    if earlier.is_empty() {
        return sources;
    }
    let offset = sources.len();
    sources.extend(earlier);
    let mut numbered: Vec<(usize, Source<'t>)> = sources.into_iter().enumerate().collect();
    numbered.sort_by_key(|(_, source)| (source.turns.0, source.is_earlier));
    let mut new_index = vec![0; numbered.len()];
    for (new, (old, _)) in numbered.iter().enumerate() {
        new_index[*old] = new;
    }
    let renumber = |(old, mut source): (usize, Source<'t>)| {
        if let Some(call) = &mut source.call {
            call.source = new_index[call.source + if old >= offset { offset } else { 0 }];
        }
        source
    };
    numbered.into_iter().map(renumber).collect()
}

/// The turns before this one are folded, since the calls of later ones are enough to fill the
/// target. A large call counts for little, as its turn may be folded out of order.
fn first_turn_in_reach(transcript: &Transcript<'_>, target: usize) -> usize {
    let mut calls = 0;
    let overflows = |turn: &Turn| {
        let own =
            transcript.parts(turn.messages()).filter(|(_, part)| part.kind() == PartKind::Call);
        calls += own.map(|(_, call)| call.tokens()).sum::<usize>().min(100);
        calls > target
    };
    transcript.turns().iter().rposition(overflows).unwrap_or(0)
}
