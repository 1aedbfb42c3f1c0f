//! Where each agent keeps its files.

use std::path::PathBuf;

pub(super) fn claude_code() -> Option<PathBuf> {
    folder("CLAUDE_CONFIG_DIR", ".claude")
}

pub(super) fn codex() -> Option<PathBuf> {
    folder("CODEX_HOME", ".codex")
}

pub(super) fn pi() -> Option<PathBuf> {
    folder("PI_CODING_AGENT_DIR", ".pi/agent")
}

pub(super) fn gemini_cli() -> Option<PathBuf> {
    Some(folder("GEMINI_CLI_HOME", "")?.join(".gemini"))
}

/// OpenCode uses these folders on every system.
#[cfg(feature = "cli")]
pub(super) fn opencode() -> Option<PathBuf> {
    Some(folder("XDG_CONFIG_HOME", ".config")?.join("opencode"))
}

/// Where our plugin for OpenCode keeps what it must remember of each session.
pub(super) fn opencode_state() -> Option<PathBuf> {
    Some(folder("XDG_STATE_HOME", ".local/state")?.join("tcompact/opencode"))
}

/// The folder that a variable names.
pub(super) fn named(variable: &str) -> Option<PathBuf> {
    let path = PathBuf::from(std::env::var_os(variable).filter(|path| !path.is_empty())?);
    let in_home =
        path.strip_prefix("~").ok().and_then(|rest| Some(etcetera::home_dir().ok()?.join(rest)));
    in_home.or(Some(path))
}

fn folder(variable: &str, in_home: &str) -> Option<PathBuf> {
    named(variable).or_else(|| Some(etcetera::home_dir().ok()?.join(in_home)))
}
