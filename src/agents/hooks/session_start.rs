//! `SessionStart` in Claude Code and Codex. After the agent's own summary, it hands back what such
//! a summary tends to lose.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::json;

use super::{Answer, recall_line};
use crate::batch::row_at;
use crate::engine::Engine;
use crate::format::{self, Hints, MaxBytes};
use crate::transcript::Transcript;

/// The most bytes that each agent passes on whole. Codex takes four for a token, and allows 2,500.
pub(super) const CLAUDE_CODE: usize = 9_900;
pub(super) const CODEX: usize = 9_600;
/// About the bytes of a token in a block.
const BYTES_A_TOKEN: f64 = 3.9;

const OPENING: &str = "This record was made from the session's file, and holds what the summary may have left out. The user's instructions in it still apply, unless a later message changed them.\n\n";

#[derive(Deserialize)]
struct Event {
    session_id: String,
    transcript_path: Option<PathBuf>,
    source: String,
}

pub(super) fn answer(input: &[u8], most_bytes: usize) -> Answer {
    let event: Event = serde_json::from_slice(input)?;
    let Some(path) = event.transcript_path.filter(|_| event.source == "compact") else {
        return Ok(None);
    };
    let row = row_at(&path, None, MaxBytes::default())?;
    // The file may not have the compaction yet, so all of the history is taken, whatever it says.
    let history = Transcript::uncounted(
        format::read_history(row.transcript(), row.shape, Hints::default())?.conversation,
    );
    let (room, line) = (most_bytes - OPENING.len(), recall_line(&event.session_id));
    let mut tokens = (room as f64 / BYTES_A_TOKEN) as usize;
    while let Some(block) = Engine::handover(&history, tokens, None, &line).filter(|_| tokens > 100)
    {
        if block.len() <= room {
            let output = json!({"hookEventName": "SessionStart", "additionalContext": OPENING.to_owned() + &block});
            return Ok(Some(json!({"hookSpecificOutput": output}).to_string()));
        }
        tokens = tokens * room / block.len() * 19 / 20;
    }
    Ok(None)
}
