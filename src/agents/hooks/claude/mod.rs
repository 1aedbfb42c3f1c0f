//! Claude Code's `session.compact`. Its messages are rows, which become a session's `records` for
//! the engine, and the result becomes rows again. A row that is given back as it came keeps all
//! that Claude Code has attached to it, and one that is rebuilt loses that. So `hidden` first
//! finds what must not be lost.

mod hidden;
mod records;
mod row;

use serde::Deserialize;

use super::settings::Settings;
use super::shared::Answer;
use super::shrink::{self, Context};
use super::status::Outcome;
use crate::agents::Agent;
use crate::format::Shape;
use hidden::{ApiMessage, Hidden};
use records::Records;
use row::Row;

/// Claude Code shows a plugin no more than the newest so many.
const MOST_API_MESSAGES: usize = 4_096;
/// It takes any list for a compaction, and fails the turn if that still overflows. So its own
/// summary is better than a result above this share.
const MOST_PERCENT_LEFT: usize = 60;

#[derive(Deserialize)]
struct Event {
    session_id: String,
    agent_id: Option<String>,
    instructions: Option<String>,
    messages: Vec<Row>,
    /// The same conversation as the model gets it.
    #[serde(default)]
    api: Vec<ApiMessage>,
    model: Option<String>,
    /// The agent's figure at its last response, and the one at which it compacts.
    tokens: Option<usize>,
    window: Option<usize>,
}

/// A list in which a number stands for the row with that index.
pub(super) fn answer(input: &[u8], settings: &Settings) -> Answer {
    let event: Event = serde_json::from_slice(input)?;
    if event.api.len() >= MOST_API_MESSAGES {
        return Err("Claude Code shows only a part of so many messages".into());
    }
    let hidden = Hidden::of(&event.api, &event.messages);
    // In a sub-agent, the figure is the parent's.
    let tokens = event.tokens.filter(|_| event.agent_id.is_none());
    let records = Records::of(&event.messages, &hidden);
    let bytes = records.to_file(event.model.as_deref(), tokens)?;
    let context =
        Context { bytes: &bytes, shape: Shape::Records, window: event.window, may_wait: false };
    let config = settings.focused(event.instructions.as_deref());
    let Some(shrunk) = shrink::shrink(&context, config, || Ok(()))? else { return Ok(None) };
    let most = shrunk.before.min(shrunk.full) * MOST_PERCENT_LEFT / 100;
    if shrunk.after > most.max(shrunk.asked) || shrunk.after >= shrunk.before {
        let sizes = shrunk.sizes();
        return Err(format!("it could only go from {sizes}, so Claude Code wrote a summary").into());
    }
    let id = event.agent_id.as_ref().unwrap_or(&event.session_id);
    let messages = records.answer(&shrunk.bytes, shrink::note(Agent::ClaudeCode, id))?;
    Outcome::Ran.record(Agent::ClaudeCode, &format!("compacted {}", shrunk.sizes()));
    Ok(Some(serde_json::to_string(&messages)?))
}
