//! What we answer when an agent calls. Each hook takes JSON and gives JSON, or nothing if the agent
//! should go on as it would without us. None asks a model.

mod opencode;
mod pi;
mod session_start;
mod shared;

use shared::Answer;

use super::Agent;

pub(crate) fn answer(agent: Agent, input: &[u8]) -> Answer {
    match agent {
        Agent::ClaudeCode => session_start::answer(input, session_start::CLAUDE_CODE),
        Agent::Codex => session_start::answer(input, session_start::CODEX),
        Agent::Pi => pi::answer(input),
        Agent::OpenCode => opencode::answer(input),
    }
}
