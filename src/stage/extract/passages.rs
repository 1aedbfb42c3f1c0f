//! A transcript as texts that each have one speaker, decoded and in the order of their turns.

use std::borrow::Cow;
use std::fmt::Write;

use memchr::memmem;
use rustc_hash::FxHashSet;

use super::paths::ShortPaths;
use crate::stage::block::prompts::{self, Prompt};
use crate::stage::work::{Action, Step};
use crate::text::arguments::Argument;
use crate::text::shorten::segments::as_displayed;
use crate::transcript::{CallSyntax, Part, PartId, PartKind, Role, Seal, Transcript, Turn};

/// Only the newest this many tokens, more than any context holds, are read line by line. Older
/// outputs are kept whole or not at all, which bounds the memory that a huge session takes.
const HORIZON_TOKENS: usize = 1_000_000;
/// The model's prose is a small part of a run and holds most of its facts, so it is read further back.
const PROSE_HORIZON_TOKENS: usize = 4 * HORIZON_TOKENS;
/// Short messages take more memory than their tokens show, so no more than this many are read.
const HORIZON_MESSAGES: usize = 40_000;

/// Whose words a passage holds.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub(super) enum Voice {
    User,
    Assistant,
    /// Its first line tells the call and its outcome. What it passed follows.
    Call,
    Output,
    /// Text in the user or system role that no person typed.
    Harness,
    /// The free text of an earlier block.
    Summary,
    /// Reasoning or a distant output: one unit that is not read.
    #[default]
    Opaque,
}

impl Voice {
    /// Whether its text is cut into sentences, and not into lines.
    pub fn is_prose(self) -> bool {
        matches!(self, Self::User | Self::Assistant | Self::Summary)
    }
}

pub(super) struct Passage<'t> {
    /// Its part, or the part that holds its block.
    pub at: PartId,
    pub voice: Voice,
    pub text: Cow<'t, str>,
    /// How many bytes of the text a record may quote.
    pub quotable: usize,
    /// The original numbers of the first and the last turn that it may be from.
    pub turns: (usize, usize),
    pub tokens: usize,
    /// It is from an earlier block.
    pub is_earlier: bool,
    /// It is the model's last word before it stopped.
    pub is_final: bool,
    /// What its call did, whether that failed, and whether it was a command.
    pub action: Action,
    pub has_failed: bool,
    pub is_shell: bool,
    /// The call that an output answers.
    pub call: Option<PartId>,
    /// The text that an edit took out of its file.
    pub replaced: String,
    /// A person's words as they are quoted whole.
    pub prompt: Option<Prompt>,
    /// Who of several people typed it, as in "ana: ", which the text starts with.
    pub speaker_bytes: usize,
}

impl<'t> Passage<'t> {
    pub fn new(at: PartId, voice: Voice, text: Cow<'t, str>, turns: (usize, usize)) -> Self {
        Self {
            at,
            voice,
            quotable: text.len(),
            tokens: text.len() / 4,
            text,
            turns,
            is_earlier: false,
            is_final: false,
            action: Action::default(),
            has_failed: false,
            is_shell: false,
            call: None,
            replaced: String::new(),
            prompt: None,
            speaker_bytes: 0,
        }
    }

    pub fn of_prompt(prompt: Prompt) -> Self {
        let passage = Self::new(
            prompt.at,
            Voice::User,
            prompt.text.clone().into(),
            (prompt.turn, prompt.turn),
        );
        Self { tokens: prompt.tokens, prompt: Some(prompt), ..passage }
    }
}

/// The passages of `transcript`. Turns that `may_fold` are passed over where they are far back
/// and later calls alone fill `target`.
pub(super) fn of<'t>(
    transcript: &'t Transcript<'t>,
    steps: &[Step],
    may_fold: impl Fn(usize) -> bool,
    target: usize,
) -> Vec<Passage<'t>> {
    let step_at = |at: PartId| Some(&steps[steps.binary_search_by_key(&at, |step| step.at).ok()?]);
    let reach = first_turn_in_reach(transcript, target);
    let paths = ShortPaths::of(steps);
    let mut ahead = transcript.tokens();
    let mut passages = Vec::new();
    for (index, message) in transcript.messages().iter().enumerate() {
        let (is_near, reads_prose) = (ahead <= HORIZON_TOKENS, ahead <= PROSE_HORIZON_TOKENS);
        ahead = ahead.saturating_sub(message.tokens());
        if transcript.messages().len() - index > HORIZON_MESSAGES {
            continue;
        }
        let is_past =
            !is_near && transcript.turn_of(index).is_some_and(|it| it < reach && may_fold(it));
        let turn = transcript.turn_number_of(index);
        let mut words = prompts::among(transcript, index..index + 1);
        for (at, part) in transcript.parts(index..index + 1) {
            let step = step_at(part.call.unwrap_or(at));
            let passage = |voice, text| Passage {
                tokens: part.tokens(),
                action: step.map(|step| step.action).unwrap_or_default(),
                has_failed: step.is_some_and(Step::has_failed),
                is_shell: step.is_some_and(|step| step.is_shell),
                call: part.call,
                ..Passage::new(at, voice, text, (turn, turn))
            };
            let is_spoken = part.kind() == PartKind::Text || part.syntax == CallSyntax::Prose;
            if is_spoken && message.role() == Role::Assistant && reads_prose {
                let (tokens, is_final) = (part.prose_tokens(), !message.has(PartKind::Call));
                passages.push(Passage {
                    tokens,
                    is_final,
                    ..passage(Voice::Assistant, part.prose())
                });
            }
            match (part.kind(), step) {
                _ if is_past => {}
                (PartKind::Reasoning, _) if part.seal == Seal::None => {
                    passages.push(passage(Voice::Opaque, "".into()))
                }
                (PartKind::Result | PartKind::Submission, _) if !is_near => {
                    passages.push(passage(Voice::Opaque, "".into()))
                }
                (PartKind::Result | PartKind::Submission, _) => {
                    let mut output = passage(Voice::Output, as_displayed(part.text()));
                    let is_told = step.is_some_and(says_all) || words.iter().any(|it| it.at == at);
                    let own_end = memmem::find(output.text.as_bytes(), b"<system-reminder>");
                    output.quotable = if is_told { 0 } else { own_end.unwrap_or(output.quotable) };
                    passages.push(output);
                }
                (PartKind::Call, Some(step)) if is_near => passages.push(with_call(
                    passage(Voice::Call, paths.told(step).into()),
                    part,
                    step,
                )),
                (PartKind::Text, _)
                    if is_near
                        && message.role() != Role::Assistant
                        && !(message.is_prompt() && part.is_typed()) =>
                {
                    let mut note = passage(Voice::Harness, part.own_text());
                    note.quotable *=
                        usize::from(!part.is_instructions() && !note.text.starts_with("<system"));
                    passages.push(note);
                }
                _ => {}
            }
        }
        let named = message.speaker().filter(|_| message.is_prompt());
        passages.extend(words.drain(..).map(|prompt| {
            let speaker_bytes = named.and(prompt.text.find(": ")).map_or(0, |end| end + 2);
            Passage { speaker_bytes, ..Passage::of_prompt(prompt) }
        }));
    }
    passages
}

