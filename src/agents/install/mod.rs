//! Plugging into an agent, and out again. Either is first worked out as a [`Change`] to one file.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde_json::Value;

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
    /// What makes `agent` call us, who are the `program` at that path.
    pub fn install(agent: Agent, program: &Path) -> Result<Self, String> {
        Self::plan(Ours { agent, program: Some(program) }, Some(program))
    }

    /// What makes `agent` no longer call us.
    pub fn uninstall(agent: Agent, program: Option<&Path>) -> Result<Self, String> {
        Self::plan(Ours { agent, program }, None)
    }

    fn plan(ours: Ours<'_>, binary: Option<&Path>) -> Result<Self, String> {
        let agent = ours.agent;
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
        let before = path
            .exists()
            .then(|| fs::read_text(&path))
            .transpose()
            .map_err(|error| refusal(&error))?;
        let unusable = "the path of tcompact is not UTF-8; move it";
        let binary = binary.map(|path| path.to_str().ok_or(unusable)).transpose()?;
        let word = shlex::try_quote(binary.unwrap_or("tcompact")).map_err(|_| unusable)?;
        let command = format!("{word} hook {}", agent.name());
        let after = match script {
            Some(_) if before.as_ref().is_some_and(|text| !text.starts_with(SCRIPT_OPENING)) => {
                return Err(refusal(&"tcompact did not write it, so move it away first"));
            }
            Some(script) => binary.map(|binary| script.replace("\"__BINARY__\"", &quote(binary))),
            None => {
                let after = with_hook(before.as_deref(), ours, binary.map(|_| &*command))
                    .map_err(|cause| refusal(&cause))?;
                // To remove a link would leave our hook in the file behind it.
                let is_linked = before.is_some() && path.is_symlink();
                after.or_else(|| is_linked.then(|| "{}\n".to_owned()))
            }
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

/// Tells our hooks from those of other programs.
#[derive(Clone, Copy)]
struct Ours<'p> {
    agent: Agent,
    program: Option<&'p Path>,
}

impl Ours<'_> {
    /// Whether `hook` runs our hook and nothing else, as a line for a shell or with `args`.
    fn is_hook(&self, hook: &Value) -> bool {
        let command = hook["command"].as_str().unwrap_or_default();
        let words = match hook["args"].as_array() {
            Some(args) => {
                let args = args.iter().map(|arg| arg.as_str().unwrap_or_default());
                [command].into_iter().chain(args).map(str::to_owned).collect()
            }
            None => shlex::split(command).unwrap_or_default(),
        };
        match words.as_slice() {
            [program, verb, agent] => {
                verb == "hook" && agent == self.agent.name() && self.is_program(Path::new(program))
            }
            _ => false,
        }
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
fn with_hook(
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
