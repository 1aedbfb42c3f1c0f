//! From a counted transcript to a draft: the triggers, the zones, and then the chain.

use super::window_pressure::{self, WindowPressure};
use super::{Engine, metering};
use crate::chain::{ChainReport, Context, FatalError};
use crate::config::{Target, Trigger};
use crate::policy::{Budget, CallOptions, Policy, trigger};
use crate::stage;
use crate::transcript::grounding::Grounding;
use crate::transcript::{
    Change, Draft, PartId, PartKind, Plan, Purpose, Rules, Transcript, quotes, validity,
};

impl Engine {
    /// Decides whether to compact, runs the chain, and fills in `report`.
    pub(crate) fn draft(
        &self,
        transcript: &Transcript<'_>,
        rules: Rules,
        call_options: CallOptions<'_>,
        report: &mut ChainReport,
    ) -> Result<Draft, FatalError> {
        let policy = self.policy.for_transcript(transcript);
        let config = &policy.config;
        transcript.counter().name().clone_into(&mut report.tokenizer);
        let call_options = metering::aimed(config, transcript, call_options, report);
        let used = trigger::window_use(config, transcript);
        let pressure = WindowPressure { config, transcript, rules, call_options, used };
        let draft = self.decide(&policy, &pressure, report)?;
        pressure.assess(&draft, report);
        metering::compare_counts(config, transcript, report);
        Ok(draft)
    }

    fn decide(
        &self,
        policy: &Policy,
        pressure: &WindowPressure<'_>,
        report: &mut ChainReport,
    ) -> Result<Draft, FatalError> {
        let &WindowPressure { transcript, rules, call_options, .. } = pressure;
        let (config, tokens) = (&policy.config, transcript.tokens());
        (report.tokens_before, report.tokens_after) = (tokens, tokens);
        report.last_turn = transcript.turns().last().map_or(0, |turn| turn.number());
        report.target_tokens = trigger::target(config, transcript, call_options);
        report.trigger = trigger::first_fired(config, transcript, call_options);
        report.warnings.extend(validity::damage(transcript, rules));
        let is_forced = report.trigger == Some(Trigger::Forced);
        let has_no_target = matches!(report.trigger, None | Some(Trigger::Pressure));
        if has_no_target || (!is_forced && tokens <= report.target_tokens) {
            return Ok(pressure.relieve(report));
        }

        let min_recent = self.chain.min_recent().max(config.terminal_min_recent.unwrap_or(1));
        let mut budget =
            Budget::new(transcript, policy, rules, report.target_tokens, is_forced, min_recent);
        if let Some((tier, plan)) = pressure.tier_plan(true) {
            (report.tier, budget.groundwork.merges) = (Some(tier), plan.merges);
        }
        make_room(&mut budget);
        if budget.least > budget.target && !matches!(config.target, Some(Target::Percent(_))) {
            drop_recall_line(&mut budget);
        }
        report.relaxed = budget.relaxed();
        report.pinned_turns = budget.zones.pinned_turns();
        // A target that was lowered for the agent's sake, or for a small window's, gives way as a
        // percentage does.
        let most = config.target.map_or(config.window() / 2, |target| target.of(tokens));
        let may_rise = matches!(config.target, Some(Target::Percent(_)))
            || (report.trigger != Some(Trigger::Overflow)
                && call_options.aim.is_none()
                && budget.least <= most);
        if may_rise && budget.least > budget.target {
            budget.target = budget.least.min(tokens);
            report.target_tokens = budget.target;
            report.relaxed.push("target".to_owned());
        }
        if budget.least >= tokens && tokens <= budget.target {
            return Ok(Draft::unchanged(transcript));
        }

        report.warnings.extend(self.chain.warning().map(str::to_owned));
        if budget.has_thinned_guarded_paste() {
            report.warnings.push(
                "what was pasted into the first or the latest prompt was thinned; raise the target to keep it".to_owned(),
            );
        }
        let mut draft = self.chain.run(&Context::new(budget), report)?;
        report.tokens_after = draft.tokens;
        if !draft.is_unchanged() {
            report.ungrounded = Grounding::of(transcript, &draft).ungrounded;
        }
        if !draft.is_unchanged() && rules.purpose == Purpose::Training {
            report.ungrounded_quotes = quotes::lost_by(transcript, &draft);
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
fn make_room(budget: &mut Budget<'_>) {
    let mut fits = budget.settle();
    if (!fits || budget.zones.output_cap.is_some() || budget.is_forced) && budget.thin_old_pastes()
    {
        fits = budget.settle();
    }
    if (!fits && !budget.transcript.blocks.is_empty()) || window_pressure::is_crowded(budget) {
        stage::merge_to_fit(budget);
        budget.reopens_blocks = true;
        fits = budget.settle();
    }
    if !fits && budget.transcript.tokens() > budget.target {
        let before = budget.groundwork.clone();
        budget.squeeze();
        if budget.least > budget.target && budget.thin_guarded_pastes() {
            // What was squeezed in vain may now fit.
            let pastes = std::mem::take(&mut budget.groundwork.pastes);
            budget.groundwork = Plan { pastes, ..before };
            if !budget.settle() {
                budget.squeeze();
            }
        }
    }
}

/// The budget comes before the line on how to recall.
fn drop_recall_line(budget: &mut Budget<'_>) {
    if !std::mem::take(&mut budget.groundwork.block.recall).is_empty() {
        make_room(budget);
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
