//! What one transcript cost.

use std::sync::Mutex;

use serde::{Deserialize, Serialize};

use super::lock;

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
pub(crate) struct UsageMeter {
    usage: Mutex<Option<ModelUsage>>,
    warning: Mutex<Option<String>>,
}

impl UsageMeter {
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

/// What one call costs.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Tokens {
    pub input: usize,
    pub output: usize,
}
