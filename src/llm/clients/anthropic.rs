//! Anthropic's Messages API.

use serde_json::{Value, json};

use super::http::{Api, Http};
use super::http_error::{malformed, stopped};
use crate::llm::{ModelClient, ModelError, ModelReply, ModelRequest, Tokens};

pub(super) static API: Api = Api {
    base_url: "https://api.anthropic.com",
    base_url_env: "ANTHROPIC_BASE_URL",
    // Anthropic's SDKs take the base URL without /v1, and OpenAI's with it.
    path: |base| {
        format!("{}/v1/messages", base.trim_end_matches("/messages").trim_end_matches("/v1"))
    },
    key_env: "ANTHROPIC_API_KEY",
    key_header: ("x-api-key", ""),
    headers: &[("anthropic-version", "2023-06-01")],
    token_env: Some("ANTHROPIC_AUTH_TOKEN"),
};

pub(super) struct Anthropic {
    pub model: String,
    pub http: Http,
}

impl ModelClient for Anthropic {
    fn name(&self) -> &str {
        &self.model
    }

    fn complete(&self, request: &ModelRequest<'_>) -> Result<ModelReply, ModelError> {
        let response = self.http.post(&json!({
            "model": self.model,
            "max_tokens": request.max_tokens,
            "system": request.system,
            "messages": [{"role": "user", "content": request.user}],
        }))?;
        if let Some(error) = response.error(&self.http, request) {
            return Err(error);
        }
        let blocks = response.body["content"].as_array().ok_or_else(malformed)?;
        let texts = blocks.iter().filter(|block| block["type"] == "text");
        let text = match response.body["stop_reason"].as_str().unwrap_or("") {
            "end_turn" | "stop_sequence" => {
                Ok(texts.filter_map(|block| block["text"].as_str()).collect())
            }
            reason => Err(stopped(reason, request)),
        };
        self.http.reply(request, text, tokens_of(&response.body["usage"]))
    }
}

/// `input_tokens` leaves out what the provider's own prompt cache read or wrote.
fn tokens_of(usage: &Value) -> Option<Tokens> {
    let count = |name: &str| usize::try_from(usage[name].as_u64()?).ok();
    let cached = ["cache_read_input_tokens", "cache_creation_input_tokens"].map(count);
    let input = cached.into_iter().flatten().fold(count("input_tokens")?, usize::saturating_add);
    Some(Tokens { input, output: count("output_tokens")? })
}
