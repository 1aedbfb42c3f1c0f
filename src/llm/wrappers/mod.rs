//! What is put around any client: each adds one thing to its requests.

pub(super) mod budget;
pub(super) mod cache;
pub(super) mod dry_run;
pub(super) mod gate;
pub(super) mod limit;
pub(super) mod retry;
