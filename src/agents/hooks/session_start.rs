//! `SessionStart` in Claude Code and Codex. After the agent's own summary, it hands back what such
//! a summary tends to lose.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::json;

use super::settings::Settings;
use super::shared::{Answer, Failure, RECORD_OPENING, file_of_sub_agent, is_plain, recall_line};
use super::status::Outcome;
use crate::agents::Agent;
use crate::engine::{Engine, handover, pinned_turns};
use crate::format::row_at;
use crate::format::{self, Hints, MaxBytes};
use crate::policy::{Attempt, Limit, shrink_to_fit};
use crate::transcript::Transcript;

/// The most bytes that each agent passes on whole. Codex takes four for a token, and allows 2,500.
const CLAUDE_CODE: usize = 9_900;
const CODEX: usize = 9_600;
/// About the bytes of a token in a block.
const BYTES_A_TOKEN: f64 = 3.9;
/// A smaller block tells nothing.
const LEAST_TOKENS: usize = 100;

const EXPLANATION: &str = ", and holds what the summary may have left out. The user's instructions in it still apply, unless a later message changed them.\n\n";

#[derive(Deserialize)]
struct Event {
    session_id: String,
    transcript_path: Option<PathBuf>,
    source: String,
    /// Set when a sub-agent has compacted. The id and the path above are then its parent's.
    agent_id: Option<String>,
}

pub(super) fn answer(agent: Agent, input: &[u8], settings: &Settings) -> Answer {
    let event: Event = serde_json::from_slice(input)?;
    let Some(path) = event.transcript_path.filter(|_| event.source == "compact") else {
        return Ok(None);
    };
    let (path, id) = match event.agent_id.filter(|id| !id.is_empty()) {
        None => (path, event.session_id),
        Some(id) => match file_of_sub_agent(&path, &id).or_else(|| older_file(&path, &id)) {
            Some(own) => (own, id),
            None => return Ok(None),
        },
    };
    let row = row_at(&path, None, MaxBytes::default())?;
    let engine = Engine::new(settings.plain.clone())?;
    let bytes = engine.without_secrets(row.transcript());
    // The file may not have the compaction yet, so all of the history is taken, whatever it says.
    let history = Transcript::uncounted(
        format::read_history(&bytes, row.shape, Hints::default())?.conversation,
    );
    let most_bytes = if agent == Agent::Codex { CODEX } else { CLAUDE_CODE };
    let pinned = pinned_turns(&engine, &history, most_bytes / 2);
    let room = most_bytes - RECORD_OPENING.len() - EXPLANATION.len() - pinned.len();
    let line = recall_line(agent, &id);
    let attempt = |tokens: usize| {
        let mut block = None;
        if tokens > LEAST_TOKENS {
            block = handover(&history, tokens, settings.plain.clone(), &line)?;
        }
        let size = block.as_ref().map_or(0, String::len);
        Ok::<_, Failure>(Attempt { result: block, size, reached: Some(tokens) })
    };
    let first = attempt((room as f64 / BYTES_A_TOKEN) as usize)?;
    let Some(block) = shrink_to_fit(Limit::Bytes(room), first, attempt)?.result else {
        return Ok(None);
    };
    // Claude Code also runs this right after a compaction of ours, and our plugin drops the answer.
    if !Outcome::Ran.last(agent).is_some_and(|note| note.is_fresh()) {
        Outcome::Ran.record(agent, "added a record to the agent's own summary");
    }
    let context = [RECORD_OPENING, EXPLANATION, &block, &pinned].concat();
    let output = json!({"hookEventName": "SessionStart", "additionalContext": context});
    Ok(Some(json!({"hookSpecificOutput": output}).to_string()))
}

/// Older versions of Claude Code keep a sub-agent's file beside that of the parent's `session`.
/// Codex has no such file, and runs no hook for a sub-agent.
fn older_file(session: &Path, id: &str) -> Option<PathBuf> {
    let file = session.with_file_name(format!("agent-{id}.jsonl"));
    (is_plain(id) && file.is_file()).then_some(file)
}
