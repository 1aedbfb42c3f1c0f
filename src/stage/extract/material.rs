//! The transcript as `extract` sees it: sources of text, cut into pieces.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::ops::Range;
use std::sync::Arc;

use super::index::Index;
use super::signals;
use super::steps::{self, Step};
use crate::chain::Context;
use crate::policy::Output;
use crate::text::arguments::Argument;
use crate::text::cut::Limits;
use crate::text::gaps;
use crate::text::segments::{as_displayed, segments};
use crate::tokens::TokenCounter;
use crate::transcript::{
    CallSyntax, Part, PartId, PartKind, Purpose, Replacement, Role, Seal, Turn,
};

/// Only the newest this many tokens, more than any context holds, are read line by line. Older
/// outputs are kept whole or not at all, which bounds the memory that a huge session takes.
const HORIZON_TOKENS: usize = 1_000_000;
/// An output this small is kept whole, since a marker would save next to nothing.
const SMALL_OUTPUT: usize = 32;
/// What a mention is worth halves over this many turns, and then falls ever more slowly.
const HALF_LIFE_TURNS: f32 = 18.0;

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(super) enum Kind {
    /// What the user, the system or the model said.
    Prose,
    Call,
    Output,
    /// Reasoning or a distant output: one piece that is not read.
    Opaque,
}

pub(super) struct Decoded<'t> {
    at: PartId,
    kind: Kind,
    text: Cow<'t, str>,
    arguments: Vec<Argument>,
}

/// The text of one part.
pub(super) struct Source<'m> {
    pub at: PartId,
    pub kind: Kind,
    pub text: &'m str,
    /// A call's text is their values.
    pub arguments: &'m [Argument],
    /// The original number of its turn.
    pub turn: usize,
    /// 1 for the latest turn, and less with age.
    pub recency: f32,
    pub tokens: usize,
    pub pieces: Range<usize>,
    /// The index of the call that it is, or answers.
    pub step: Option<usize>,
    /// It is the model's own prose; and the last word of a turn with no call.
    pub is_response: bool,
    pub is_final_answer: bool,
    pub is_in_scope: bool,
    /// How it may be thinned, if it may.
    pub thinning: Option<Thinning>,
}

pub(super) struct Thinning {
    /// The marker alone.
    pub blank: Arc<Replacement>,
    pub blank_tokens: usize,
    /// The tokens beyond the marker that its zone assures it of.
    pub assured: usize,
    pub limits: Limits,
}

/// A line, or a part of a long one.
pub(super) struct Piece<'m> {
    pub text: &'m str,
    pub source: usize,
    /// What it is worth apart from the names and the line that it holds.
    pub worth: f32,
    /// How much it tells of what happened.
    pub story: f32,
    /// The share of their worth that its names and its line have here: less in an outdated copy.
    pub currency: f32,
    /// Its size where a digest quotes it.
    pub quoted_tokens: OnceCell<u32>,
    tokens: OnceCell<u32>,
}

pub(super) struct Material<'m> {
    pub sources: Vec<Source<'m>>,
    pub pieces: Vec<Piece<'m>>,
    pub index: Index<'m>,
    pub steps: Vec<Step>,
    /// By turn: its size with every thinnable part blank.
    pub skeletons: Vec<usize>,
    /// What the target leaves for the middle, beside the kept zones and what they are assured of.
    pub room: usize,
    pub purpose: Purpose,
    pub counter: &'m dyn TokenCounter,
}

/// Decodes what will be read, for a [`Material`] to borrow.
pub(super) fn decode<'t>(context: &Context<'t>) -> Vec<Decoded<'t>> {
    let transcript = context.transcript();
    let mut ahead = transcript.tokens();
    let mut decoded = Vec::new();
    let reach = first_turn_in_reach(context);
    for (at, part) in transcript.parts(0..transcript.messages().len()) {
        let is_near = ahead <= HORIZON_TOKENS;
        ahead = ahead.saturating_sub(part.tokens());
        let is_past = |turn| turn < reach && context.layout.zones.is_middle(turn);
        if !is_near && transcript.turn_of(at.message).is_some_and(is_past) {
            continue;
        }
        let mut add = |kind, text| decoded.push(Decoded { at, kind, text, arguments: Vec::new() });
        match part.kind() {
            PartKind::Reasoning if part.seal == Seal::None => add(Kind::Opaque, "".into()),
            PartKind::Result | PartKind::Submission if !is_near => add(Kind::Opaque, "".into()),
            PartKind::Result | PartKind::Submission => add(Kind::Output, as_displayed(part.text())),
            PartKind::Text if is_near => add(Kind::Prose, part.text()),
            PartKind::Call if is_near => {
                if part.syntax == CallSyntax::Prose {
                    add(Kind::Prose, part.prose());
                }
                let arguments = part.arguments();
                let text = arguments.iter().flat_map(|argument| [&argument.value, "\n"]).collect();
                decoded.push(Decoded { at, kind: Kind::Call, text, arguments });
            }
            _ => {}
        }
    }
    decoded
}

