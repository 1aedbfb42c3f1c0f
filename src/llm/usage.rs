//! What one transcript cost.

use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};

use super::{ModelClient, ModelError, ModelReply, ModelRequest, Tokens, lock};

/// The calls that were made for one transcript, by every stage that ran.
#[derive(Clone, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct ModelUsage {
    /// The model's name.
    pub model: String,
    /// Requests sent, with retries and failures.
    pub calls: usize,
    /// Replies taken from the cache, which cost nothing.
    pub cached: usize,
    /// Tokens sent, as the endpoint counted them if it said.
    pub input_tokens: usize,
    /// Tokens received, reasoning included.
    pub output_tokens: usize,
    /// This was a dry run: nothing was sent, and the figures are estimates.
    pub dry_run: bool,
}

impl ModelUsage {
    pub(crate) fn add(&mut self, other: &Self) {
        self.model.clone_from(&other.model);
        self.calls = self.calls.saturating_add(other.calls);
        self.cached = self.cached.saturating_add(other.cached);
        self.input_tokens = self.input_tokens.saturating_add(other.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(other.output_tokens);
        self.dry_run |= other.dry_run;
    }
}

/// Collects what the report of one transcript will say of the model.
#[derive(Debug, Default)]
pub(crate) struct Meter {
    usage: Mutex<Option<ModelUsage>>,
    warning: Mutex<Option<String>>,
}

impl Meter {
    pub(super) fn record(&self, usage: &ModelUsage) {
        lock(&self.usage).get_or_insert_default().add(usage);
    }

    pub(super) fn warn(&self, warning: String) {
        *lock(&self.warning) = Some(warning);
    }

    /// Moves what has been collected into these fields of a report.
    pub fn drain_into(&self, usage: &mut Option<ModelUsage>, warnings: &mut Vec<String>) {
        if let Some(more) = lock(&self.usage).take() {
            usage.get_or_insert_default().add(&more);
        }
        warnings.extend(lock(&self.warning).take());
    }
}

/// Records each call on its request's meter.
pub(super) struct Metered(pub Arc<dyn ModelClient>);

impl ModelClient for Metered {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn complete(&self, request: &ModelRequest<'_>) -> Result<ModelReply, ModelError> {
        let result = self.0.complete(request).map(|reply| match reply.tokens {
            Some(tokens) if tokens.total() > 0 => reply,
            _ => {
                let output = request.counter.count(&reply.text);
                reply.with_tokens(request.expected.input, output)
            }
        });
        let tokens = Tokens::of(&result);
        request.meter.record(&ModelUsage {
            model: self.name().to_owned(),
            calls: 1,
            input_tokens: tokens.input,
            output_tokens: tokens.output,
            ..ModelUsage::default()
        });
        result
    }
}
