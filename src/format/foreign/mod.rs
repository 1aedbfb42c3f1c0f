//! What we do not read. Guessing at it would edit it wrongly, so it is refused, and by name
//! where it is a format that people are known to have.

mod lookalike;
mod names;

pub(super) use lookalike::misfit;
#[cfg(feature = "files")]
pub(crate) use names::name_of_binary;

use super::container::row::Row;
use super::{ReadError, registry};

impl ReadError {
    /// The refusal of a format that we do not read, saying `what` it is if that is known.
    pub(crate) fn unsupported(what: Option<&str>) -> Self {
        let what = what.map(|what| format!(": {what}")).unwrap_or_default();
        Self::new(format!("not a supported transcript format{what}; {}", registry::advice()))
    }
}

/// What a JSON value that is no transcript of ours is, if it is known or has a conversation's keys.
#[cfg(feature = "files")]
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
