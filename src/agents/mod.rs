//! The coding agents on this machine. `homes` knows their folders, `stores` the sessions in them
//! and `discovery` finds one. `install` plugs us into an agent, which then calls `hooks`.

mod discovery;
mod homes;
#[cfg(feature = "cli")]
pub(crate) mod hooks;
#[cfg(feature = "cli")]
pub(crate) mod install;
mod listing;
mod stores;

pub use discovery::{SessionError, find_session};
#[cfg(feature = "cli")]
pub(crate) use listing::{Listed, list};

/// An agent that we can plug into.
#[cfg(feature = "cli")]
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum Agent {
    ClaudeCode,
    Codex,
    Pi,
    OpenCode,
}

#[cfg(feature = "cli")]
impl Agent {
    pub const ALL: [Self; 4] = [Self::ClaudeCode, Self::Codex, Self::Pi, Self::OpenCode];

    pub fn name(self) -> &'static str {
        match self {
            Self::ClaudeCode => "claude-code",
            Self::Codex => "codex",
            Self::Pi => "pi",
            Self::OpenCode => "opencode",
        }
    }
}
