//! Asking a model. A [`ModelClient`] sends one request to one endpoint, and there is a file for
//! each kind of endpoint. A [`Model`] is a client inside the wrappers that a batch needs: the
//! cache, the limit on concurrency, the budget, retries, and the outage gate.

mod client;
#[cfg(feature = "llm")]
mod clients;
mod error;
mod model;
mod usage;
mod wrappers;

use std::sync::{Mutex, MutexGuard, PoisonError};

use client::Outcome;
pub use client::{ModelClient, ModelReply, ModelRequest, Provider};
#[cfg(feature = "llm")]
pub(crate) use clients::{Endpoint, end_commands};
pub use error::{ModelError, ModelErrorKind};
pub use model::{Model, ModelOptions};
pub use usage::ModelUsage;
pub(crate) use usage::{Tokens, UsageMeter};

/// These locks guard plain counts, which a panic in a client leaves sound.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
