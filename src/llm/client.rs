//! The trait of an endpoint, and what goes in and comes out.

use std::str::FromStr;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{ModelError, Tokens, UsageMeter};
use crate::tokens::TokenCounter;

/// What comes of a request.
pub(super) type Outcome = Result<ModelReply, ModelError>;

/// Sends one request to a model, once. [`Model`](super::Model) adds retries and the rest.
///
/// ```
/// use std::sync::Arc;
/// use tcompact::{
///     CompactionConfig, Engine, FallbackCompactor, Message, ModelClient, ModelError, ModelReply,
///     ModelRequest, Role,
/// };
///
/// struct InProcess;
///
/// impl ModelClient for InProcess {
///     fn name(&self) -> &str {
///         "in-process"
///     }
///
///     fn complete(&self, request: &ModelRequest<'_>) -> Result<ModelReply, ModelError> {
///         let is_about_plans = request.user().contains("What is on");
///         Ok(ModelReply::new(if is_about_plans { "No day has plans." } else { "Small talk." }))
///     }
/// }
///
/// let chain = FallbackCompactor::default_chain(Some(Arc::new(InProcess)));
/// let engine = Engine::with_chain(CompactionConfig::default(), chain)?;
///
/// let chat = (1..=60).flat_map(|day| {
///     let question = Message::new(Role::User).with_text(format!("What is on for day {day}?"));
///     [question, Message::new(Role::Assistant).with_text("Nothing so far. ".repeat(9))]
/// });
/// let report = engine.compact_messages(chat.collect())?.report;
/// assert_eq!(report.winning_stage.as_deref(), Some("QaSummarizer"));
/// assert_eq!(report.llm.map(|usage| usage.calls), Some(3));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub trait ModelClient: Send + Sync {
    /// The model's name, for reports.
    fn name(&self) -> &str;

    /// The model's whole reply. One that was cut off or refused is an error.
    fn complete(&self, request: &ModelRequest<'_>) -> Result<ModelReply, ModelError>;
}

/// One question to a model.
#[derive(Clone, Copy)]
pub struct ModelRequest<'a> {
    pub(crate) system: &'a str,
    pub(crate) user: &'a str,
    pub(crate) max_tokens: usize,
    pub(crate) schema: Option<&'a Value>,
    /// Our own count of both texts, and our guess at the reply's.
    pub(crate) expected: Tokens,
    /// Whether a reply is good enough to keep. A cached bad one would fail every later run too.
    pub(crate) is_usable: &'a (dyn Fn(&str) -> bool + Sync),
    pub(crate) counter: &'a dyn TokenCounter,
    pub(crate) meter: &'a UsageMeter,
}

impl ModelRequest<'_> {
    /// The system prompt.
    pub fn system(&self) -> &str {
        self.system
    }

    /// The one user message.
    pub fn user(&self) -> &str {
        self.user
    }

    /// The cap on the model's output, reasoning included.
    pub fn max_tokens(&self) -> usize {
        self.max_tokens
    }

    /// The JSON Schema of the reply, if it is to be JSON. The prompt describes the same shape,
    /// so a client may ignore it.
    pub fn schema(&self) -> Option<&Value> {
        self.schema
    }
}

impl std::fmt::Debug for ModelRequest<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut fields = formatter.debug_struct("ModelRequest");
        fields.field("max_tokens", &self.max_tokens).finish_non_exhaustive()
    }
}

/// What a model said.
#[derive(Clone, Debug)]
pub struct ModelReply {
    pub(crate) text: String,
    pub(super) tokens: Option<Tokens>,
}

impl ModelReply {
    /// A reply whose cost is counted with the transcript's tokenizer.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), tokens: None }
    }

    /// Gives the cost as the endpoint counted it.
    #[must_use]
    pub fn with_tokens(self, input: usize, output: usize) -> Self {
        Self { tokens: Some(Tokens { input, output }), ..self }
    }
}

impl Tokens {
    /// What was paid for `result`. A reply that is of no use may be paid for too.
    pub(super) fn of(result: &Outcome) -> Self {
        result.as_ref().map_or_else(|error| error.tokens, |reply| reply.tokens).unwrap_or_default()
    }

    pub(super) fn total(self) -> usize {
        self.input.saturating_add(self.output)
    }
}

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
