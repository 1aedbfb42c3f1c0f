//! Which parts of the turns that stay may be thinned, and how small that makes each turn.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::material::Material;
use super::sources::{Source, Voice};
use crate::chain::Context;
use crate::policy::Output;
use crate::text::shorten::cut::{Limits, MARKER_TOKENS};
use crate::text::shorten::gaps;
use crate::transcript::{Fold, PartId, PartKind, Plan, Purpose, Replacement, Seal};

/// An output this small is kept whole, since a marker would save next to nothing.
const SMALL_OUTPUT: usize = 48;
/// A limit of fewer lines or tokens holds no passage, so the output keeps its head and tail.
const FEW_LINES: usize = 12;
const FEW_TOKENS: usize = 150;
/// Old reasoning and pastes stay while the middle's calls and prose take no more of the room.
const COMFORTABLE_SHARE: f64 = 0.6;

pub(super) struct Thinning {
    /// The one line that stands for it when no passage stays.
    pub blank: Arc<Replacement>,
    pub blank_tokens: usize,
    /// The tokens beyond the marker that are reserved for it, because it is in a kept zone.
    pub reserved: usize,
    pub limits: Limits,
    /// The size of the wrapping that stays with any passage.
    pub wrapping_tokens: usize,
    pub wrapping_lines: usize,
    /// It ends in a harness's reminder, which is always cut.
    pub has_reminder: bool,
}

#[derive(Default)]
pub(super) struct Thinnings {
    /// By turn: its size with every thinnable part blank.
    pub skeletons: Vec<usize>,
    /// What the target leaves for the middle, beside the kept zones and what is reserved for them.
    pub room: usize,
    by_source: FxHashMap<usize, Thinning>,
    /// The source of each output and of each piece of reasoning that was read.
    sources: FxHashMap<PartId, usize>,
}

impl Thinnings {
    /// `room` is what the target leaves beyond the smallest plan. Old pastes are thinned in `plan`.
    pub fn new(
        context: &Context<'_>,
        material: &Material<'_>,
        room: usize,
        plan: &mut Plan,
    ) -> Self {
        let (transcript, budget) = (context.transcript(), &context.budget);
        let skeletons = (0..transcript.turns().len())
            .map(|turn| transcript.turns()[turn].tokens() - budget.lost_reasoning(turn));
        let thinnable = material.sources.iter().enumerate().filter(|(_, source)| {
            matches!(source.voice, Voice::Output | Voice::Opaque) && !source.is_earlier
        });
        let mut thinnings = Self {
            skeletons: skeletons.collect(),
            room,
            by_source: FxHashMap::default(),
            sources: thinnable.map(|(index, source)| (source.at, index)).collect(),
        };
        thinnings.allow_thinning_outputs(context, material);
        let middle: usize = budget.zones().middle().map(|turn| thinnings.skeletons[turn]).sum();
        if context.purpose() == Purpose::Replay
            && middle as f64 > thinnings.room as f64 * COMFORTABLE_SHARE
        {
            thinnings.allow_cutting_reasoning(context, material);
            thinnings.thin_old_pastes(context, plan);
        }
        thinnings
    }

    pub fn of(&self, source: usize) -> Option<&Thinning> {
        self.by_source.get(&source)
    }

    /// Blanks in `plan` all that stays and may be thinned. Returns the tokens that are reserved.
    pub fn blank_all(
        &self,
        context: &Context<'_>,
        material: &Material<'_>,
        fold: &Fold,
        plan: &mut Plan,
    ) -> usize {
        let mut reserved = 0;
        for (&source, thinning) in &self.by_source {
            let at = material.sources[source].at;
            if !fold.removes(at.message) {
                plan.replaced.insert(at, thinning.blank.clone());
                reserved += thinning.reserved;
            }
        }
        // A turn that was out of reach can still stay, to keep the roles in order.
        let stays = |at: PartId| !fold.removes(at.message) && !self.sources.contains_key(&at);
        for output in context.budget.outputs().all().iter().filter(|output| stays(output.at)) {
            plan.replaced.extend(context.budget.tightest_cut(output).map(|cut| (output.at, cut)));
        }
        reserved
    }

    /// In the middle any output may go. In a kept zone one keeps as many tokens as its head and
    /// tail would have. Zones that had to give way reserve that only for their newest outputs.
    fn allow_thinning_outputs(&mut self, context: &Context<'_>, material: &Material<'_>) {
        let budget = &context.budget;
        let is_kept = |output: &Output| {
            !budget.zones().is_middle(output.turn) || budget.is_forced() || output.is_guarded()
        };
        let allowed =
            |output: &Output| budget.outputs().size(output, budget.tightest_cut(output).as_ref());
        let gives_way = |output: &Output| {
            budget.zones().output_cap.is_some()
                && !budget.zones().is_middle(output.turn)
                && !output.is_guarded()
                && context.may_shorten(output.turn)
        };
        let negotiable: usize =
            budget.outputs().all().iter().filter(|output| gives_way(output)).map(allowed).sum();
        let mut for_newest = (self.room + negotiable) / 16;
        for output in budget.outputs().all().iter().rev() {
            let Some(&source) = self.sources.get(&output.at) else { continue };
            let allowance = if is_kept(output) { allowed(output) } else { 0 };
            let mut reserved = allowance;
            if gives_way(output) {
                reserved = allowance.min(for_newest);
                for_newest -= reserved;
            }
            let is_cut_anyway = is_kept(output) && budget.tightest_cut(output).is_some()
                || budget.exact_cut(output).is_some();
            let has_reminder =
                || material.sources[source].text.trim_end().ends_with("</system-reminder>");
            let is_cut_anyway = is_cut_anyway || (gives_way(output) && has_reminder());
            if (is_cut_anyway || output.tokens > reserved.max(SMALL_OUTPUT))
                && let Some(thinning) =
                    thinning_of(context, output, &material.sources[source], reserved)
            {
                self.room += allowance.saturating_sub(thinning.blank_tokens + thinning.reserved);
                self.allow_thinning(context, output.at, thinning);
            }
        }
    }

