//! `SessionStart` in Claude Code and Codex. After the agent's own summary, it hands back what such
//! a summary tends to lose.

use std::convert::Infallible;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::json;
use walkdir::WalkDir;

use super::shared::{Answer, is_plain, recall_line};
use crate::engine::handover;
use crate::format::row_at;
use crate::format::{self, Hints, MaxBytes};
use crate::policy::{Attempt, Limit, shrink_to_fit};
use crate::transcript::Transcript;

/// The most bytes that each agent passes on whole. Codex takes four for a token, and allows 2,500.
pub(super) const CLAUDE_CODE: usize = 9_900;
pub(super) const CODEX: usize = 9_600;
/// About the bytes of a token in a block.
const BYTES_A_TOKEN: f64 = 3.9;
/// A smaller block tells nothing.
const LEAST_TOKENS: usize = 100;

const OPENING: &str = "This record was made from the session's file, and holds what the summary may have left out. The user's instructions in it still apply, unless a later message changed them.\n\n";

#[derive(Deserialize)]
struct Event {
    session_id: String,
    transcript_path: Option<PathBuf>,
    source: String,
    /// Set when a sub-agent has compacted. The id and the path above are then its parent's.
    agent_id: Option<String>,
}

pub(super) fn answer(input: &[u8], most_bytes: usize) -> Answer {
    let event: Event = serde_json::from_slice(input)?;
    let Some(path) = event.transcript_path.filter(|_| event.source == "compact") else {
        return Ok(None);
    };
    let (path, id) = match event.agent_id.filter(|id| !id.is_empty()) {
        None => (path, event.session_id),
        Some(id) => match file_of_sub_agent(&path, &id) {
            Some(own) => (own, id),
            None => return Ok(None),
        },
    };
    let row = row_at(&path, None, MaxBytes::default())?;
    // The file may not have the compaction yet, so all of the history is taken, whatever it says.
    let history = Transcript::uncounted(
        format::read_history(row.transcript(), row.shape, Hints::default())?.conversation,
    );
    let room = most_bytes - OPENING.len();
    let line = recall_line(&id);
    let attempt = |tokens: usize| {
        let block =
            if tokens > LEAST_TOKENS { handover(&history, tokens, None, &line) } else { None };
        let size = block.as_ref().map_or(0, String::len);
        Ok::<_, Infallible>(Attempt { result: block, size, reached: Some(tokens) })
    };
    let first = attempt((room as f64 / BYTES_A_TOKEN) as usize)?;
    let Some(block) = shrink_to_fit(Limit::Bytes(room), first, attempt)?.result else {
        return Ok(None);
    };
    let context = OPENING.to_owned() + &block;
    let output = json!({"hookEventName": "SessionStart", "additionalContext": context});
    Ok(Some(json!({"hookSpecificOutput": output}).to_string()))
}

/// Claude Code keeps a sub-agent's file in a folder that is named after the parent's `session`, or
/// in older versions beside that file. Codex has no such file, and runs no hook for a sub-agent.
fn file_of_sub_agent(session: &Path, id: &str) -> Option<PathBuf> {
    if !is_plain(id) {
        return None;
    }
    let name = format!("agent-{id}.jsonl");
    let below = WalkDir::new(session.with_extension("").join("subagents")).into_iter().flatten();
    let mut files = below.map(walkdir::DirEntry::into_path).chain([session.with_file_name(&name)]);
    files.find(|file| file.ends_with(&name) && file.is_file())
}
