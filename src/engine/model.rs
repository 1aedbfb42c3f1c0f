//! Opening the model that a config names.

use crate::config::{CompactionConfig, ConfigError};
use crate::llm::{Endpoint, Model};

/// The model that is named, if any. No connection is made.
pub(crate) fn open(config: &CompactionConfig) -> Result<Option<Model>, ConfigError> {
    config.validate_model()?;
    let Some(model) = config.model_name() else { return Ok(None) };
    let endpoint = Endpoint {
        model,
        provider: config.provider.unwrap_or_default(),
        base_url: config.base_url.as_deref(),
        api_key_env: config.api_key_env.as_deref(),
        command: config.llm_command.as_deref(),
        timeout: config.llm_timeout(),
        has_cache: config.cache.unwrap_or(true),
    };
    endpoint.open(config.model_options()).map(Some).map_err(ConfigError)
}
