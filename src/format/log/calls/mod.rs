//! Logs of calls to a model. Each call repeats the history, so each kind of log only says where
//! a `Call` is in its records, and the one `Joiner` makes runs of them.

pub(crate) mod api;
mod call;
mod history;
mod joiner;
pub(crate) mod langfuse;
pub(crate) mod otel;
mod streamed;
