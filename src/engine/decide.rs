//! From a counted transcript to a draft: the triggers, the zones, and then the chain.

use super::growth::{self, Growth};
use super::{Engine, session};
use crate::chain::{ChainReport, Context, FatalError};
use crate::policy::{Layout, Occasion, Target, Trigger, trigger};
use crate::stage;
use crate::transcript::grounding::Grounding;
use crate::transcript::{Change, Draft, PartId, PartKind, Plan, Rules, Transcript, validity};

impl Engine {
    /// Decides whether to compact, runs the chain, and fills in `report`.
    pub(crate) fn draft(
        &self,
        transcript: &Transcript<'_>,
        rules: Rules,
        occasion: Occasion<'_>,
        report: &mut ChainReport,
    ) -> Result<Draft, FatalError> {
        let used = trigger::window_use(self.config(), transcript);
        let growth = Growth { config: self.config(), transcript, rules, occasion, used };
        let draft = self.decide(&growth, report)?;
        growth.assess(&draft, report);
        session::compare_counts(self.config(), transcript, report);
        Ok(draft)
    }

    fn decide(&self, growth: &Growth<'_>, report: &mut ChainReport) -> Result<Draft, FatalError> {
        let &Growth { transcript, rules, occasion, .. } = growth;
        let (config, tokens) = (self.config(), transcript.tokens());
        (report.tokens_before, report.tokens_after) = (tokens, tokens);
        report.last_turn = transcript.turns().last().map_or(0, |turn| turn.number());
        report.target_tokens = trigger::target(config, transcript, occasion);
        report.trigger = trigger::first_fired(config, transcript, occasion);
        report.warnings.extend(validity::damage(transcript, rules));
        let is_forced = report.trigger == Some(Trigger::Forced);
        let has_no_target = matches!(report.trigger, None | Some(Trigger::Pressure));
        if has_no_target || (!is_forced && tokens <= report.target_tokens) {
            return Ok(growth.relieve(report));
        }

        let min_recent = self.chain.min_recent().max(config.terminal_min_recent.unwrap_or(1));
        let mut layout = Layout::new(
            transcript,
            &self.policy,
            rules,
            report.target_tokens,
            is_forced,
            min_recent,
        );
        if let Some((tier, plan)) = growth.tier_plan(true) {
            (report.tier, layout.groundwork.merges) = (Some(tier), plan.merges);
        }
        make_room(&mut layout);
        if layout.least > layout.target && !matches!(config.target, Some(Target::Percent(_))) {
            drop_recall_line(&mut layout);
        }
        report.relaxed = layout.relaxed();
        report.pinned_turns = layout.zones.pinned_turns();
        // A target that was lowered for the agent's sake gives way as a percentage does.
        let may_rise = matches!(config.target, Some(Target::Percent(_)))
            || (report.trigger != Some(Trigger::Overflow)
                && layout.least <= config.target().of(tokens));
        if may_rise && layout.least > layout.target {
            layout.target = layout.least.min(tokens);
            report.target_tokens = layout.target;
            report.relaxed.push("target".to_owned());
        }
        if layout.least >= tokens && tokens <= layout.target {
            return Ok(Draft::unchanged(transcript));
        }

        report.warnings.extend(self.chain.warning().map(str::to_owned));
        if layout.has_thinned_guarded_paste() {
            report.warnings.push(
                "what was pasted into the first or the latest prompt was thinned; raise the target to keep it".to_owned(),
            );
        }
        let mut draft = self.chain.run(&Context::new(layout), report)?;
        report.tokens_after = draft.tokens;
        if !draft.is_unchanged() {
            report.ungrounded = Grounding::of(transcript, &draft).ungrounded;
        }
        report.edits = std::mem::take(&mut draft.edits);
        report.warnings.append(&mut draft.warnings);
        if shortens_submission(transcript, &draft) {
            report.warnings.push(
                "the closing submission was shortened; raise the target to keep it".to_owned(),
            );
        }
        Ok(draft)
    }
}

/// Settles the zones. Earlier blocks keep their bytes unless they leave too little of the target.
fn make_room(layout: &mut Layout<'_>) {
    let mut fits = layout.settle();
    if (!fits || layout.zones.output_cap.is_some() || layout.is_forced) && layout.thin_old_pastes()
    {
        fits = layout.settle();
    }
    if (!fits && !layout.transcript.blocks.is_empty()) || growth::is_crowded(layout) {
        stage::merge_to_fit(layout);
        layout.reopens_blocks = true;
        fits = layout.settle();
    }
    if !fits && layout.transcript.tokens() > layout.target {
        let before = layout.groundwork.clone();
        layout.squeeze();
        if layout.least > layout.target && layout.thin_guarded_pastes() {
            // What was squeezed in vain may now fit.
            let pastes = std::mem::take(&mut layout.groundwork.pastes);
            layout.groundwork = Plan { pastes, ..before };
            if !layout.settle() {
                layout.squeeze();
            }
        }
    }
}

/// The budget comes before the line on how to recall.
fn drop_recall_line(layout: &mut Layout<'_>) {
    if !std::mem::take(&mut layout.groundwork.block.recall).is_empty() {
        make_room(layout);
    }
}

fn shortens_submission(transcript: &Transcript<'_>, draft: &Draft) -> bool {
    draft.messages.iter().any(|(&message, edit)| {
        edit.parts.iter().any(|(&part, change)| {
            let kind = transcript.part(PartId { message, part }).map(|part| part.kind());
            matches!(change, Change::Rewrite(_)) && kind == Some(PartKind::Submission)
        })
    })
}
