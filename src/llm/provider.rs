//! The wire formats that `--provider` names.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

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
