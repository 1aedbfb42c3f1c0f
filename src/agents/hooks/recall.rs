//! The `recall` tool. The agent's script names the session, and the model's arguments only say
//! what to look for in it.

use std::io::Write;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;
use tempfile::NamedTempFile;

use super::settings::Settings;
use super::shared::{Answer, Failure, file_of_sub_agent, is_plain};
use crate::agents::{Agent, homes};
use crate::engine::Engine;
use crate::format::{MaxBytes, row_at};
use crate::{Lookup, Recall, fs, load_counter};

const NO_FILE: &str =
    "There is nothing to recall: this conversation has not been compacted, or is not saved.";

#[derive(Deserialize)]
struct Event {
    session_id: Option<String>,
    transcript_path: Option<PathBuf>,
    /// Set in a sub-agent of Claude Code. The path is then its parent's.
    agent_id: Option<String>,
    arguments: Value,
}

/// A request that is at fault is answered too, with what the model should do about it.
pub(super) fn answer(agent: Agent, input: &[u8], settings: &Settings) -> Answer {
    let event: Event = serde_json::from_slice(input)?;
    let Some(file) = event.file(agent).filter(|file| file.is_file()) else {
        return Ok(Some(NO_FILE.to_owned()));
    };
    let clean = redacted_copy(&file, settings)?;
    let Lookup { query, turns, block, role, .. } = Lookup::of_arguments(&event.arguments);
    if query.is_empty() && turns.is_none() && block.is_none() && role.is_none() {
        return Ok(Some("Give a query, a turn or a block.".to_owned()));
    }
    let recall = Recall {
        file: Some(clean.as_ref().map_or(file, |copy| copy.path().to_owned())),
        query,
        turns,
        block,
        role,
        ..Recall::default()
    };
    let recalled = match recall.run(&*load_counter("o200k_base")?) {
        Ok(recalled) => recalled,
        Err(error) => return Ok(Some(error.to_string())),
    };
    let mut text = recalled.text;
    text.extend(recalled.advice);
    if recalled.next.is_some() {
        text += "There is more. Narrow it down with a query, a turn or a role.";
    }
    Ok(Some(text))
}

/// The session without its secrets, if it has any and they are to be replaced. They go before the
/// search, since a passage may hold only a part of one.
fn redacted_copy(file: &Path, settings: &Settings) -> Result<Option<NamedTempFile>, Failure> {
    let engine = Engine::new(settings.plain.clone())?;
    if engine.redaction_patterns().is_none() {
        return Ok(None);
    }
    let row = row_at(file, None, MaxBytes::default())?;
    let Some(clean) = engine.redacted(row.transcript()) else { return Ok(None) };
    let ending = format!(".{}", fs::ending(file));
    let mut copy = NamedTempFile::with_suffix(ending)?;
    copy.write_all(&clean)?;
    Ok(Some(copy))
}

impl Event {
    fn file(&self, agent: Agent) -> Option<PathBuf> {
        if agent == Agent::OpenCode {
            let id = self.session_id.as_deref().filter(|id| is_plain(id))?;
            return Some(homes::opencode_state()?.join(id).with_extension("json"));
        }
        let session = self.transcript_path.as_ref()?;
        match &self.agent_id {
            Some(id) => file_of_sub_agent(session, id),
            None => Some(session.clone()),
        }
    }
}
