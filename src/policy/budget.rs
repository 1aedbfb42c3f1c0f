//! A transcript with its zones and its target: what every stage starts from.

use std::sync::Arc;

use super::outputs::{Output, Outputs};
use super::{Policy, Zones, instructions};
use crate::config::{CompactionConfig, Target};
use crate::text::shorten::cut::Limits;
use crate::transcript::{Fold, Plan, Purpose, Replacement, Rules, Seal, Transcript, apply};

/// A block can cost more than a middle of fewer tokens.
const SHORT_MIDDLE: usize = 400;

/// Only `policy` changes one. Stages read it once it is settled.
pub(crate) struct Budget<'t> {
    pub(super) transcript: &'t Transcript<'t>,
    pub(super) policy: &'t Policy,
    pub(super) rules: Rules,
    pub(super) target: usize,
    /// The target that was asked for could not be met, and gave way.
    pub(super) is_raised: bool,
    pub(super) is_forced: bool,
    pub(super) zones: Zones,
    /// The zones before any gave way.
    pub(super) configured: Zones,
    pub(super) outputs: Outputs<'t>,
    pub(super) shared_edits: Plan,
    pub(super) reopens_blocks: bool,
    pub(super) least: usize,
}

impl<'t> Budget<'t> {
    /// The budget for folding all but the newest `kept` messages, in which nothing gives way.
    pub fn fixed(
        transcript: &'t Transcript<'t>,
        policy: &'t Policy,
        rules: Rules,
        target: usize,
        kept: usize,
    ) -> Self {
        let zones = Zones::new(transcript, policy, kept);
        let mut budget = Self::new(transcript, policy, rules, zones, target, true);
        budget.measure_least();
        budget
    }

    /// The budget as configured. `least` is not yet measured.
    pub(super) fn new(
        transcript: &'t Transcript<'t>,
        policy: &'t Policy,
        rules: Rules,
        zones: Zones,
        target: usize,
        is_forced: bool,
    ) -> Self {
        let mut shared_edits = Plan::empty();
        shared_edits.block.recall.clone_from(&transcript.recall_line);
        shared_edits.joins_prompts = zones.first.start > 0;
        shared_edits.pinned =
            (0..transcript.turns().len()).filter(|&turn| zones.is_pinned(turn)).collect();
        shared_edits.kept_instructions = instructions::kept(transcript, &zones, target);
        Self {
            transcript,
            policy,
            rules,
            target,
            is_raised: false,
            is_forced,
            configured: zones.clone(),
            zones,
            outputs: Outputs::new(transcript, &policy.config, is_forced),
            shared_edits,
            reopens_blocks: false,
            least: transcript.tokens(),
        }
    }

    pub fn transcript(&self) -> &'t Transcript<'t> {
        self.transcript
    }

    pub fn config(&self) -> &'t CompactionConfig {
        &self.policy.config
    }

    pub fn rules(&self) -> Rules {
        self.rules
    }

    pub fn target(&self) -> usize {
        self.target
    }

    pub fn is_forced(&self) -> bool {
        self.is_forced
    }

    pub fn zones(&self) -> &Zones {
        &self.zones
    }

    pub fn outputs(&self) -> &Outputs<'t> {
        &self.outputs
    }

    /// What is done to earlier blocks, pastes and prompts that meet, whichever stage runs.
    pub fn shared_edits(&self) -> &Plan {
        &self.shared_edits
    }

    /// Earlier blocks take too much of the target to keep their bytes, so a stage may rewrite them.
    pub fn reopens_blocks(&self) -> bool {
        self.reopens_blocks
    }

    /// The size with the whole middle folded, no summary, and every output at its tightest.
    pub fn least(&self) -> usize {
        self.least
    }

    pub(super) fn measure_least(&mut self) {
        self.least = self.least_plan().1;
    }

    pub(super) fn fits(&self) -> bool {
        self.least <= self.target
    }

    pub(super) fn is_percentage(&self) -> bool {
        matches!(self.policy.config.target, Some(Target::Percent(_)))
    }

    /// The config keys whose values gave way.
    pub fn relaxed(&self) -> Vec<String> {
        let cap = self.zones.output_cap.unwrap_or(usize::MAX);
        let is_capped = |output: &Output| !output.is_submission && output.tokens > cap;
        let keys = [
            ("tool_output_max_tokens", self.outputs.all().iter().any(is_capped)),
            ("keep_recent_turns", self.gave_up_recent_turns()),
            ("keep_first_turns", self.gave_up_first_turns()),
            ("target", self.is_raised),
        ];
        keys.iter().filter(|(_, gave_way)| *gave_way).map(|(key, _)| (*key).to_owned()).collect()
    }

    pub(super) fn gave_up_first_turns(&self) -> bool {
        self.zones.first.end < self.configured.first.end
    }

    pub(super) fn gave_up_recent_turns(&self) -> bool {
        self.zones.recent > self.configured.recent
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

    /// The plan that every stage extends: the shared edits, the due turns and the exact limits.
    pub fn base_plan(&self) -> Plan {
        let mut plan = self.shared_edits.clone();
        plan.fold(self.due_turns());
        // No stage can change a forced fold, so what it takes need not be cut.
        let fold = match self.is_forced {
            true => Fold::of(self.transcript, &plan, self.rules),
            false => Fold::default(),
        };
        for output in self.outputs.all().iter().filter(|output| !fold.removes(output.at.message)) {
            plan.replaced.extend(self.exact_cut(output).map(|cut| (output.at, cut)));
        }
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
        let mut folded = self.shared_edits.clone();
        folded.fold(self.zones.middle());
        let folded = self.tightened(folded);
        let folded_size = self.size_of(&folded);
        let turns = self.transcript.turns();
        if self.zones.middle().map(|turn| turns[turn].tokens()).sum::<usize>() < SHORT_MIDDLE {
            let kept = self.tightened(self.base_plan());
            let kept_size = self.size_of(&kept);
            if kept_size < folded_size {
                return (kept, kept_size);
            }
        }
        (folded, folded_size)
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
        if self.zones.is_verbatim(output.turn) {
            None
        } else if output.is_guarded() {
            self.zones.submission_cap
        } else {
            self.zones.output_cap
        }
    }
}
