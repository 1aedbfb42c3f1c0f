//! What we do not read. Guessing at it would edit it wrongly, so it is refused, and by name
//! where it is a format that people are known to have.

mod lookalike;
mod names;

pub(super) use lookalike::misfit;
pub(crate) use names::name_of_binary;

use super::ReadError;
use super::container::row::Row;

const ADVICE: &str = "convert it to OpenAI chat, Anthropic Messages, ShareGPT or OpenAI \
                      Responses, or give a Claude Code, Codex or pi session";

impl ReadError {
    /// The refusal of a format that we do not read, saying `what` it is if that is known.
    pub fn unsupported(what: Option<&str>) -> Self {
        let what = what.map(|what| format!(": {what}")).unwrap_or_default();
        Self::new(format!("not a supported transcript format{what}; {ADVICE}"))
    }
}

/// What a JSON value that is no transcript of ours is, if it is known or has a conversation's keys.
pub(crate) fn describe(value: &[u8]) -> Option<String> {
    describe_row(&Row::parse(value).ok()?)
}

pub(super) fn describe_row(row: &Row<'_>) -> Option<String> {
    let has = |key: &str| memchr::memmem::find(row.source, key.as_bytes()).is_some();
    let has_messages = has("\"role\"") && has("\"content\"") || has("\"from\"") && has("\"value\"");
    let unnamed =
        || has_messages.then(|| "it has messages in a place that is not known".to_owned());
    names::of(row).map(|name| format!("it is {name}")).or_else(unnamed)
}
