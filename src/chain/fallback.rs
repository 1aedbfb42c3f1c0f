//! Running stages in order until one wins.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Instant;

use super::{
    ChainRun, Conclusion, Context, ContextCompactor, FatalError, StageError, StageOutcome,
};
use crate::transcript::Draft;

/// A chain of stages, best first. A stage wins if it succeeds, makes the transcript smaller, and
/// is within the target by the chain's own recount. One chain can serve many threads.
#[derive(Clone, Debug)]
pub struct FallbackCompactor {
    pub(super) stages: Vec<Stage>,
    pub(super) min_recent: usize,
    pub(super) has_terminal: bool,
}

#[derive(Clone)]
pub(super) struct Stage {
    pub name: String,
    pub compactor: Arc<dyn ContextCompactor>,
}

impl FallbackCompactor {
    /// The newest messages that survive every stage.
    pub(crate) fn min_recent(&self) -> usize {
        self.min_recent
    }

    /// Tries `compactor` before all of its stages.
    pub(crate) fn lead_with(&mut self, name: &str, compactor: Arc<dyn ContextCompactor>) {
        self.stages.insert(0, Stage { name: name.to_owned(), compactor });
    }

    /// What is unsafe about this chain, if anything.
    pub(crate) fn warning(&self) -> Option<&'static str> {
        (!self.has_terminal)
            .then_some("the chain does not end in truncate, so the target may be missed")
    }

    /// The draft to write, and how it came about. If no stage wins, it is the smallest.
    pub(crate) fn run(&self, context: &Context<'_>) -> Result<(Draft, ChainRun), FatalError> {
        let original = Draft::unchanged(context.transcript());
        let mut run = ChainRun::default();
        let mut smallest: Option<(&Stage, Draft)> = None;
        for stage in &self.stages {
            let started = Instant::now();
            let result = stage.attempt(context);
            context.meter.drain_into(&mut run.usage, &mut run.warnings);
            run.stages.push(StageOutcome {
                name: stage.name.clone(),
                success: result.is_ok(),
                error: result.as_ref().err().map(StageError::to_string),
                tokens_after: result.as_ref().map_or(original.tokens, |draft| draft.tokens),
                duration_ms: started.elapsed().as_millis() as u64,
            });
            let draft = match result {
                Ok(draft) => draft,
                Err(error) if error.is_fatal => {
                    let cause = error.to_string();
                    return Err(FatalError::Stage { stage: stage.name.clone(), cause });
                }
                Err(_) => continue,
            };
            if draft.tokens < original.tokens && draft.tokens <= context.target() {
                run.conclusion = Conclusion::Compacted { winner: Some(stage.name.clone()) };
                run.compactor = Some(stage.label());
                return Ok((draft, run));
            }
            if smallest.as_ref().is_none_or(|(_, best)| draft.tokens <= best.tokens) {
                smallest = Some((stage, draft));
            }
        }
        let Some((stage, draft)) = smallest else {
            run.conclusion = Conclusion::Failed("all compactor stages failed".to_owned());
            return Ok((original, run));
        };
        if original.tokens > context.budget.target() {
            run.conclusion = Conclusion::OverBudget;
        }
        if draft.tokens >= original.tokens {
            return Ok((original, run));
        }
        run.compactor = Some(stage.label());
        Ok((draft, run))
    }
}

impl Stage {
    fn attempt(&self, context: &Context<'_>) -> Result<Draft, StageError> {
        // A stage can only read the context, so a panic leaves it sound. The panic's message may
        // quote the transcript, and stays out of the report.
        let plan = catch_unwind(AssertUnwindSafe(|| self.compactor.compact(context)));
        let plan = plan.unwrap_or_else(|_| Err(StageError::new("the stage panicked")))?;
        Ok(context.judge(&plan)?)
    }

    fn label(&self) -> String {
        format!("FallbackCompactor({})", self.name)
    }
}

impl std::fmt::Debug for Stage {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.name)
    }
}
