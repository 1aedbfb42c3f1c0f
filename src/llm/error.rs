//! How a request fails, sorted by what to do next.

use std::time::Duration;

use super::Tokens;

/// Why a model gave no reply. The message goes into the report, so it should hold no transcript
/// text and no key.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct ModelError {
    pub(super) kind: ModelErrorKind,
    pub(super) message: String,
    pub(super) retry_after: Option<Duration>,
    pub(super) tokens: Option<Tokens>,
}

/// What should follow a [`ModelError`].
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub enum ModelErrorKind {
    /// Every request would fail so, as with a wrong key. The run stops.
    Fatal,
    /// No connection could be made. It is fatal until the endpoint has answered once, and
    /// transient after that.
    Unreachable,
    /// A rate limit, a time-out or a fault of the server. The request is tried again.
    Transient,
    /// The request does not fit the model's window. It is sent again in halves.
    Overflow,
    /// This request has no usable reply. The stage fails, and the next one runs.
    Failed,
}

impl ModelError {
    /// An error of this kind.
    pub fn new(kind: ModelErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), retry_after: None, tokens: None }
    }

    /// Says how long the endpoint asked to be left alone.
    #[must_use]
    pub fn with_retry_after(self, wait: Duration) -> Self {
        Self { retry_after: Some(wait.min(Duration::from_secs(24 * 3600))), ..self }
    }

    /// What should follow.
    pub fn kind(&self) -> ModelErrorKind {
        self.kind
    }
}
