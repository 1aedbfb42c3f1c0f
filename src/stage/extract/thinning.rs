//! Which parts of the turns that stay may be thinned, and how small that makes each turn.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::material::Material;
use super::passages::Voice;
use crate::chain::Context;
use crate::policy::Output;
use crate::text::shorten::cut::Limits;
use crate::text::shorten::gaps;
use crate::transcript::{Fold, PartId, PartKind, Plan, Purpose, Replacement, Seal};

/// An output this small is kept whole, since a marker would save next to nothing.
const SMALL_OUTPUT: usize = 32;
/// Old reasoning and pastes stay while the middle's calls and prose take no more of the room.
const COMFORTABLE_SHARE: f64 = 0.6;

pub(super) struct Thinning {
    /// The marker alone.
    pub blank: Arc<Replacement>,
    pub blank_tokens: usize,
    /// The tokens beyond the marker that its zone assures it of.
    pub assured: usize,
    pub limits: Limits,
}

#[derive(Default)]
pub(super) struct Thinnings {
    /// By turn: its size with every thinnable part blank.
    pub skeletons: Vec<usize>,
    /// What the target leaves for the middle, beside the kept zones and what they are assured of.
    pub room: usize,
    by_passage: FxHashMap<usize, Thinning>,
    /// The passage of each output and of each piece of reasoning that was read.
    passages: FxHashMap<PartId, usize>,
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
        let thinnable = material.passages.iter().enumerate().filter(|(_, passage)| {
            matches!(passage.voice, Voice::Output | Voice::Opaque) && !passage.is_earlier
        });
        let mut thinnings = Self {
            skeletons: skeletons.collect(),
            room,
            by_passage: FxHashMap::default(),
            passages: thinnable.map(|(index, passage)| (passage.at, index)).collect(),
        };
        thinnings.allow_thinning_outputs(context, material);
        let middle: usize = budget.zones.middle().map(|turn| thinnings.skeletons[turn]).sum();
        if context.purpose() == Purpose::Replay
            && middle as f64 > thinnings.room as f64 * COMFORTABLE_SHARE
        {
            thinnings.allow_cutting_reasoning(context);
            thinnings.thin_old_pastes(context, plan);
        }
        thinnings
    }

    pub fn of(&self, passage: usize) -> Option<&Thinning> {
        self.by_passage.get(&passage)
    }

    /// Blanks in `plan` all that stays and may be thinned. Returns the tokens that are assured.
    pub fn blank_all(
        &self,
        context: &Context<'_>,
        material: &Material<'_>,
        fold: &Fold,
        plan: &mut Plan,
    ) -> usize {
        let mut assured = 0;
        for (&passage, thinning) in &self.by_passage {
            let at = material.passages[passage].at;
            if !fold.removes(at.message) {
                plan.replaced.insert(at, thinning.blank.clone());
                assured += thinning.assured;
            }
        }
        // A turn that was out of reach can still stay, to keep the roles in order.
        let stays = |at: PartId| !fold.removes(at.message) && !self.passages.contains_key(&at);
        for output in context.budget.outputs.all().iter().filter(|output| stays(output.at)) {
            plan.replaced.extend(context.budget.tightest_cut(output).map(|cut| (output.at, cut)));
        }
        assured
    }

    /// In the middle any output may go. In a kept zone one keeps as many tokens as its head and
    /// tail would have. Zones that had to give way assure only their newest outputs of that.
    fn allow_thinning_outputs(&mut self, context: &Context<'_>, material: &Material<'_>) {
        let budget = &context.budget;
        let is_guarded = |output: &Output| output.is_submission || output.is_answer;
        let is_kept = |output: &Output| {
            !budget.zones.is_middle(output.turn) || budget.is_forced || is_guarded(output)
        };
        let allowed =
            |output: &Output| budget.outputs.size(output, budget.tightest_cut(output).as_ref());
        let gives_way = |output: &Output| {
            budget.zones.output_cap.is_some()
                && !budget.zones.is_middle(output.turn)
                && !is_guarded(output)
                && context.may_shorten(output.turn)
        };
        let negotiable: usize =
            budget.outputs.all().iter().filter(|output| gives_way(output)).map(allowed).sum();
        let mut for_newest = (self.room + negotiable) / 16;
        for output in budget.outputs.all().iter().rev() {
            let Some(&passage) = self.passages.get(&output.at) else { continue };
            let allowance = if is_kept(output) { allowed(output) } else { 0 };
            let assured = if gives_way(output) { allowance.min(for_newest) } else { allowance };
            for_newest -= if gives_way(output) { assured } else { 0 };
            let is_cut_anyway = is_kept(output) && budget.tightest_cut(output).is_some()
                || budget.exact_cut(output).is_some();
            let thinning = (is_cut_anyway || output.tokens > assured.max(SMALL_OUTPUT))
                .then(|| thinning_of(context, output, &material.passages[passage].text, assured));
            if let Some(thinning) = thinning.flatten() {
                self.room += allowance.saturating_sub(thinning.blank_tokens + thinning.assured);
                self.allow_thinning(context, output.at, thinning);
            }
        }
    }

    /// Old reasoning is worth less than the turns that would otherwise be folded for it.
    fn allow_cutting_reasoning(&mut self, context: &Context<'_>) {
        let transcript = context.transcript();
        let turns = context.budget.zones.middle();
        for (at, part) in
            turns.flat_map(|turn| transcript.parts(transcript.turns()[turn].messages()))
        {
            let is_open =
                part.kind() == PartKind::Reasoning && part.seal == Seal::None && !part.is_fixed;
            if is_open
                && part.tokens() > SMALL_OUTPUT
                && self.passages.contains_key(&at)
                && let Some(thinning) = blank_of(context, at, "", 0, Limits::NONE)
            {
                self.allow_thinning(context, at, thinning);
            }
        }
    }

    fn thin_old_pastes(&mut self, context: &Context<'_>, plan: &mut Plan) {
        let transcript = context.transcript();
        for turn in context.budget.zones.middle() {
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
        let (Some(&passage), Some(part)) = (self.passages.get(&at), transcript.part(at)) else {
            return;
        };
        if let Some(skeleton) = transcript.turn_of(at.message).map(|turn| &mut self.skeletons[turn])
        {
            *skeleton = (*skeleton + thinning.blank_tokens).saturating_sub(part.tokens());
        }
        self.by_passage.insert(passage, thinning);
    }
}

fn thinning_of(
    context: &Context<'_>,
    output: &Output,
    decoded: &str,
    assured: usize,
) -> Option<Thinning> {
    let budget = &context.budget;
    let limits = budget.exact_limits(output);
    let mut thinning = blank_of(context, output.at, decoded, assured, limits)?;
    let has_attachments = context.transcript().part(output.at)?.attachment_tokens() > 0;
    if has_attachments || thinning.blank_tokens > limits.tokens {
        // These have rules of their own, which the policy's cut knows.
        let cap = if has_attachments { assured } else { 0 };
        let tightest = budget.tightest_cut(output).filter(|_| assured > 0);
        thinning.blank = tightest.or_else(|| budget.outputs.cut(output, limits.capped(cap)))?;
        thinning.blank_tokens = budget.outputs.size(output, Some(&thinning.blank));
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
