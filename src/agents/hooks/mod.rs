//! What we answer when an agent calls. Each hook takes JSON and gives JSON, or nothing if the agent
//! should go on as it would without us. None asks a model.

mod opencode;
mod pi;
mod session_start;

use std::error::Error;

use super::Agent;

type Answer = Result<Option<String>, Failure>;
type Failure = Box<dyn Error + Send + Sync>;

pub(crate) fn answer(agent: Agent, input: &[u8]) -> Answer {
    match agent {
        Agent::ClaudeCode => session_start::answer(input, session_start::CLAUDE_CODE),
        Agent::Codex => session_start::answer(input, session_start::CODEX),
        Agent::Pi => pi::answer(input),
        Agent::OpenCode => opencode::answer(input),
    }
}

/// The line that tells the agent how to recall from the session with this `id`, if that is safe
/// to put in a command.
fn recall_line(id: &str) -> String {
    match is_plain(id) {
        true => crate::transcript::block::recall_line(&format!("--session {id}")),
        false => String::new(),
    }
}

fn is_plain(id: &str) -> bool {
    !id.is_empty() && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
}
