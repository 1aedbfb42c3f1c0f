//! What we answer when an agent calls. Each hook takes JSON and gives JSON, or nothing if the agent
//! should go on as it would without us. `settings` says what they take from the user's config, and
//! `status` keeps how the last call went.

mod claude;
mod opencode;
mod pi;
mod recall;
mod session_start;
mod settings;
mod shared;
mod shrink;
pub(crate) mod status;

pub(crate) use settings::Settings;
use shared::Answer;
pub(crate) use shared::RECORD_OPENING;

use super::Agent;

/// What an agent asks for.
#[derive(Clone, Copy, Eq, PartialEq)]
pub(crate) enum Call {
    /// Its one hook. In Claude Code and Codex, that follows their own summary.
    Usual,
    /// A compaction in place of its own.
    Compact,
    /// The answer to a call of the `recall` tool, as plain text.
    Recall,
}

pub(crate) fn answer(agent: Agent, call: Call, input: &[u8], settings: &Settings) -> Answer {
    match (agent, call) {
        (Agent::Codex, Call::Compact | Call::Recall) => {
            Err("Codex has only the hook that follows its own summary".into())
        }
        (_, Call::Recall) => recall::answer(agent, input, settings),
        (Agent::ClaudeCode, Call::Compact) => claude::answer(input, settings),
        (Agent::ClaudeCode | Agent::Codex, _) => session_start::answer(agent, input, settings),
        (Agent::Pi, _) => pi::answer(input, settings),
        (Agent::OpenCode, _) => opencode::answer(input, settings),
    }
}
