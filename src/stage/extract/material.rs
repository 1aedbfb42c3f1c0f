//! Sources cut into the passages that are kept or dropped as one.

use std::cell::OnceCell;
use std::ops::Range;

use super::sources::{Source, Voice};
use super::terms::Terms;
use super::weights::{Setting, Weights};
use crate::stage::work::{Action, Origin, Step};
use crate::text::names::without_line_number;
use crate::text::passages::{self, Piece, Shape};
use crate::text::prose;
use crate::transcript::block::BlockCounter;

/// In a chat, calls and outputs are less than one part in this many.
const CHAT_SHARE: usize = 10;
/// A shorter line, such as a closing bracket, is found everywhere.
const LEAST_LINE: usize = 16;

pub(crate) struct Passage {
    pub source: usize,
    /// Where it is in the text of its source.
    pub range: Range<usize>,
    pub shape: Shape,
    /// The passage that must stay if this one does.
    pub needs: Option<usize>,
    /// If not, it stays only when another passage needs it.
    pub stands_alone: bool,
    /// The number of facts that it is expected to hold, or its worth on that scale.
    pub worth: f32,
    /// Its size where it stands and in a record, once those have been asked for.
    tokens: OnceCell<u32>,
    pub quoted_tokens: OnceCell<u32>,
}

pub(crate) struct Material<'m> {
    pub sources: &'m [Source<'m>],
    pub passages: Vec<Passage>,
    pub terms: Terms,
    pub weights: &'m Weights,
    pub counter: BlockCounter<'m>,
    pub is_chat: bool,
    /// The worth of a name that a later call will type.
    pub name_worth: f32,
    /// By source: where its passages start; and one more, where the last end.
    starts: Vec<usize>,
}

impl<'m> Material<'m> {
    /// Nothing in it has a worth yet.
    pub fn new(sources: &'m [Source<'m>], weights: &'m Weights, counter: BlockCounter<'m>) -> Self {
        let (mut passages, mut starts) = (Vec::new(), vec![0]);
        for (index, source) in sources.iter().enumerate() {
            let first = passages.len();
            passages.extend(pieces_of(source).into_iter().map(|piece| Passage {
                source: index,
                range: source.body.start + piece.range.start..source.body.start + piece.range.end,
                shape: piece.shape,
                needs: piece.needs.map(|needed| first + needed),
                stands_alone: piece.stands_alone,
                worth: 0.0,
                tokens: OnceCell::new(),
                quoted_tokens: OnceCell::new(),
            }));
            starts.push(passages.len());
        }
        let tokens = |is_counted: fn(&Source<'_>) -> bool| -> usize {
            sources.iter().filter(|source| is_counted(source)).map(|source| source.tokens).sum()
        };
        let of_tools =
            tokens(|source| matches!(source.voice, Voice::Call | Voice::Written | Voice::Output));
        let is_chat = of_tools * CHAT_SHARE < tokens(|source| source.voice.is_prose());
        let terms = Terms::default();
        let mut material = Self {
            sources,
            passages,
            terms,
            weights,
            counter,
            is_chat,
            name_worth: weights.setting(Setting::Name),
            starts,
        };
        (0..sources.len()).for_each(|source| material.tie_to_other_sources(source));
        material
    }

    pub fn passages_of(&self, source: usize) -> Range<usize> {
        self.starts[source]..self.starts[source + 1]
    }

    pub fn source_of(&self, passage: usize) -> &'m Source<'m> {
        &self.sources[self.passages[passage].source]
    }

    pub fn text(&self, passage: usize) -> &'m str {
        &self.source_of(passage).text[self.passages[passage].range.clone()]
    }

    /// The passage that tells the call which `source` belongs to.
    pub fn call_of(&self, source: &Source<'_>) -> Option<usize> {
        source.call.map(|call| self.starts[call.source])
    }

    /// 1 for a source in the latest turn, and less with age.
    pub fn recency(&self, source: &Source<'_>) -> f32 {
        let age = self.last_turn().saturating_sub(source.turns.0.midpoint(source.turns.1));
        1.0 / (1.0 + age as f32 / self.weights.setting(Setting::HalfLifeTurns))
    }

    /// The original number of the latest turn.
    pub fn last_turn(&self) -> usize {
        self.sources.last().map_or(0, |last| last.turns.1)
    }

    pub fn set_worthless(&mut self, source: usize) {
        self.passages_of(source).for_each(|passage| self.passages[passage].worth = 0.0);
    }

    /// The size of `passage` where it stands.
    pub fn tokens(&self, passage: usize) -> usize {
        let (source, own) = (self.source_of(passage), &self.passages[passage]);
        if self.passages_of(own.source).len() == 1 && own.range.len() == source.text.len() {
            return source.tokens;
        }
        *own.tokens.get_or_init(|| self.counter.counter.count(self.text(passage)) as u32) as usize
    }

    /// About the size of `passage`, with no counting.
    pub fn guessed_tokens(&self, passage: usize) -> usize {
        let source = self.source_of(passage);
        match source.text.len() {
            0 => source.tokens,
            bytes => (self.passages[passage].range.len() * source.tokens).div_ceil(bytes),
        }
    }

    /// Makes an announcement need the call that it announces, and a question its answer.
    fn tie_to_other_sources(&mut self, index: usize) {
        let source = &self.sources[index];
        let own = self.passages_of(index);
        if let (Voice::Call, Some(call)) = (source.voice, source.call) {
            // A call says little without its result. The state has the files, the deeds of tools,
            // and whatever still runs.
            let is_running = call.step.is_some_and(|step| step.running_ids().is_some());
            let edits =
                call.step.is_some_and(Step::has_changed_files) && !source.text.contains('…');
            let outcome = call.step.and_then(|step| step.outcome.as_ref());
            let is_silent = outcome.is_some_and(|outcome| outcome.is_whole);
            let does_work = call.is_shell && (call.action == Action::Acted || (edits && is_silent));
            // A search tells nothing by its exit code, or by the one file that it names.
            let verdict = source.verdict();
            let has_verdict = !verdict.is_empty()
                && (call.origin != Origin::Listing
                    || (verdict.contains(' ') && verdict != "exit 1"));
            self.passages[own.start].stands_alone =
                source.is_earlier || (!is_running && (has_verdict || does_work));
        }
        // Alone, the old text of a change would read as a deletion.
        if source.voice == Voice::Removed
            && !own.is_empty()
            && index > 0
            && self.sources[index - 1].voice == Voice::Written
        {
            self.passages[own.start].needs = Some(own.start - 1);
        }
        if !source.voice.is_prose() {
            return;
        }
        for passage in own.clone() {
            if self.passages[passage].shape == Shape::Announcement && source.voice != Voice::User {
                let call = source.call.filter(|call| call.action > Action::Planned);
                let is_last = passage + 1 == own.end;
                self.passages[passage].stands_alone = call.is_some() && is_last;
                if call.is_some() && is_last {
                    self.passages[passage].needs = self.call_of(source);
                }
            } else if source.voice != Voice::Summary && prose::is_question(self.text(passage)) {
                let answer = self.answer_to(passage);
                // A speaker who answers their own question needs it only as a lead-in.
                if answer == Some(passage + 1) && passage + 1 < own.end {
                    self.passages[passage].stands_alone &=
                        self.passages[passage].shape == Shape::Item;
                } else if self.passages[passage].needs.is_none() {
                    self.passages[passage].needs = answer;
                }
            }
        }
    }

    /// The first statement after the question `passage`: by the model itself, or by the other side.
    fn answer_to(&self, passage: usize) -> Option<usize> {
        let (index, source) = (self.passages[passage].source, self.source_of(passage));
        let asks_itself = source.voice == Voice::Assistant && !source.is_final;
        if asks_itself {
            return Some(passage + 1);
        }
        let next = self.sources.get(index + 1)?;
        if !next.voice.is_prose() || next.voice == source.voice {
            return None;
        }
        self.passages_of(index + 1)
            .find(|&at| self.passages[at].stands_alone && !prose::is_question(self.text(at)))
    }
}

