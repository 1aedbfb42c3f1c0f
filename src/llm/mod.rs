//! Asking a model. A [`ModelClient`] sends one request to one endpoint, and there is a file for
//! each kind of endpoint. A [`Model`] is a client inside the wrappers that a batch needs, each a
//! client itself: the cache, the limit on concurrency, the budget, retries, and the outage gate.

mod client;
mod clients;
mod endpoint;
mod error;
mod model;
#[cfg(feature = "llm")]
mod open;
mod usage;
mod wrappers;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use client::{ModelClient, ModelReply, ModelRequest};
#[cfg(feature = "cli")]
pub(crate) use clients::command::end_commands;
#[cfg(feature = "llm")]
pub(crate) use endpoint::Endpoint;
pub use endpoint::Provider;
pub use error::{ModelError, ModelErrorKind};
pub use model::{Model, ModelOptions};
pub use usage::ModelUsage;
pub(crate) use usage::{Meter, Tokens};

/// No reply comes near this, and an endless one must not fill the memory.
#[cfg(feature = "llm")]
const MOST_REPLY_BYTES: usize = 16 << 20;

/// These locks guard plain counts, which a panic in a client leaves sound.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
