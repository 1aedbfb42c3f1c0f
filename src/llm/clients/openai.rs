//! OpenAI's chat completions, and the servers that copy them.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use serde_json::{Value, json};

use super::http::{Api, BEARER, Http};
use super::http_error::{malformed, stopped};
use super::response::Response;
use crate::llm::{ModelClient, ModelError, ModelReply, ModelRequest, Tokens};

pub(super) static API: Api = Api {
    base_url: "https://api.openai.com/v1",
    base_url_env: "OPENAI_BASE_URL",
    path: |base| match base.trim_end_matches("/chat/completions") {
        "" if base.is_empty() => "/v1/chat/completions".to_owned(),
        base => format!("{base}/chat/completions"),
    },
    key_env: "OPENAI_API_KEY",
    key_header: BEARER,
    headers: &[],
    token_env: None,
};

pub(super) struct OpenAi {
    model: String,
    http: Http,
    /// Compatible servers may lack any of these fields, and some, such as Ollama, ignore the new
    /// name of the cap in silence. So all are sent until a refusal settles it for the run.
    knows_new_cap: AtomicBool,
    knows_old_cap: AtomicBool,
    knows_schemas: AtomicBool,
}

impl OpenAi {
    pub fn new(model: String, http: Http) -> Self {
        let knows_old_cap = (!http.url.starts_with(API.base_url)).into();
        Self { model, http, knows_new_cap: true.into(), knows_old_cap, knows_schemas: true.into() }
    }

    fn post(&self, request: &ModelRequest<'_>) -> Result<Response, ModelError> {
        loop {
            let has_new_cap = self.knows_new_cap.load(Relaxed);
            let has_old_cap = self.knows_old_cap.load(Relaxed) || !has_new_cap;
            let schema = request.schema.filter(|_| self.knows_schemas.load(Relaxed));
            let mut body = json!({
                "model": self.model,
                "messages": [
                    {"role": "system", "content": request.system},
                    {"role": "user", "content": request.user},
                ],
            });
            if has_new_cap {
                body["max_completion_tokens"] = request.max_tokens.into();
            }
            if has_old_cap {
                body["max_tokens"] = request.max_tokens.into();
            }
            if let Some(schema) = schema {
                body["response_format"] = json!({
                    "type": "json_schema",
                    "json_schema": {"name": "summary", "strict": true, "schema": schema},
                });
            }
            let response = self.http.post(&body)?;
            let rejects = |names: &[&str]| names.iter().any(|name| response.rejects_field(name));
            if schema.is_some() && rejects(&["response_format", "json_schema"]) {
                self.knows_schemas.store(false, Relaxed);
            } else if has_new_cap
                && has_old_cap
                && rejects(&["max_tokens"])
                && rejects(&["support", "same time", "both", "unknown", "unrecognized"])
            {
                self.knows_old_cap.store(false, Relaxed);
            } else if has_new_cap
                && rejects(&["max_completion_tokens"])
                && rejects(&["unrecognized", "unknown", "unsupported", "unexpected", "extra"])
            {
                self.knows_new_cap.store(false, Relaxed);
            } else {
                return Ok(response);
            }
        }
    }
}

impl ModelClient for OpenAi {
    fn name(&self) -> &str {
        &self.model
    }

    fn complete(&self, request: &ModelRequest<'_>) -> Result<ModelReply, ModelError> {
        let response = self.post(request)?;
        if let Some(error) = response.error(&self.http, request) {
            return Err(error);
        }
        let choice = &response.body["choices"][0];
        let message =
            Some(&choice["message"]).filter(|message| message.is_object()).ok_or_else(malformed)?;
        let text = match choice["finish_reason"].as_str().unwrap_or("") {
            _ if message["refusal"].as_str().is_some_and(|refusal| !refusal.is_empty()) => {
                Err(stopped("refusal", request))
            }
            _ if message["tool_calls"].get(0).is_some() => Err(stopped("tool_calls", request)),
            "stop" | "eos" => Ok(text_of(&message["content"])),
            reason => Err(stopped(reason, request)),
        };
        let count = |name: &str| usize::try_from(response.body["usage"][name].as_u64()?).ok();
        let tokens = count("prompt_tokens").zip(count("completion_tokens"));
        self.http.reply(request, text, tokens.map(|(input, output)| Tokens { input, output }))
    }
}

/// Content is a string, or on some servers a list of parts.
fn text_of(content: &Value) -> String {
    let is_answer = |part: &&Value| part["type"] == "text" && part["thought"] != true;
    let parts = content.as_array().into_iter().flatten().filter(is_answer);
    content.as_str().into_iter().chain(parts.filter_map(|part| part["text"].as_str())).collect()
}
