//! What all hooks have in common.

use std::error::Error;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::agents::Agent;
use crate::transcript::block;

pub(super) type Answer = Result<Option<String>, Failure>;
pub(super) type Failure = Box<dyn Error + Send + Sync>;

/// How the text starts that follows an agent's own summary.
pub(crate) const RECORD_OPENING: &str = "This record was made from the session's file";

/// The line that tells `agent` how to recall from the session with this `id`. The command is for
/// a sub-agent or a mode that lacks the tool, and is left out if the id is not safe in one.
pub(super) fn recall_line(agent: Agent, id: &str) -> String {
    let command = is_plain(id).then(|| block::recall_line(&format!("--session {id}")));
    let tool = match agent {
        Agent::ClaudeCode => "mcp__tcompact__recall",
        Agent::Pi | Agent::OpenCode => "recall",
        Agent::Codex => return command.unwrap_or_default(),
    };
    let line = format!("For removed text, call the tool {tool} with a query or a turn.");
    match command.as_deref().and_then(|command| command.split_once(", ")) {
        Some((_, run)) => format!("{line} If you lack it, {run}"),
        None => line,
    }
}

pub(super) fn is_plain(id: &str) -> bool {
    !id.is_empty() && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
}

/// Claude Code keeps a sub-agent's file in a folder that is named after the parent's `session`.
pub(super) fn file_of_sub_agent(session: &Path, id: &str) -> Option<PathBuf> {
    let name = format!("agent-{id}.jsonl");
    let below = WalkDir::new(session.with_extension("").join("subagents")).into_iter().flatten();
    below.map(walkdir::DirEntry::into_path).find(|file| file.file_name() == Some(name.as_ref()))
}