    /// Old reasoning is worth less than the turns that would otherwise be folded for it.
    fn allow_cutting_reasoning(&mut self, context: &Context<'_>, material: &Material<'_>) {
        let transcript = context.transcript();
        let turns = context.budget.zones().middle();
        for (at, part) in
            turns.flat_map(|turn| transcript.parts(transcript.turns()[turn].messages()))
        {
            let is_open =
                part.kind() == PartKind::Reasoning && part.seal == Seal::None && !part.is_fixed;
            if is_open
                && part.tokens() > SMALL_OUTPUT
                && let Some(&source) = self.sources.get(&at)
                && let Some(thinning) =
                    blank_of(context, &material.sources[source], 0, Limits::NONE)
            {
                self.allow_thinning(context, at, thinning);
            }
        }
    }

    fn thin_old_pastes(&mut self, context: &Context<'_>, plan: &mut Plan) {
        let transcript = context.transcript();
        for turn in context.budget.zones().middle() {
            for (at, thinned) in context.budget.old_pastes(transcript.turns()[turn].messages()) {
                let Some(part) = transcript.part(at) else { continue };
                let saved = part.tokens().saturating_sub(thinned.size(part, transcript.counter()));
                self.skeletons[turn] = self.skeletons[turn].saturating_sub(saved);
                plan.pastes.insert(at, thinned);
            }
        }
    }

    fn allow_thinning(&mut self, context: &Context<'_>, at: PartId, thinning: Thinning) {
        let transcript = context.transcript();
        let (Some(&source), Some(part)) = (self.sources.get(&at), transcript.part(at)) else {
            return;
        };
        if let Some(skeleton) = transcript.turn_of(at.message).map(|turn| &mut self.skeletons[turn])
        {
            *skeleton = (*skeleton + thinning.blank_tokens).saturating_sub(part.tokens());
        }
        self.by_source.insert(source, thinning);
    }
}

fn thinning_of(
    context: &Context<'_>,
    output: &Output,
    source: &Source<'_>,
    reserved: usize,
) -> Option<Thinning> {
    let budget = &context.budget;
    let limits = budget.exact_limits(output);
    let mut thinning = blank_of(context, source, reserved, limits)?;
    let has_attachments = context.transcript().part(output.at)?.attachment_tokens() > 0;
    let is_tight = reserved > 0 && (limits.lines < FEW_LINES || limits.tokens < FEW_TOKENS);
    if has_attachments || is_tight || thinning.blank_tokens > limits.tokens {
        // These have rules of their own, which the policy's cut knows.
        let cap = if has_attachments { reserved } else { 0 };
        let tightest = budget.tightest_cut(output).filter(|_| reserved > 0);
        thinning.blank = tightest.or_else(|| budget.outputs().cut(output, limits.capped(cap)))?;
        thinning.blank_tokens = budget.outputs().size(output, Some(&thinning.blank));
        thinning.reserved = 0;
    }
    Some(thinning)
}

fn blank_of(
    context: &Context<'_>,
    source: &Source<'_>,
    reserved: usize,
    limits: Limits,
) -> Option<Thinning> {
    let transcript = context.transcript();
    let part = transcript.part(source.at)?;
    let text =
        if source.voice == Voice::Opaque { part.text() } else { source.text.as_ref().into() };
    let blank = if let Some(data) = part.data(&text, source.turns.0) {
        let least = data.keep_ranges(&[]);
        (least.len() < text.len()).then(|| Replacement::of_data(least))?
    } else {
        let marker = gaps::keep_ranges(&text, &[], source.turns.0);
        Replacement::new(match source.call.and_then(|call| call.step) {
            Some(step) => gaps::described(marker, &step.what_was_printed()),
            None => marker,
        })
    };
    let blank_tokens = blank.size(part, transcript.counter());
    let wrapping = [&source.text[..source.body.start], closing_tags(source)];
    let has_reminder = source.body.end + wrapping[1].len() < source.text.len();
    if blank.text.trim().is_empty() && part.attachment_tokens() == 0 {
        return None;
    }
    let mut wrapping_tokens = wrapping.iter().map(|text| transcript.counter().count(text)).sum();
    let mut wrapping_lines = wrapping.into_iter().map(gaps::line_count).sum();
    if has_reminder {
        wrapping_tokens += MARKER_TOKENS;
        wrapping_lines += 1;
    }
    let reserved = reserved.saturating_sub(blank_tokens);
    Some(Thinning {
        blank,
        blank_tokens,
        reserved,
        limits,
        wrapping_tokens,
        wrapping_lines,
        has_reminder,
    })
}

/// The wrapping after the body of an output, up to any reminder that a harness added.
pub(super) fn closing_tags<'s>(source: &'s Source<'_>) -> &'s str {
    let rest = &source.text[source.body.end..];
    rest.split_once("<system-reminder>").map_or(rest, |(tags, _)| tags)
}
