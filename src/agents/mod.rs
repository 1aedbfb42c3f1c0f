//! The coding agents on this machine: where each keeps its sessions.

mod discovery;

pub use discovery::{SessionError, find_session};
