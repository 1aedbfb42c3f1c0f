//! Opening the model that a config names.

use crate::config::{CompactionConfig, ConfigError};
use crate::llm::Model;

/// The model that is named, if any. No connection is made.
pub(crate) fn open(config: &CompactionConfig) -> Result<Option<Model>, ConfigError> {
    config.validate_model()?;
    config.model_name().map(|model| open_named(config, model)).transpose()
}

#[cfg(not(feature = "llm"))]
fn open_named(_: &CompactionConfig, _: &str) -> Result<Model, ConfigError> {
    Err(ConfigError("a model is named, but tcompact was built without the feature llm".to_owned()))
}

#[cfg(feature = "llm")]
fn open_named(config: &CompactionConfig, model: &str) -> Result<Model, ConfigError> {
    let endpoint = crate::llm::Endpoint {
        model,
        provider: config.provider.unwrap_or_default(),
        base_url: config.base_url.as_deref(),
        api_key_env: config.api_key_env.as_deref(),
        command: config.llm_command.as_deref(),
        timeout: config.llm_timeout(),
        has_cache: config.has_cache(),
    };
    endpoint.open(config.model_options()).map_err(ConfigError)
}