/// The turns before this one are folded, since the calls of later ones are enough to fill the
/// target. A large call counts for little, as its turn may be folded out of order.
fn first_turn_in_reach(context: &Context<'_>) -> usize {
    let transcript = context.transcript();
    let mut calls = 0;
    let overflows = |turn: &Turn| {
        let own = transcript.parts(turn.messages()).filter(|(_, it)| it.kind() == PartKind::Call);
        calls += own.map(|(_, call)| call.tokens()).sum::<usize>().min(100);
        calls > context.target()
    };
    transcript.turns().iter().rposition(overflows).unwrap_or(0)
}

impl<'m> Material<'m> {
    /// `room` is what the target leaves beyond the smallest plan.
    pub fn new(context: &'m Context<'m>, decoded: &'m [Decoded<'m>], room: usize) -> Self {
        let (transcript, layout) = (context.transcript(), &context.layout);
        let mut pieces = Vec::new();
        let mut sources = Vec::with_capacity(decoded.len());
        for Decoded { at, kind, text, arguments } in decoded {
            let turn = transcript.turn_of(at.message);
            let message = &transcript.messages()[at.message];
            let first = pieces.len();
            let ranges = segments(text).chain((*kind == Kind::Opaque).then_some(0..0));
            let piece = |range| Piece {
                text: &text[range],
                source: sources.len(),
                worth: 0.0,
                story: 0.0,
                currency: 1.0,
                quoted_tokens: OnceCell::new(),
                tokens: OnceCell::new(),
            };
            pieces.extend(ranges.map(piece));
            let age = transcript.turns().len() - turn.map_or(0, |turn| turn + 1);
            let is_response = message.role() == Role::Assistant && *kind == Kind::Prose;
            sources.push(Source {
                at: *at,
                kind: *kind,
                text,
                arguments,
                turn: transcript.turn_number_of(at.message),
                recency: 1.0 / (1.0 + age as f32 / HALF_LIFE_TURNS),
                tokens: transcript.part(*at).map_or(0, Part::tokens),
                pieces: first..pieces.len(),
                step: None,
                is_response,
                is_final_answer: is_response && !message.has(PartKind::Call),
                is_in_scope: turn.is_some_and(|turn| turn >= layout.zones.in_scope),
                thinning: None,
            });
        }
        let steps = steps::find(transcript, &mut sources);
        let index = Index::new(&sources, &pieces);
        signals::appraise(&sources, &mut pieces, &index, &steps, context.focus());
        let skeletons = (0..transcript.turns().len())
            .map(|turn| transcript.turns()[turn].tokens() - layout.lost_reasoning(turn));
        let (purpose, counter) = (context.purpose(), transcript.counter());
        let mut material = Self {
            sources,
            pieces,
            index,
            steps,
            skeletons: skeletons.collect(),
            room,
            purpose,
            counter,
        };

        material.allow_thinning_outputs(context);
        let middle: usize = layout.zones.middle().map(|turn| material.skeletons[turn]).sum();
        if purpose == Purpose::Replay
            && middle as f64 > material.room as f64 * super::COMFORTABLE_SHARE
        {
            material.allow_cutting_reasoning(context);
        }
        material
    }

    /// The size of a piece.
    pub fn tokens(&self, piece: usize) -> usize {
        let Piece { text, source, tokens, .. } = &self.pieces[piece];
        match self.sources[*source].kind {
            Kind::Opaque => self.sources[*source].tokens,
            _ => *tokens.get_or_init(|| self.counter.count(text) as u32) as usize,
        }
    }

    /// In the middle any output may go. In a kept zone one keeps as many tokens as its head and
    /// tail would have. Zones that had to give way assure only their newest outputs of that.
    fn allow_thinning_outputs(&mut self, context: &Context<'_>) {
        let layout = &context.layout;
        let is_kept = |output: &Output| {
            !layout.zones.is_middle(output.turn) || layout.is_forced || output.is_submission
        };
        let allowed =
            |output: &Output| layout.outputs.size(output, layout.tightest_cut(output).as_ref());
        let gives_way = |output: &Output| {
            layout.zones.output_cap.is_some()
                && !layout.zones.is_middle(output.turn)
                && !output.is_submission
                && context.may_shorten(output.turn)
        };
        let negotiable: usize =
            layout.outputs.all().iter().filter(|output| gives_way(output)).map(allowed).sum();
        let mut for_newest = (self.room + negotiable) / 8;
        for output in layout.outputs.all().iter().rev() {
            let Some(source) = self.source_at(output.at) else { continue };
            let allowance = if is_kept(output) { allowed(output) } else { 0 };
            let assured = if gives_way(output) { allowance.min(for_newest) } else { allowance };
            for_newest -= if gives_way(output) { assured } else { 0 };
            let is_cut_anyway = is_kept(output) && layout.tightest_cut(output).is_some()
                || layout.exact_cut(output).is_some();
            let thinning = (is_cut_anyway || output.tokens > assured.max(SMALL_OUTPUT))
                .then(|| thinning_of(context, output, self.sources[source].text, assured));
            if let Some(thinning) = thinning.flatten() {
                self.room += allowance.saturating_sub(thinning.blank_tokens + thinning.assured);
                self.allow_thinning(context, output.at, Some(thinning));
            }
        }
    }

    /// Old reasoning is worth less than the turns that would otherwise be folded for it.
    fn allow_cutting_reasoning(&mut self, context: &Context<'_>) {
        let transcript = context.transcript();
        for turn in context.layout.zones.middle() {
            let parts = transcript.parts(transcript.turns()[turn].messages());
            for (at, part) in parts
                .filter(|(_, part)| part.kind() == PartKind::Reasoning && part.seal == Seal::None)
            {
                let thinning = (part.tokens() > SMALL_OUTPUT)
                    .then(|| blank_of(context, at, "", 0, Limits::NONE));
                self.allow_thinning(context, at, thinning.flatten());
            }
        }
    }

    pub fn source_at(&self, at: PartId) -> Option<usize> {
        self.sources.binary_search_by_key(&at, |source| source.at).ok()
    }

    fn allow_thinning(&mut self, context: &Context<'_>, at: PartId, thinning: Option<Thinning>) {
        let (Some(thinning), Some(found)) = (thinning, self.source_at(at)) else {
            return;
        };
        let source = &mut self.sources[found];
        if let Some(skeleton) =
            context.transcript().turn_of(at.message).map(|turn| &mut self.skeletons[turn])
        {
            *skeleton = (*skeleton + thinning.blank_tokens).saturating_sub(source.tokens);
        }
        source.thinning = Some(thinning);
    }
}

