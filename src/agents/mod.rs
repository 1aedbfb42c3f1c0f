//! The coding agents on this machine. `homes` knows their folders, `stores` the sessions in them
//! and `discovery` finds one. `install` plugs us into an agent, which then calls `hooks`.

#[cfg(feature = "cli")]
mod agent;
mod discovery;
mod homes;
#[cfg(feature = "cli")]
pub(crate) mod hooks;
#[cfg(feature = "cli")]
pub(crate) mod install;
mod listing;
mod stores;
mod windows;

#[cfg(feature = "cli")]
pub(crate) use agent::Agent;
pub use discovery::{SessionError, find_session};
#[cfg(feature = "cli")]
pub(crate) use listing::{Listed, list};
