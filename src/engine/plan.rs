//! The second step: from a counted transcript to a [`Compaction`]. The triggers say whether to
//! compact, the budget what must stay, and the chain what goes.

use super::compaction::Compaction;
use super::measure::Measure;
use super::open::Opened;
use super::request::Request;
use super::setup::Engine;
use super::template;
use crate::chain::{Conclusion, Context, FatalError, Status};
use crate::config::{CompactionConfig, Target, Trigger};
use crate::format::ReadError;
use crate::policy::{
    Attempt, Budget, Demand, Limit, Policy, Tier, Zones, arming, nudge, shrink_to_fit, tier,
    trigger,
};
use crate::stage;
use crate::text::figure;
use crate::transcript::grounding::Grounding;
use crate::transcript::{
    Change, Draft, PartId, PartKind, Plan, Purpose, Rules, Seal, Transcript, apply, block, quotes,
    validity,
};

/// What the report names as the compactor when only a tier ran.
const MERGER: &str = "BlockMerger";
const NO_USAGE: &str = "no usage is recorded for this context, so --meter is by our own count";
const THINNED_PASTE: &str =
    "what was pasted into the first or the latest prompt was thinned; raise the target to keep it";
const SHORTENED_SUBMISSION: &str =
    "the closing submission was shortened; raise the target to keep it";

struct Planner<'p> {
    engine: &'p Engine,
    opened: &'p Opened<'p>,
    transcript: &'p Transcript<'p>,
    request: &'p Request<'p>,
    /// The engine's, with the window that the transcript records.
    policy: &'p Policy,
    config: &'p CompactionConfig,
    /// How much of the window the input takes.
    used: usize,
}

pub(crate) fn plan(
    engine: &Engine,
    opened: &Opened<'_>,
    request: &Request<'_>,
) -> Result<Compaction, FatalError> {
    if let Some(cause) = opened.stored().and_then(|stored| stored.refusal(request.mode)) {
        return Ok(Compaction::invalid(ReadError::new(cause)));
    }
    let transcript = &opened.transcript;
    let policy = &*engine.policy.for_transcript(transcript);
    let config = &policy.config;
    let used = trigger::window_use(config, transcript);
    let planner = Planner { engine, opened, transcript, request, policy, config, used };
    let measure = match Measure::of(engine, opened) {
        Ok(measure) => measure,
        Err(error) => return Ok(Compaction::invalid(error)),
    };
    let mut compaction = planner.fit(&measure)?;
    if compaction.run.conclusion.status() != Status::Invalid && request.is_reported() {
        compaction.warnings.splice(0..0, planner.meter_warning(&measure));
        planner.assess(&mut compaction);
    }
    Ok(compaction)
}

