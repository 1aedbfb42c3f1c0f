//! The coding agents on this machine: where each keeps its sessions.

pub(crate) mod discovery;
