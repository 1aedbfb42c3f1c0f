//! The tool outputs of a transcript, and their head and tail under a given limit. Each cut is
//! made and counted once, however often sizes are asked for.

use std::cell::RefCell;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::config::CompactionConfig;
use crate::text::shorten::cut::{self, Limits, MARKER_TOKENS};
use crate::text::shorten::gaps;
use crate::transcript::{PartId, PartKind, Replacement, Transcript};

/// A tool's output or a closing submission.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Output {
    pub at: PartId,
    /// The index of its turn.
    pub turn: usize,
    pub tokens: usize,
    pub is_submission: bool,
    /// It holds a person's words.
    pub is_answer: bool,
}

impl Output {
    /// Whether it is cut only as a last resort.
    pub fn is_guarded(&self) -> bool {
        self.is_submission || self.is_answer
    }
}

pub(crate) struct Outputs<'t> {
    transcript: &'t Transcript<'t>,
    list: Vec<Output>,
    /// The limits that hold whatever the target: those that the user set, or all when forced.
    pub exact: Limits,
    /// Those and the defaults.
    pub usual: Limits,
    cuts: RefCell<Cuts>,
}

type Cuts = FxHashMap<(PartId, Limits), Option<Arc<Replacement>>>;

impl<'t> Outputs<'t> {
    pub(super) fn new(
        transcript: &'t Transcript<'t>,
        config: &CompactionConfig,
        is_forced: bool,
    ) -> Self {
        let limit = |value: usize| if value == 0 { usize::MAX } else { value };
        let usual =
            Limits { lines: limit(config.tool_lines()), tokens: limit(config.tool_tokens()) };
        let set = Limits {
            lines: limit(config.tool_output_max_lines.unwrap_or(0)),
            tokens: limit(config.tool_output_max_tokens.unwrap_or(0)),
        };
        let list = transcript.turns().iter().enumerate().flat_map(|(turn, found)| {
            transcript.parts(found.messages()).filter_map(move |(at, part)| {
                let is_submission = part.kind() == PartKind::Submission;
                let is_answer = transcript.answer_at(at).is_some();
                let output = Output { at, turn, tokens: part.tokens(), is_submission, is_answer };
                let is_output = is_submission || part.kind() == PartKind::Result;
                (is_output && !part.is_fixed).then_some(output)
            })
        });
        let exact = if is_forced { usual } else { set };
        Self { transcript, list: list.collect(), exact, usual, cuts: RefCell::default() }
    }

    /// Every output, oldest first.
    pub fn all(&self) -> &[Output] {
        &self.list
    }

    pub fn find(&self, at: PartId) -> Option<&Output> {
        self.list.get(self.list.binary_search_by_key(&at, |output| output.at).ok()?)
    }

    pub fn of_turn(&self, turn: usize) -> &[Output] {
        let start = self.list.partition_point(|output| output.turn < turn);
        let end = self.list.partition_point(|output| output.turn <= turn);
        &self.list[start..end]
    }

    /// The size of `output` with `cut`, or whole.
    pub fn size(&self, output: &Output, cut: Option<&Arc<Replacement>>) -> usize {
        let size = cut.zip(self.transcript.part(output.at));
        size.map_or(output.tokens, |(cut, part)| cut.size(part, self.transcript.counter()))
    }

    /// The head and tail of `output` within `limits`, unless it is within them already.
    pub fn cut(&self, output: &Output, limits: Limits) -> Option<Arc<Replacement>> {
        if limits == Limits::NONE || (output.tokens <= limits.tokens && limits.lines == usize::MAX)
        {
            return None;
        }
        let mut cuts = self.cuts.borrow_mut();
        cuts.entry((output.at, limits)).or_insert_with(|| self.make_cut(output, limits)).clone()
    }

    /// The same, if that makes `output` smaller.
    pub fn saving_cut(&self, output: &Output, limits: Limits) -> Option<Arc<Replacement>> {
        self.cut(output, limits).filter(|cut| self.size(output, Some(cut)) < output.tokens)
    }

    fn make_cut(&self, output: &Output, limits: Limits) -> Option<Arc<Replacement>> {
        let part = self.transcript.part(output.at)?;
        let counter = self.transcript.counter();
        let turn = self.transcript.turn_number_of(output.at.message);
        let original = part.text();
        if let Some(data) = part.data(&original, turn) {
            let (json, tokens) = data.head_and_tail(output.tokens, limits.tokens, counter);
            return (output.tokens > limits.tokens && tokens < output.tokens)
                .then(|| Replacement::of_data(json));
        }
        // Two markers are the least that such an output is cut to.
        let is_shortest = gaps::has_attachment_marker(&original)
            && output.tokens <= 2 * MARKER_TOKENS
            && self.exact.allow(&original, output.tokens);
        if is_shortest || limits.allow(&original, output.tokens) {
            return None;
        }
        let attached = part.attachment_tokens();
        let own_tokens = output.tokens - attached;
        let drops_attachments = attached > limits.tokens / 2 && output.tokens > limits.tokens;
        let taken = if drops_attachments { MARKER_TOKENS } else { attached };
        let for_text = limits.capped(limits.tokens.saturating_sub(taken));
        let (mut text, mut tokens) = match for_text.allow(&original, own_tokens) {
            true => (original.to_string(), own_tokens),
            false => cut::head_and_tail(&original, own_tokens, for_text, turn, counter),
        };
        if drops_attachments {
            text = format!("{} {}", text.trim_end(), gaps::attachment_marker(turn))
                .trim_start()
                .to_owned();
            tokens = counter.count(&text);
        }
        if tokens > self.exact.tokens && limits.tokens <= self.exact.tokens && !output.is_submission
        {
            // Markers can be longer than what they stand for, and then nothing is gained.
            if self.exact.allow(&original, output.tokens) {
                return None;
            }
            gaps::ELLIPSIS.clone_into(&mut text);
            tokens = counter.count(&text);
        }
        let is_new = (text != original || drops_attachments) && !text.trim().is_empty();
        is_new.then(|| Replacement::counted(text, tokens, drops_attachments))
    }
}