fn thinning_of(
    context: &Context<'_>,
    output: &Output,
    decoded: &str,
    assured: usize,
) -> Option<Thinning> {
    let layout = &context.layout;
    let limits = layout.exact_limits(output);
    let mut thinning = blank_of(context, output.at, decoded, assured, limits)?;
    let has_attachments = context.transcript().part(output.at)?.attachment_tokens() > 0;
    if has_attachments || thinning.blank_tokens > limits.tokens {
        // These have rules of their own, which the policy's cut knows.
        let cap = if has_attachments { assured } else { 0 };
        let tightest = layout.tightest_cut(output).filter(|_| assured > 0);
        thinning.blank = tightest.or_else(|| layout.outputs.cut(output, limits.capped(cap)))?;
        thinning.blank_tokens = layout.outputs.size(output, Some(&thinning.blank));
        thinning.assured = 0;
    }
    Some(thinning)
}

/// `decoded` is the part's text, or nothing if it has not been read.
fn blank_of(
    context: &Context<'_>,
    at: PartId,
    decoded: &str,
    assured: usize,
    limits: Limits,
) -> Option<Thinning> {
    let transcript = context.transcript();
    let part = transcript.part(at)?;
    let text = if decoded.is_empty() { part.text() } else { decoded.into() };
    let blank =
        Replacement::new(gaps::keep_ranges(&text, &[], transcript.turn_number_of(at.message)));
    let blank_tokens = blank.size(part, transcript.counter());
    let is_sound = !blank.text.trim().is_empty() || part.attachment_tokens() > 0;
    is_sound.then(|| Thinning {
        blank,
        blank_tokens,
        assured: assured.saturating_sub(blank_tokens),
        limits,
    })
}
