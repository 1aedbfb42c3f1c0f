//! The settings of a model as code reads them, and their ranges.

use std::time::Duration;

use super::values::require;
use super::{CompactionConfig, ConfigError, DEFAULTS};
use crate::llm::{ModelOptions, ModelUsage};

const DAY: f64 = 86_400.0;

impl CompactionConfig {
    /// The name that reports give the model, if there is one. A command may hold a key, so it is
    /// never the name.
    pub(crate) fn model_name(&self) -> Option<&str> {
        self.model.as_deref().or(self.llm_command.as_ref().map(|_| "command"))
    }

    /// What a transcript's report says of the model before any call.
    pub(crate) fn unused_model(&self) -> Option<ModelUsage> {
        let model = self.model_name()?.to_owned();
        Some(ModelUsage { model, dry_run: self.is_dry_run, ..ModelUsage::default() })
    }

    /// The most requests in flight, if a model is named.
    pub(crate) fn model_concurrency(&self) -> Option<usize> {
        self.model_name().map(|_| self.model_options().concurrency)
    }

    pub(crate) fn llm_timeout(&self) -> Duration {
        duration(self.llm_timeout_seconds.unwrap_or(DEFAULTS.llm_timeout_seconds))
    }

    pub(crate) fn has_cache(&self) -> bool {
        self.cache.unwrap_or(DEFAULTS.cache)
    }

    pub(crate) fn model_options(&self) -> ModelOptions {
        let outage_wait = self.llm_outage_wait_seconds.unwrap_or(DEFAULTS.llm_outage_wait_seconds);
        ModelOptions {
            window: self.model_window.unwrap_or(DEFAULTS.model_window),
            max_output_tokens: self.llm_max_output_tokens,
            concurrency: self.llm_concurrency.unwrap_or(DEFAULTS.llm_concurrency),
            retries: self.llm_retries.unwrap_or(DEFAULTS.llm_retries),
            outage_wait: duration(outage_wait),
            budget: self.llm_budget,
            cache: self.cache_dir.clone(),
            is_dry_run: self.is_dry_run,
            endpoint: String::new(),
            scripts: None,
        }
    }

    pub(crate) fn validate_model(&self) -> Result<(), ConfigError> {
        let has_text = |text: &Option<String>| text.iter().all(|text| !text.trim().is_empty());
        require(has_text(&self.model), "model", "--model", "must not be blank")?;
        require(has_text(&self.llm_command), "llm_command", "--llm-command", "must not be blank")?;

        // Otherwise the transcripts would go to a vendor that the user did not mean.
        let is_claude = self.model_name().is_some_and(|name| name.starts_with("claude"));
        let has_endpoint =
            self.provider.is_some() || self.base_url.is_some() || self.llm_command.is_some();
        let rule = "must be set for a Claude model: anthropic, or openai for a gateway";
        require(has_endpoint || !is_claude, "provider", "--provider", rule)?;

        let rule = "must be the name of an environment variable, not the key";
        let is_name = self.api_key_env.as_deref().is_none_or(is_variable_name);
        require(is_name, "api_key_env", "--api-key-env", rule)?;

        let options = self.model_options();
        require(
            options.window >= 1_000,
            "model_window",
            "--model-window",
            "must be at least 1000",
        )?;
        let has_room = options.max_output_tokens.is_none_or(|tokens| tokens >= 32);
        require(has_room, "llm_max_output_tokens", "--llm-max-output", "must be at least 32")?;
        let is_in_range = (1..=1024).contains(&options.concurrency);
        require(is_in_range, "llm_concurrency", "--llm-concurrency", "must be from 1 to 1024")?;
        require(options.retries <= 100, "llm_retries", "--llm-retries", "must be at most 100")?;

        let is_in_range = self.llm_timeout_seconds.is_none_or(|time| time > 0.0 && time <= DAY);
        let rule = "must be above 0 and at most a day";
        require(is_in_range, "llm_timeout_seconds", "--llm-timeout", rule)?;
        let is_in_range =
            self.llm_outage_wait_seconds.is_none_or(|time| (0.0..=DAY).contains(&time));
        let rule = "must be from 0 to a day";
        require(is_in_range, "llm_outage_wait_seconds", "--llm-outage-wait", rule)
    }
}

impl Default for ModelOptions {
    /// The defaults of [`CompactionConfig`], but with no cache.
    fn default() -> Self {
        CompactionConfig::default().model_options()
    }
}

fn is_variable_name(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// A number that is no duration is refused by `validate_model`.
fn duration(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds).unwrap_or_default()
}
