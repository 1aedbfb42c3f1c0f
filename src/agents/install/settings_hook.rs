//! Our `SessionStart` hook among the user's own, in the settings of Claude Code and Codex.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::agents::Agent;
use crate::format::settings;
use crate::fs;
use crate::text::escapes::quote;

const HOOKS: [&str; 2] = ["hooks", "SessionStart"];
/// Around a program, these make a shell take the one on the PATH if an upgrade has moved it.
const OR_ON_PATH: [&str; 2] = ["\"$(command -v ", " || echo tcompact)\""];

/// The file that holds the hook, in the agent's folder.
pub(super) fn file_name(agent: Agent) -> Option<&'static str> {
    match agent {
        Agent::ClaudeCode => Some("settings.json"),
        Agent::Codex => Some("hooks.json"),
        Agent::Pi | Agent::OpenCode => None,
    }
}

/// The line for a shell that runs the hook of `agent` with `binary`.
pub(super) fn command(agent: Agent, binary: &str) -> Option<String> {
    let [before, after] = if cfg!(unix) { OR_ON_PATH } else { ["", ""] };
    Some(format!("{before}{}{after} hook {}", shlex::try_quote(binary).ok()?, agent.name()))
}

/// Whether the hook in these `settings` is one that [`command`] wrote.
pub(super) fn looks_on_path(settings: &str) -> bool {
    settings.contains(OR_ON_PATH[1].trim_end_matches('"'))
}

/// Tells our hooks from those of other programs.
#[derive(Clone, Copy)]
pub(super) struct Ours<'p> {
    pub agent: Agent,
    pub program: Option<&'p Path>,
}

impl Ours<'_> {
    /// The program that our hook in these `settings` runs, if there is such a hook.
    pub fn program_in(&self, settings: &str) -> Result<Option<PathBuf>, String> {
        let groups = settings::elements(settings, &HOOKS)?;
        let mut hooks = groups.iter().filter_map(|group| group["hooks"].as_array()).flatten();
        Ok(hooks.find_map(|hook| self.program_of(hook)))
    }

    fn is_hook(&self, hook: &Value) -> bool {
        self.program_of(hook).is_some()
    }

    /// The program, if `hook` runs our hook and nothing else, as a line for a shell or with `args`.
    fn program_of(&self, hook: &Value) -> Option<PathBuf> {
        let command = hook["command"].as_str()?;
        let words = match hook["args"].as_array() {
            Some(args) => {
                let args = args.iter().map(|arg| arg.as_str().unwrap_or_default());
                [command].into_iter().chain(args).map(str::to_owned).collect()
            }
            None => match command.strip_prefix(OR_ON_PATH[0]) {
                Some(rest) => shlex::split(&rest.replacen(OR_ON_PATH[1], "", 1))?,
                None => shlex::split(command)?,
            },
        };
        let [program, verb, agent] = words.as_slice() else { return None };
        let is_ours =
            verb == "hook" && agent == self.agent.name() && self.is_program(Path::new(program));
        is_ours.then(|| program.into())
    }

    /// Whether `program` has our name, or leads to a file that has it, or to this very program.
    fn is_program(&self, program: &Path) -> bool {
        let has_our_name =
            |path: &Path| path.ends_with("tcompact") || path.ends_with("tcompact.exe");
        let folders = std::env::var_os("PATH").unwrap_or_default();
        let file = std::env::split_paths(&folders)
            .map(|folder| folder.join(program))
            .find(|path| path.is_file());
        let file = fs::resolved(file.as_deref().unwrap_or(program));
        has_our_name(program)
            || has_our_name(&file)
            || self.program.is_some_and(|own| fs::resolved(own) == file)
    }
}

/// The `settings` with one hook of ours, which runs `command`, or with none.
pub(super) fn with_hook(
    settings: Option<&str>,
    ours: Ours<'_>,
    command: Option<&str>,
) -> Result<Option<String>, String> {
    let groups = settings::elements(settings.unwrap_or_default(), &HOOKS)?;
    let mut found = Vec::new();
    for group in &groups {
        let hooks = group["hooks"].as_array().into_iter().flatten();
        found.extend(hooks.filter(|hook| ours.is_hook(hook)).map(|hook| (group, hook)));
    }
    if let [(group, hook)] = found[..]
        && hook["command"].as_str() == command
        && runs_after_compaction(group)
    {
        return Ok(settings.map(str::to_owned));
    }

    let mut text = settings.map(str::to_owned);
    for _ in &found {
        text = text.map(|text| without_one(&text, ours)).transpose()?.flatten();
    }
    let Some(command) = command else { return Ok(text) };
    let hook = format!(r#"{{"type": "command", "command": {}, "timeout": 10}}"#, quote(command));
    let group = format!(r#"{{"matcher": "compact", "hooks": [{hook}]}}"#);
    settings::with(text.as_deref(), &HOOKS, &group).map(Some)
}

fn runs_after_compaction(group: &Value) -> bool {
    let matcher = group["matcher"].as_str().unwrap_or_default();
    matches!(matcher, "" | "*" | ".*") || matcher.contains("compact")
}

/// `text` without one hook of ours. Its group goes too, unless that has other hooks.
fn without_one(text: &str, ours: Ours<'_>) -> Result<Option<String>, String> {
    let is_only_ours = |group: &Value| match group["hooks"].as_array().map(Vec::as_slice) {
        Some([only]) => ours.is_hook(only),
        _ => false,
    };
    if settings::elements(text, &HOOKS)?.iter().any(is_only_ours) {
        settings::without(text, &HOOKS, is_only_ours)
    } else {
        settings::without_inner(text, &HOOKS, "hooks", |hook| ours.is_hook(hook)).map(Some)
    }
}