fn pieces_of(source: &Source<'_>) -> Vec<Piece> {
    let text = &source.text[source.body.clone()];
    match source.voice {
        _ if source.is_out_of_reach => vec![Piece::new(0..text.len(), Shape::Lines)],
        Voice::User | Voice::Assistant | Voice::Summary => passages::of_prose(text),
        Voice::Call | Voice::Opaque => vec![Piece::new(0..text.len(), Shape::Lines)],
        Voice::Written | Voice::Removed => passages::of_output(text, false),
        Voice::Output | Voice::Harness => {
            let step = source.step();
            let is_log = |path: &str| {
                !path.contains('.')
                    || [".log", ".txt", ".out", ".err"].iter().any(|ending| path.contains(ending))
            };
            let is_code = step.is_some_and(|step| {
                step.effect.origin == Origin::File
                    && !step.has_failed()
                    && step.paths().next().is_some_and(|path| !is_log(path))
            });
            let mut pieces =
                passages::of_output(text, !is_code && !step.is_some_and(Step::has_passed));
            // If no line of a failed call reads as an error, its last passage most likely says why.
            if step.is_some_and(Step::has_failed)
                && pieces.iter().all(|piece| piece.shape != Shape::Failure)
                && let Some(last) = pieces.last_mut()
            {
                last.shape = Shape::Failure;
            }
            // Another agent often opens its report by announcing it.
            if let [first, _, ..] = &mut pieces[..]
                && source.call.is_some_and(|call| call.origin == Origin::Service)
                && let Some(line) =
                    text[first.range.clone()].lines().next().filter(|line| line.len() < 200)
                && prose::sentences(line)
                    .into_iter()
                    .any(|sentence| prose::is_announcement(line[sentence].trim()))
            {
                first.shape = Shape::Announcement;
            }
            pieces
        }
    }
}

/// The lines of `text` that are long enough to be recognised elsewhere, without line numbers.
pub(super) fn distinctive_lines(text: &str) -> impl Iterator<Item = &str> {
    // On one long line of JSON, each member is a line.
    let is_data = text.len() > 160 && !text.trim_ascii_end().contains('\n') && text.contains("\":");
    let ends = memchr::memchr_iter(if is_data { b',' } else { b'\n' }, text.as_bytes())
        .chain([text.len()]);
    let mut start = 0;
    let lines = ends.map(move |end| &text[std::mem::replace(&mut start, end + 1)..end]);
    let lines = lines.filter(|line| line.len() >= LEAST_LINE);
    lines
        .map(|line| without_line_number(line.trim_ascii()).trim_ascii_start())
        .filter(|line| line.len() >= LEAST_LINE)
}
