//! A limit on the tokens of a whole run.

use std::sync::Mutex;

use crate::llm::{ModelError, ModelErrorKind, Outcome, Tokens, lock};

/// Sends a request only if its expected cost fits in what is left.
pub(in crate::llm) struct Budget {
    budget: usize,
    /// Requests in flight count as their estimates, so that they cannot all take the last tokens.
    spent: Mutex<usize>,
}

impl Budget {
    pub fn new(budget: Option<usize>) -> Self {
        Self { budget: budget.unwrap_or(usize::MAX), spent: Mutex::new(0) }
    }

    pub fn spend(&self, estimate: usize, send: impl FnOnce() -> Outcome) -> Outcome {
        let mut spent = lock(&self.spent);
        if spent.saturating_add(estimate) > self.budget {
            let cause = format!(
                "not sent: too little is left of the budget of {} tokens; raise --llm-budget",
                self.budget
            );
            return Err(ModelError::new(ModelErrorKind::Failed, cause));
        }
        *spent = spent.saturating_add(estimate);
        drop(spent);

        let result = send();
        let mut spent = lock(&self.spent);
        *spent = spent.saturating_sub(estimate).saturating_add(Tokens::of(&result).total());
        result
    }
}
