//! From the settings that name a model to a [`Model`].

use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Model, ModelOptions};

/// The wire format of a model's endpoint.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Provider {
    /// Chat completions, as OpenAI, vLLM, Ollama, llama.cpp and most gateways serve them.
    #[default]
    OpenAi,
    /// Anthropic Messages.
    Anthropic,
}

impl FromStr for Provider {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        match name {
            "openai" => Ok(Self::OpenAi),
            "anthropic" => Ok(Self::Anthropic),
            _ => Err("use openai, which also suits compatible servers, or anthropic".to_owned()),
        }
    }
}

/// Where a model is, as the user said it.
pub(crate) struct Endpoint<'a> {
    pub model: &'a str,
    pub provider: Provider,
    pub base_url: Option<&'a str>,
    pub api_key_env: Option<&'a str>,
    /// Takes the place of HTTP.
    pub command: Option<&'a str>,
    pub timeout: Duration,
    /// With no folder in the options, replies are kept in the user's cache folder.
    pub has_cache: bool,
}

impl Endpoint<'_> {
    /// The model, or what is wrong with the settings. It makes no connection, and a missing key
    /// is an error only once a request needs it.
    #[cfg(feature = "llm")]
    pub fn open(&self, mut options: ModelOptions) -> Result<Model, String> {
        use std::sync::Arc;

        use etcetera::BaseStrategy;

        use super::ModelClient;
        use super::clients::http::Http;
        use super::clients::{anthropic, command, openai};

        let model = self.model.to_owned();
        let client: Arc<dyn ModelClient> = match (self.command, self.provider) {
            (Some(line), _) => {
                line.clone_into(&mut options.endpoint);
                Arc::new(command::Command { model, line: line.to_owned(), timeout: self.timeout })
            }
            (None, Provider::OpenAi) => {
                let http = Http::new(self, &openai::DIALECT)?;
                options.endpoint.clone_from(&http.url);
                Arc::new(openai::OpenAi::new(model, http))
            }
            (None, Provider::Anthropic) => {
                let http = Http::new(self, &anthropic::DIALECT)?;
                options.endpoint.clone_from(&http.url);
                Arc::new(anthropic::Anthropic { model, http })
            }
        };
        let usual =
            || Some(etcetera::choose_base_strategy().ok()?.cache_dir().join("tcompact/replies"));
        options.cache = options.cache.or_else(usual).filter(|_| self.has_cache);
        Ok(Model::new(client, options))
    }

    #[cfg(not(feature = "llm"))]
    pub fn open(&self, _options: ModelOptions) -> Result<Model, String> {
        Err("a model is named, but tcompact was built without the feature llm".to_owned())
    }
}
