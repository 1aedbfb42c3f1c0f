//! Plugging into an agent, and out again. Either is first worked out as a [`Change`] to one file.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::{Agent, homes};
use crate::format::settings;
use crate::fs::{self, OutputFile};
use crate::text::escapes::quote;

/// How our scripts start, which tells them from a user's file of the same name.
const SCRIPT_OPENING: &str = "// Written by `tcompact install";
const HOOKS: [&str; 2] = ["hooks", "SessionStart"];

pub(crate) struct Change {
    pub path: PathBuf,
    /// The text of the file, or none where there is no file.
    pub before: Option<String>,
    pub after: Option<String>,
    /// The command that the agent runs.
    pub command: String,
}

impl Change {
    /// What makes `agent` call the program at `binary`, or with none no longer call us.
    pub fn plan(agent: Agent, binary: Option<&Path>) -> Result<Self, String> {
        let (home, name, script) = match agent {
            Agent::ClaudeCode => (homes::claude_code(), "settings.json", None),
            Agent::Codex => (homes::codex(), "hooks.json", None),
            Agent::Pi => (homes::pi(), "extensions/tcompact.js", Some(include_str!("pi.js"))),
            Agent::OpenCode => {
                (homes::opencode(), "plugins/tcompact.js", Some(include_str!("opencode.js")))
            }
        };
        let path = home.ok_or("there is no home folder; set HOME")?.join(name);
        let refusal = |cause: &dyn std::fmt::Display| {
            format!("{}: {cause}; it was left as it is", path.display())
        };
        let before =
            path.exists().then(|| fs::read_text(&path)).transpose().map_err(|it| refusal(&it))?;
        let unusable = "the path of tcompact is not UTF-8; move it";
        let binary = binary.map(|path| path.to_str().ok_or(unusable)).transpose()?;
        let word = shlex::try_quote(binary.unwrap_or("tcompact")).map_err(|_| unusable)?;
        let command = format!("{word} hook {}", agent.name());
        let after = match script {
            Some(_) if before.as_ref().is_some_and(|text| !text.starts_with(SCRIPT_OPENING)) => {
                return Err(refusal(&"tcompact did not write it, so move it away first"));
            }
            Some(script) => binary.map(|binary| script.replace("\"__BINARY__\"", &quote(binary))),
            None => with_hook(before.as_deref(), agent, binary.map(|_| &*command))
                .map_err(|it| refusal(&it))?,
        };
        Ok(Self { path, before, after, command })
    }

    pub fn apply(&self) -> io::Result<()> {
        match &self.after {
            after if *after == self.before => Ok(()),
            None => std::fs::remove_file(&self.path),
            Some(text) => {
                let mut file = OutputFile::create(&self.path, None)?;
                file.write_all(text.as_bytes())?;
                match self.path.metadata() {
                    Ok(original) => file.replace(&original),
                    Err(_) => file.commit(),
                }
            }
        }
    }
}

/// The `settings` with a hook that runs `command`, or with none of ours.
fn with_hook(
    settings: Option<&str>,
    agent: Agent,
    command: Option<&str>,
) -> Result<Option<String>, String> {
    let ending = format!(" hook {}", agent.name());
    let is_ours = |group: &serde_json::Value| match group["hooks"].as_array().map(Vec::as_slice) {
        Some([only]) => only["command"].as_str().is_some_and(|it| it.ends_with(&ending)),
        _ => false,
    };
    let found =
        settings.map(|text| settings::element(text, &HOOKS, is_ours)).transpose()?.flatten();
    if command.is_some()
        && found.as_ref().and_then(|group| group["hooks"][0]["command"].as_str()) == command
    {
        return Ok(settings.map(str::to_owned));
    }
    let without =
        settings.map(|text| settings::without(text, &HOOKS, is_ours)).transpose()?.flatten();
    let Some(command) = command else { return Ok(without) };
    let hook = format!(r#"{{"type": "command", "command": {}, "timeout": 10}}"#, quote(command));
    settings::with(
        without.as_deref(),
        &HOOKS,
        &format!(r#"{{"matcher": "compact", "hooks": [{hook}]}}"#),
    )
    .map(Some)
}
