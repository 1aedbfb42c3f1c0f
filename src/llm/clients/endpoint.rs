//! The settings that name a model.

use crate::llm::Provider;

/// Where a model is, as the user said it.
pub(crate) struct Endpoint<'a> {
    pub model: &'a str,
    pub provider: Provider,
    pub base_url: Option<&'a str>,
    pub api_key_env: Option<&'a str>,
    /// Takes the place of HTTP.
    pub command: Option<&'a str>,
    pub timeout: std::time::Duration,
    /// With no folder in the options, replies are kept in the user's cache folder.
    pub has_cache: bool,
}
