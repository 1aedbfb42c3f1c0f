//! The settings of a model: their ranges and their defaults.

use std::time::Duration;

use super::{CompactionConfig, ConfigError};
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
    #[cfg(feature = "files")]
    pub(crate) fn model_concurrency(&self) -> Option<usize> {
        self.model_name().map(|_| self.model_options().concurrency)
    }

    #[cfg(feature = "llm")]
    pub(crate) fn llm_timeout(&self) -> Duration {
        duration(self.llm_timeout_seconds).unwrap_or(Duration::from_secs(300))
    }

    pub(crate) fn model_options(&self) -> ModelOptions {
        let usual = ModelOptions::default();
        ModelOptions {
            window: self.model_window.unwrap_or(usual.window),
            max_output_tokens: self.llm_max_output_tokens,
            concurrency: self.llm_concurrency.unwrap_or(usual.concurrency),
            retries: self.llm_retries.unwrap_or(usual.retries),
            outage_wait: duration(self.llm_outage_wait_seconds).unwrap_or(usual.outage_wait),
            budget: self.llm_budget,
            cache: self.cache_dir.clone(),
            is_dry_run: self.is_dry_run,
            ..usual
        }
    }

    pub(crate) fn validate_model(&self) -> Result<(), ConfigError> {
        let options = self.model_options();
        let has_text = |text: &Option<String>| text.iter().all(|text| !text.trim().is_empty());
        let is_variable = |name: &str| {
            !name.is_empty() && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_')
        };
        let has_endpoint =
            self.provider.is_some() || self.base_url.is_some() || self.llm_command.is_some();
        let checks = [
            (has_text(&self.model), "model", "--model", "must not be blank"),
            (has_text(&self.llm_command), "llm_command", "--llm-command", "must not be blank"),
            (
                // The transcripts would go to a vendor that the user did not mean.
                has_endpoint || !self.model_name().is_some_and(|name| name.starts_with("claude")),
                "provider",
                "--provider",
                "must be set for a Claude model: anthropic, or openai for a gateway",
            ),
            (
                self.api_key_env.as_deref().is_none_or(is_variable),
                "api_key_env",
                "--api-key-env",
                "must be the name of an environment variable, not the key",
            ),
            (options.window >= 1_000, "model_window", "--model-window", "must be at least 1000"),
            (
                options.max_output_tokens.is_none_or(|tokens| tokens >= 32),
                "llm_max_output_tokens",
                "--llm-max-output",
                "must be at least 32",
            ),
            (
                (1..=1024).contains(&options.concurrency),
                "llm_concurrency",
                "--llm-concurrency",
                "must be from 1 to 1024",
            ),
            (options.retries <= 100, "llm_retries", "--llm-retries", "must be at most 100"),
            (
                self.llm_timeout_seconds.is_none_or(|seconds| seconds > 0.0 && seconds <= DAY),
                "llm_timeout_seconds",
                "--llm-timeout",
                "must be above 0 and at most a day",
            ),
            (
                self.llm_outage_wait_seconds.is_none_or(|seconds| (0.0..=DAY).contains(&seconds)),
                "llm_outage_wait_seconds",
                "--llm-outage-wait",
                "must be from 0 to a day",
            ),
        ];
        let broken = checks.into_iter().find(|(holds, ..)| !holds);
        broken.map_or(Ok(()), |(_, key, flag, problem)| Err(ConfigError::value(key, flag, problem)))
    }
}

fn duration(seconds: Option<f64>) -> Option<Duration> {
    Duration::try_from_secs_f64(seconds?).ok()
}
