//! From an [`Endpoint`] to a [`Model`].

use std::sync::Arc;

use etcetera::BaseStrategy;

use super::http::Http;
use super::{Endpoint, anthropic, command, openai};
use crate::llm::{Model, ModelClient, ModelOptions, Provider};

impl Endpoint<'_> {
    /// The model, or what is wrong with the settings. It makes no connection, and a missing key
    /// is an error only once a request needs it.
    pub fn open(&self, mut options: ModelOptions) -> Result<Model, String> {
        let model = self.model.to_owned();
        let client: Arc<dyn ModelClient> = match (self.command, self.provider) {
            (Some(line), _) => {
                options.scripts = command::hash_of_scripts(line);
                options.endpoint = [line, options.scripts.as_deref().unwrap_or_default()].concat();
                Arc::new(command::Command { model, line: line.to_owned(), timeout: self.timeout })
            }
            (None, Provider::OpenAi) => {
                let http = Http::new(self, &openai::API)?;
                options.endpoint.clone_from(&http.url);
                Arc::new(openai::OpenAi::new(model, http))
            }
            (None, Provider::Anthropic) => {
                let http = Http::new(self, &anthropic::API)?;
                options.endpoint.clone_from(&http.url);
                Arc::new(anthropic::Anthropic { model, http })
            }
        };
        if !self.has_cache {
            options.cache = None;
        } else if options.cache.is_none()
            && let Ok(folders) = etcetera::choose_base_strategy()
        {
            options.cache = Some(folders.cache_dir().join("tcompact/replies"));
        }
        Ok(Model::new(client, options))
    }
}
