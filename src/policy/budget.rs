//! A transcript with its zones and its target: what every stage starts from.

use std::sync::Arc;

use super::outputs::{Output, Outputs};
use super::{Policy, Zones, instructions};
use crate::text::shorten::cut::Limits;
use crate::transcript::{Fold, Plan, Purpose, Replacement, Rules, Seal, Transcript, apply};

pub(crate) struct Budget<'t> {
    pub transcript: &'t Transcript<'t>,
    pub policy: &'t Policy,
    pub rules: Rules,
    pub target: usize,
    pub is_forced: bool,
    pub zones: Zones,
    pub outputs: Outputs<'t>,
    /// What is done to earlier blocks and to prompts that meet, whichever stage runs.
    pub groundwork: Plan,
    /// Earlier blocks take too much of the target to keep their bytes, so a stage may rewrite them.
    pub reopens_blocks: bool,
    /// The size with the whole middle folded, no summary, and every output at its tightest.
    pub least: usize,
    pub(super) configured: Zones,
}

impl<'t> Budget<'t> {
    /// The budget as configured. Nothing has given way yet, and `least` is not yet measured.
    pub fn new(
        transcript: &'t Transcript<'t>,
        policy: &'t Policy,
        rules: Rules,
        target: usize,
        is_forced: bool,
        min_recent: usize,
    ) -> Self {
        let zones = Zones::new(transcript, policy, min_recent);
        let mut groundwork = Plan::empty();
        groundwork.block.recall.clone_from(&transcript.recall_line);
        groundwork.joins_prompts = zones.first.start > 0;
        groundwork.pinned =
            (0..transcript.turns().len()).filter(|&turn| zones.is_pinned(turn)).collect();
        groundwork.outliving = instructions::outliving(transcript, &zones, target);
        Self {
            transcript,
            policy,
            rules,
            target,
            is_forced,
            outputs: Outputs::new(transcript, &policy.config, is_forced),
            groundwork,
            reopens_blocks: false,
            least: transcript.tokens(),
            configured: zones.clone(),
            zones,
        }
    }

    /// The most that a block may take, quoted prompts aside, unless its size adapts to the target.
    pub fn block_limit(&self) -> Option<usize> {
        let config = &self.policy.config;
        (self.is_forced || config.max_summary_tokens.is_some()).then(|| config.summary_tokens())
    }

    /// The turns that go whatever the target: the middle when forced, else earlier loops.
    pub fn due_turns(&self) -> impl Iterator<Item = usize> {
        self.zones.middle().take_while(|&turn| self.is_forced || turn < self.zones.first.start)
    }

    /// The plan that every stage extends: the groundwork, the due turns and the exact limits.
    pub fn base_plan(&self) -> Plan {
        let mut plan = self.groundwork.clone();
        plan.fold(self.due_turns());
        // No stage can change a forced fold, so what it takes need not be cut.
        let fold = self.is_forced.then(|| Fold::of(self.transcript, &plan, self.rules));
        let may_stay = |output: &&Output| !fold.iter().any(|it| it.removes(output.at.message));
        let outputs = self.outputs.all().iter().filter(may_stay);
        let cuts = outputs.filter_map(|output| Some((output.at, self.exact_cut(output)?)));
        plan.replaced.extend(cuts);
        plan
    }

    /// The limits that `output` must meet whatever the target.
    pub fn exact_limits(&self, output: &Output) -> Limits {
        if self.is_exempt(output) { Limits::NONE } else { self.outputs.exact }
    }

    pub fn exact_cut(&self, output: &Output) -> Option<Arc<Replacement>> {
        self.outputs.cut(output, self.exact_limits(output))
    }

    /// The furthest that `output` is cut, head and tail, before its turn is folded instead.
    pub fn tightest_cut(&self, output: &Output) -> Option<Arc<Replacement>> {
        let usual = self.usual_cut(output);
        let size = self.outputs.size(output, usual.as_ref());
        let Some(cap) = self.cap(output).filter(|&cap| cap < size) else { return usual };
        let capped = self.outputs.cut(output, self.usual_limits(output).capped(cap));
        capped.filter(|cut| self.outputs.size(output, Some(cut)) < size).or(usual)
    }

    /// No less than the size of `turn` with its tightest cuts, and cheaper to find.
    pub fn turn_size(&self, turn: usize) -> usize {
        let Some(found) = self.transcript.turns().get(turn) else { return 0 };
        let mut size = found.tokens() - self.lost_reasoning(turn);
        for output in self.outputs.of_turn(turn) {
            let usual = self.outputs.size(output, self.usual_cut(output).as_ref());
            size = size - output.tokens + usual.min(self.cap(output).unwrap_or(usize::MAX));
        }
        size
    }

    /// The signed reasoning of `turn` that an edit after the first turns takes with it.
    pub fn lost_reasoning(&self, turn: usize) -> usize {
        let is_safe = self.rules.purpose == Purpose::Training
            || (self.zones.first.start == 0 && turn < self.zones.first.end);
        let Some(found) = self.transcript.turns().get(turn).filter(|_| !is_safe) else { return 0 };
        let signed =
            self.transcript.parts(found.messages()).filter(|(_, part)| part.seal == Seal::Signed);
        signed.map(|(_, part)| part.tokens()).sum()
    }

    /// `plan` with every output that it keeps at its tightest.
    pub fn tightened(&self, mut plan: Plan) -> Plan {
        let fold = Fold::of(self.transcript, &plan, self.rules);
        for output in self.outputs.all().iter().filter(|output| !fold.removes(output.at.message)) {
            plan.replaced.extend(self.tightest_cut(output).map(|cut| (output.at, cut)));
        }
        plan
    }

    /// The smallest plan that the zones allow, and its size.
    pub fn least_plan(&self) -> (Plan, usize) {
        let mut folded = self.groundwork.clone();
        folded.fold(self.zones.middle());
        let mut plans = vec![folded];
        // A block can cost more than a few short turns.
        if self
            .zones
            .middle()
            .filter_map(|turn| self.transcript.turns().get(turn))
            .map(|turn| turn.tokens())
            .sum::<usize>()
            < 400
        {
            plans.push(self.base_plan());
        }
        let sized = plans.into_iter().map(|plan| self.tightened(plan)).map(|plan| {
            let size = self.size_of(&plan);
            (plan, size)
        });
        sized.min_by_key(|(_, size)| *size).unwrap_or((Plan::empty(), self.transcript.tokens()))
    }

    /// The exact size that `plan` leaves. One that cannot be applied leaves everything.
    pub fn size_of(&self, plan: &Plan) -> usize {
        apply(self.transcript, plan, self.rules)
            .map_or(self.transcript.tokens(), |draft| draft.tokens)
    }

    fn usual_limits(&self, output: &Output) -> Limits {
        if self.is_exempt(output) || output.is_answer { Limits::NONE } else { self.outputs.usual }
    }

    fn is_exempt(&self, output: &Output) -> bool {
        output.is_submission
            || self.zones.first.contains(&output.turn)
            || self.zones.is_verbatim(output.turn)
    }

    fn usual_cut(&self, output: &Output) -> Option<Arc<Replacement>> {
        self.outputs
            .saving_cut(output, self.usual_limits(output))
            .or_else(|| self.exact_cut(output))
    }

    fn cap(&self, output: &Output) -> Option<usize> {
        let is_guarded = output.is_submission || output.is_answer;
        let cap = if is_guarded { self.zones.submission_cap } else { self.zones.output_cap };
        cap.filter(|_| !self.zones.is_verbatim(output.turn))
    }
}
