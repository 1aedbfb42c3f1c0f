//! A file for each kind of endpoint.

#[cfg(feature = "llm")]
pub(super) mod anthropic;
#[cfg(feature = "llm")]
pub(super) mod command;
#[cfg(feature = "llm")]
pub(super) mod http;
#[cfg(feature = "llm")]
pub(super) mod http_error;
#[cfg(feature = "llm")]
pub(super) mod openai;

#[cfg(feature = "llm")]
mod response;
