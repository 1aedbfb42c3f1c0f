//! What a stage is given.

use crate::llm::UsageMeter;
use crate::policy::Budget;
use crate::transcript::{Draft, Plan, PlanError, Purpose, Transcript, Turn, apply};

/// One transcript, its zones and its target. Every stage of a chain gets the same.
pub struct Context<'a> {
    pub(crate) budget: Budget<'a>,
    pub(crate) meter: UsageMeter,
    base: Plan,
}

impl<'a> Context<'a> {
    pub(crate) fn new(budget: Budget<'a>) -> Self {
        Self { base: budget.base_plan(), budget, meter: UsageMeter::default() }
    }

    /// The original transcript.
    pub fn transcript(&self) -> &'a Transcript<'a> {
        self.budget.transcript()
    }

    /// The size to land at or under. It is less than the transcript's, since a stage wins only
    /// by making it smaller.
    pub fn target(&self) -> usize {
        self.budget.target().min(self.transcript().tokens().saturating_sub(1))
    }

    /// The plan to extend. It has what no stage may leave out: the turns that a forced compaction
    /// or a scope folds, and the limits on tool outputs that the user set.
    pub fn plan(&self) -> Plan {
        self.base.clone()
    }

    /// The indices of the turns that may be folded, oldest first.
    pub fn middle(&self) -> Vec<usize> {
        self.budget.zones().middle().collect()
    }

    /// Whether anything in the turn with this index may be shortened.
    pub fn may_shorten(&self, turn: usize) -> bool {
        !self.budget.zones().is_verbatim(turn)
    }

    /// What the user wants kept above all.
    pub fn focus(&self) -> Option<&'a str> {
        self.budget.config().focus()
    }

    /// The budget for a whole block, quoted prompts aside.
    pub fn summary_tokens(&self) -> usize {
        self.budget.config().summary_tokens()
    }

    /// What the result is for.
    pub fn purpose(&self) -> Purpose {
        self.budget.rules().purpose
    }

    /// The exact size that `plan` leaves, or why the chain would reject it.
    pub fn measure(&self, plan: &Plan) -> Result<usize, PlanError> {
        self.judge(plan).map(|draft| draft.tokens)
    }

    pub(super) fn judge(&self, plan: &Plan) -> Result<Draft, PlanError> {
        let (transcript, zones) = (self.transcript(), self.budget.zones());
        if let Some(&turn) = plan.folded.iter().rfind(|&&turn| !zones.is_middle(turn))
            && let Some(number) = transcript.turns().get(turn).map(Turn::number)
        {
            let zone = if turn >= zones.floor { "the floor" } else { "a kept zone" };
            return Err(PlanError(format!("the plan drops turn {number}, which is in {zone}")));
        }
        let is_verbatim =
            |message| transcript.turn_of(message).is_none_or(|turn| zones.is_verbatim(turn));
        if let Some(at) = plan.replaced.keys().find(|at| is_verbatim(at.message)) {
            return Err(PlanError(format!(
                "the plan edits message {}, which stays verbatim",
                at.message
            )));
        }
        apply(transcript, plan, self.budget.rules())
    }
}

impl std::fmt::Debug for Context<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Context").field("target", &self.target()).finish_non_exhaustive()
    }
}