/// Sorts by turn. A prompt that outlived its turn goes before what an earlier block tells of that.
pub(super) fn put_in_order(passages: &mut [Passage<'_>]) {
    let rank = |it: &Passage<'_>| (it.turns.0, it.is_earlier);
    if !passages.is_sorted_by_key(rank) {
        passages.sort_by_key(rank);
    }
}

/// Whether the line that tells `step`, or the state, leaves nothing to quote of its output.
fn says_all(step: &Step) -> bool {
    let is_receipt = step.action == Action::Changed && !step.is_shell && !step.has_failed();
    is_receipt
        || step.action == Action::Planned
        || step.outcome.as_ref().is_some_and(|it| it.is_whole || it.was_refused)
}

/// `passage`, which has the line that tells a call, with what may be quoted of it and then the rest.
fn with_call<'t>(mut passage: Passage<'t>, call: &Part<'_>, step: &Step) -> Passage<'t> {
    let (mut text, mut hidden) = (format!("{}\n", passage.text), String::new());
    let was_in_vain =
        step.action == Action::Changed && step.has_failed() && step.changed.is_empty();
    let is_edit = step.action == Action::Changed && !step.is_shell;
    let arguments = call.arguments();
    let [unchanged, written] = ["old", "new"].map(|side| -> FxHashSet<&str> {
        let texts = arguments.iter().filter(|it| is_edit && it.key.starts_with(side));
        texts.flat_map(|it| it.value.lines()).map(str::trim).collect()
    });
    for Argument { key, value } in &arguments {
        let is_patch = is_edit && (value.contains("*** Begin Patch") || value.contains("\n@@"));
        // A patch inside a script has its line ends escaped.
        let is_escaped = is_patch && value.contains("*** Begin Patch\\n");
        let value =
            if is_escaped { crate::text::escapes::unescape(value) } else { Cow::from(value) };
        // Beside a command there is only how to run it, of which a limit is worth knowing.
        let is_setting = step.is_shell && !["", "command", "cmd", "commands"].contains(&&**key);
        if is_setting && value.parse::<u32>().is_ok() {
            let _ = writeln!(text, "{key}: {value}");
            continue;
        }
        for line in value.lines() {
            let is_old = is_edit && (key.starts_with("old") || is_patch && line.starts_with('-'));
            let chained = line.contains('&').then(|| line.rsplit(" && ").next()).flatten();
            let is_told = step.subject.contains(chained.unwrap_or(line).trim());
            let is_hidden =
                is_old || unchanged.contains(line.trim()) || is_told || was_in_vain || is_setting;
            match line.strip_prefix('+') {
                Some(added) if is_patch && !is_hidden => text.extend([added, "\n"]),
                _ if is_hidden || is_patch => hidden.extend([line, "\n"]),
                _ => text.extend([line, "\n"]),
            }
            // What an edit takes out and puts back is still there.
            if is_old && !was_in_vain && !written.contains(line.trim()) {
                passage.replaced.extend([line.trim_start_matches('-'), "\n"]);
            }
        }
    }
    passage.quotable =
        if step.action == Action::Planned && !step.has_failed() { 0 } else { text.len() };
    passage.text = (text + &hidden).into();
    passage
}

/// The turns before this one are folded, since the calls of later ones are enough to fill the
/// target. A large call counts for little, as its turn may be folded out of order.
fn first_turn_in_reach(transcript: &Transcript<'_>, target: usize) -> usize {
    let mut calls = 0;
    let overflows = |turn: &Turn| {
        let own = transcript.parts(turn.messages()).filter(|(_, it)| it.kind() == PartKind::Call);
        calls += own.map(|(_, call)| call.tokens()).sum::<usize>().min(100);
        calls > target
    };
    transcript.turns().iter().rposition(overflows).unwrap_or(0)
}

/// What becomes of a passage.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(super) enum Place {
    Stays,
    /// It stays with only the units that are picked.
    Thinned,
    /// It goes, and the units that are picked are in the record.
    Recorded,
    /// It is a prompt that the record has whole.
    Quoted,
    Gone,
}
