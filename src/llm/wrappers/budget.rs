//! A limit on the tokens of a whole run.

use std::sync::Mutex;

use crate::llm::{ModelClient, ModelError, ModelErrorKind, ModelReply, ModelRequest, Tokens, lock};

/// Sends a request only if its expected cost fits in what is left.
pub(in crate::llm) struct Budgeted<C> {
    inner: C,
    budget: usize,
    /// Requests in flight count as their estimates, so that they cannot all take the last tokens.
    spent: Mutex<usize>,
}

impl<C> Budgeted<C> {
    pub fn new(inner: C, budget: Option<usize>) -> Self {
        Self { inner, budget: budget.unwrap_or(usize::MAX), spent: Mutex::new(0) }
    }
}

impl<C: ModelClient> ModelClient for Budgeted<C> {
    fn name(&self) -> &str {
        self.inner.name()
    }

    fn complete(&self, request: &ModelRequest<'_>) -> Result<ModelReply, ModelError> {
        let estimate = request.expected.total();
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

        let result = self.inner.complete(request);
        let mut spent = lock(&self.spent);
        *spent = spent.saturating_sub(estimate).saturating_add(Tokens::of(&result).total());
        result
    }
}
