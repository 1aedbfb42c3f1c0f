//! Where each agent keeps its files.

use std::path::{Path, PathBuf};

use crate::fs;

pub(super) fn claude_code() -> Option<PathBuf> {
    folder("CLAUDE_CONFIG_DIR", ".claude")
}

pub(super) fn codex() -> Option<PathBuf> {
    folder("CODEX_HOME", ".codex")
}

pub(super) fn pi() -> Option<PathBuf> {
    folder("PI_CODING_AGENT_DIR", ".pi/agent")
}

/// Where pi keeps sessions. Its variable wins over `sessionDir` in its settings, and a project's
/// settings win over the user's, which still hold for other projects.
pub(super) fn pi_sessions() -> Vec<PathBuf> {
    if let Some(folder) = named("PI_CODING_AGENT_SESSION_DIR") {
        return vec![folder];
    }
    let users = pi().and_then(|home| pi_session_dir(&home.join("settings.json")));
    let users = users.or_else(|| Some(pi()?.join("sessions")));
    let mut folders = Vec::from_iter(users.clone().filter(|folder| folder.is_absolute()));
    // pi reads a project's settings, and resolves a relative path, in the folder where it starts.
    let here = std::env::current_dir().unwrap_or_default();
    let to_repository = here.ancestors().position(|folder| folder.join(".git").exists());
    for start in here.ancestors().take(to_repository.unwrap_or(0) + 1) {
        let setting = pi_session_dir(&start.join(".pi/settings.json")).or_else(|| users.clone());
        let folder = setting.map(|setting| start.join(setting));
        folders.extend(folder.filter(|folder| !folders.contains(folder)));
    }
    folders
}

fn pi_session_dir(settings: &Path) -> Option<PathBuf> {
    let settings: serde_json::Value = serde_json::from_str(&fs::read_text(settings).ok()?).ok()?;
    let folder = settings["sessionDir"].as_str().filter(|folder| !folder.is_empty())?;
    Some(expanded(folder.strip_prefix("file://").unwrap_or(folder).into()))
}

/// It uses the second when it runs in the sandbox of macOS.
pub(super) fn gemini_cli() -> [Option<PathBuf>; 2] {
    [".gemini", ".cache/.gemini"].map(|name| Some(folder("GEMINI_CLI_HOME", "")?.join(name)))
}

/// The folder of an agent's settings.
#[cfg(feature = "cli")]
pub(super) fn of(agent: super::Agent) -> Option<PathBuf> {
    match agent {
        super::Agent::ClaudeCode => claude_code(),
        super::Agent::Codex => codex(),
        super::Agent::Pi => pi(),
        // It uses this folder on every system.
        super::Agent::OpenCode => Some(folder("XDG_CONFIG_HOME", ".config")?.join("opencode")),
    }
}

/// Where the hooks keep what they must remember. The scripts work it out in the same way.
pub(super) fn state() -> Option<PathBuf> {
    Some(folder("XDG_STATE_HOME", ".local/state")?.join("tcompact"))
}

/// Where our plugin for OpenCode keeps what it must remember of each session.
pub(super) fn opencode_state() -> Option<PathBuf> {
    Some(state()?.join("opencode"))
}

/// The folder that a variable names.
fn named(variable: &str) -> Option<PathBuf> {
    Some(expanded(std::env::var_os(variable).filter(|path| !path.is_empty())?.into()))
}

/// `path` with the home folder in place of a leading `~`.
fn expanded(path: PathBuf) -> PathBuf {
    match (path.strip_prefix("~"), etcetera::home_dir()) {
        (Ok(rest), Ok(home)) => home.join(rest),
        _ => path,
    }
}

fn folder(variable: &str, in_home: &str) -> Option<PathBuf> {
    named(variable).or_else(|| Some(etcetera::home_dir().ok()?.join(in_home)))
}