impl Planner<'_> {
    /// Compacts until the result is within the target by `measure`.
    fn fit(&self, measure: &Measure<'_>) -> Result<Compaction, FatalError> {
        let before = measure.before(self.transcript.tokens());
        let ordered = self.request.order.map(|order| order.target);
        let asked = ordered.unwrap_or_else(|| self.config.target().of(before));
        let aim = measure.aim(self.transcript.tokens(), asked).or(ordered);
        let mut first = self.attempt(measure, before > asked, aim)?;

        let target = if aim.is_some() { asked } else { first.result.target };
        let is_promised = arming::may_fire(self.config, Trigger::Target, self.request.conditions)
            || !matches!(first.result.trigger, None | Some(Trigger::Pressure));
        let is_share = matches!(self.config.target, Some(Target::Percent(_)));
        // A percentage of the sum of parts is met by that sum.
        if !is_promised || (is_share && aim.is_none()) {
            first.reached = None;
        }
        let mut usage = first.result.run.usage.clone();
        let last = shrink_to_fit(Limit::Tokens(target), first, |aim| {
            let mut next = self.attempt(measure, true, Some(aim))?;
            next.result.run.add_usage(usage.take());
            usage.clone_from(&next.result.run.usage);
            Ok::<_, FatalError>(next)
        })?;

        let Attempt { result: mut compaction, size, .. } = last;
        let status = compaction.run.conclusion.status();
        if !measure.is_reported() || status == Status::Invalid {
            return Ok(compaction);
        }
        // The chain has judged the sum of parts against its aim, and the user asked for neither.
        let is_missed = is_promised && size > target;
        compaction.before = before;
        compaction.after = size;
        compaction.target = if is_missed && is_share { size } else { target };
        compaction.relaxed.retain(|key| key != "target" || (is_share && size > target));
        if is_missed && !is_share && status != Status::Failed {
            compaction.run.conclusion = Conclusion::OverBudget;
        } else if status == Status::OverBudget {
            compaction.run.conclusion = Conclusion::Compacted { winner: None };
        }
        Ok(compaction)
    }

    /// Compacts once, and measures the result.
    fn attempt(
        &self,
        measure: &Measure<'_>,
        is_over_target: bool,
        aim: Option<usize>,
    ) -> Result<Attempt<Compaction>, FatalError> {
        let mut compaction = self.compact(is_over_target, aim)?;
        if compaction.draft.is_unchanged()
            && let Some(removal) = void_reasoning_removal(self.transcript, self.opened.rules)
        {
            compaction.draft = removal;
        }
        compaction.after = compaction.draft.tokens;
        compaction.warnings.append(&mut compaction.draft.warnings);
        let size = match measure.after(self.opened, &compaction.draft) {
            Ok(size) => size,
            Err(error) => {
                let mut result = Compaction::invalid(error);
                result.run.usage = compaction.run.usage;
                return Ok(Attempt { result, size: 0, reached: None });
            }
        };
        let own = compaction.draft.tokens;
        let is_least = aim.is_some_and(|aim| own > aim)
            || matches!(compaction.run.conclusion, Conclusion::OverBudget | Conclusion::Failed(_));
        Ok(Attempt { result: compaction, size, reached: if is_least { None } else { Some(own) } })
    }

    /// Does what the triggers ask for. An `aim` takes the place of the config's target.
    fn compact(&self, is_over_target: bool, aim: Option<usize>) -> Result<Compaction, FatalError> {
        let Self { config, transcript, .. } = *self;
        let conditions = self.request.conditions;
        let last_activity = self.opened.origin.last_activity;
        let trigger = match self.request.order {
            Some(order) => Some(order.trigger),
            None => {
                trigger::first_fired(config, transcript, conditions, is_over_target, last_activity)
            }
        };
        let untouched = Compaction {
            draft: Draft::unchanged(transcript),
            trigger,
            target: trigger::target(config, transcript, conditions, aim),
            before: transcript.tokens(),
            last_turn: transcript.turns().last().map_or(0, |turn| turn.number()),
            warnings: validity::damage(transcript, self.opened.rules),
            ..Compaction::default()
        };
        let needs_chain = match trigger {
            None | Some(Trigger::Pressure) => false,
            Some(Trigger::Forced) => true,
            Some(_) => transcript.tokens() > untouched.target,
        };
        if needs_chain {
            self.run_chain(untouched, aim.is_some())
        } else {
            Ok(self.merge_blocks(untouched))
        }
    }

    fn run_chain(
        &self,
        mut compaction: Compaction,
        has_aim: bool,
    ) -> Result<Compaction, FatalError> {
        let Self { transcript, policy, .. } = *self;
        let chain = &self.engine.chain;
        let rules = self.opened.rules;
        let (tier, merges) = self.due_merges(true).unzip();
        let demand = Demand {
            target: compaction.target,
            is_forced: compaction.trigger == Some(Trigger::Forced),
            is_firm: has_aim || compaction.trigger == Some(Trigger::Overflow),
            zones: match self.request.zones {
                Some(zones) => zones.clone(),
                None => Zones::new(transcript, policy, self.engine.min_recent()),
            },
            merges: merges.map(|plan| plan.merges).unwrap_or_default(),
            merge_blocks: stage::merged,
        };
        let budget = Budget::settled(transcript, policy, rules, &demand);
        compaction.tier = tier;
        compaction.target = budget.target();
        compaction.relaxed = budget.relaxed();
        compaction.pinned_turns = budget.zones().pinned_turns();
        if transcript.tokens() <= budget.least().min(budget.target()) {
            return Ok(compaction);
        }

        compaction.warnings.extend(chain.warning().map(str::to_owned));
        if budget.has_thinned_guarded_paste() {
            compaction.warnings.push(THINNED_PASTE.to_owned());
        }
        (compaction.draft, compaction.run) = chain.run(&Context::new(budget))?;
        if !compaction.draft.is_unchanged() && self.request.is_reported() {
            compaction.ungrounded = Grounding::of(transcript, &compaction.draft).ungrounded;
            if rules.purpose == Purpose::Training {
                compaction.ungrounded_quotes = quotes::lost_by(transcript, &compaction.draft);
            }
        }
        Ok(compaction)
    }

    /// Runs the tier that is due, if any, and no chain.
    fn merge_blocks(&self, mut compaction: Compaction) -> Compaction {
        if let Some((tier, plan)) = self.due_merges(false)
            && let Ok(draft) = apply(self.transcript, &plan, self.opened.rules)
            && !draft.is_unchanged()
        {
            compaction.draft = draft;
            compaction.tier = Some(tier);
            compaction.run.conclusion = Conclusion::Compacted { winner: None };
            compaction.run.compactor = Some(MERGER.to_owned());
        }
        compaction
    }

    /// The tier that is due and the plan of its merges. The newest block shrinks only if it is
    /// all that can: no chain will run, and the others do not free enough.
    fn due_merges(&self, chain_runs: bool) -> Option<(Tier, Plan)> {
        let Self { config, transcript, .. } = *self;
        let due = tier::due(config, transcript, self.used, self.request.conditions)?;
        let mut plan = Plan::empty();
        if due.tier != Tier::Shrink {
            let most = config.summary_tokens();
            plan.merges.push(stage::merged(transcript, due.blocks, most, usize::MAX));
            return Some((due.tier, plan));
        }
        let shrunk = |&index: &usize| stage::shrunk(transcript, index);
        let is_older = |&&index: &&usize| {
            transcript.blocks[index].header.id.saturating_add(1) != transcript.next_block_id()
        };
        plan.merges = due.blocks.iter().filter(is_older).map(shrunk).collect();
        let is_enough = chain_runs
            || apply(transcript, &plan, self.opened.rules)
                .is_ok_and(|draft| !Tier::Shrink.is_reached(config, self.used_after(&draft)));
        if !is_enough {
            plan.merges = due.blocks.iter().map(shrunk).collect();
        }
        if plan.merges.is_empty() { None } else { Some((due.tier, plan)) }
    }

    /// Adds what the final draft costs: the cache that it breaks, what it loses, and the nudge for
    /// the blocks that it leaves.
    fn assess(&self, compaction: &mut Compaction) {
        let Self { config, transcript, .. } = *self;
        let draft = &compaction.draft;
        let mut edited = Vec::new();
        let edited_blocks;
        let blocks = if let Some(&first_edit) = draft.messages.keys().next() {
            edited = draft.to_messages(transcript);
            compaction.stable_prefix =
                transcript.stable_prefix(&edited, first_edit).min(draft.tokens);
            edited_blocks = block::find_all(&mut edited);
            if shortens_submission(transcript, draft) {
                compaction.warnings.push(SHORTENED_SUBMISSION.to_owned());
            }
            compaction.warnings.extend(stage::lost_prompts(transcript, draft, &edited_blocks));
            &edited_blocks
        } else {
            compaction.stable_prefix = draft.tokens;
            compaction.tier = None;
            &transcript.blocks
        };
        let conditions = self.request.conditions;
        if arming::may_fire(config, Trigger::Pressure, conditions) {
            compaction.nudge = nudge::of(config, blocks, self.used_after(draft), conditions);
            if compaction.nudge.is_some() {
                compaction.tier.get_or_insert(Tier::Nudge);
            }
        }
        self.add_agent_figures(compaction);
        if self.opened.rules.purpose == Purpose::Training && self.opened.stored().is_some() {
            let messages = if edited.is_empty() { transcript.messages() } else { &edited };
            template::warn_of_losses(self.engine.habits(), messages, &mut compaction.warnings);
        }
    }

    /// How much of the window the output takes.
    fn used_after(&self, draft: &Draft) -> usize {
        if self.transcript.agent_tokens() == Some(self.used)
            && let Some(meter) = self.transcript.meter()
        {
            return meter.shows(draft.tokens);
        }
        self.used.saturating_add(draft.tokens).saturating_sub(self.transcript.tokens())
    }

    /// Why `--meter` cannot be met as it was meant.
    fn meter_warning(&self, measure: &Measure<'_>) -> Option<String> {
        let wanted = self.config.meter?;
        let meter = match measure {
            Measure::Agent(meter) => meter,
            Measure::Template(..) => return None,
            _ => return Some(NO_USAGE.to_owned()),
        };
        let target = wanted.of(meter.shows(self.transcript.tokens()));
        if meter.fixed < target {
            return None;
        }
        Some(format!(
            "the agent's system prompt and tools alone show as about {}, so no compaction \
             reaches {}; raise --meter",
            figure(meter.fixed),
            figure(target)
        ))
    }

    /// Adds the sizes as the agent would show them, and a warning if they miss a target that ours meet.
    fn add_agent_figures(&self, compaction: &mut Compaction) {
        if self.transcript.agent_tokens().is_none() && self.config.meter.is_none() {
            return;
        }
        let Some(meter) = self.transcript.meter() else { return };
        let ours = compaction.draft.tokens;
        let theirs = meter.shows(ours);
        compaction.agent_before = Some(meter.shows(self.transcript.tokens()));
        compaction.agent_after = Some(theirs);
        if let (Some(Target::Tokens(target)), None) = (self.config.target, self.config.meter)
            && (ours..theirs).contains(&target)
        {
            let advice = if meter.fixed < target {
                format!("to meet it by the agent's, use --meter {target}")
            } else {
                format!("its system prompt and tools alone show as about {}", meter.fixed)
            };
            compaction.warnings.push(format!(
                "the target of {target} is met by our count ({ours}) but not by the agent's \
                 (about {theirs}); {advice}"
            ));
        }
    }
}

/// The draft that removes only the signed reasoning which redaction has made void, if there is any.
pub(super) fn void_reasoning_removal(transcript: &Transcript<'_>, rules: Rules) -> Option<Draft> {
    let mut later = transcript.parts(rules.first_redacted?..transcript.messages().len());
    if rules.purpose != Purpose::Replay || !later.any(|(_, part)| part.seal == Seal::Signed) {
        return None;
    }
    apply(transcript, &Plan::empty(), rules).ok().filter(|draft| !draft.is_unchanged())
}

fn shortens_submission(transcript: &Transcript<'_>, draft: &Draft) -> bool {
    draft.messages.iter().any(|(&message, edit)| {
        edit.parts.iter().any(|(&part, change)| {
            let kind = transcript.part(PartId { message, part }).map(|part| part.kind());
            matches!(change, Change::Rewrite(_)) && kind == Some(PartKind::Submission)
        })
    })
}
