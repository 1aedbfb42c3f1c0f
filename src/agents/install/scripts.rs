//! The files that are all ours. A script is `ask.js`, which runs us, and then the agent's own part.

use std::path::PathBuf;

use serde_json::json;

use crate::agents::Agent;
use crate::agents::hooks::RECORD_OPENING;
use crate::text::escapes::quote;

/// Near the start of each, this tells it from a user's file of the same name.
const MARK: &str = "Written by `tcompact install";
const BINARY_LINE: &str = "const BINARY = ";

const ASK: &str = include_str!("ask.js");
const NODE: &str = include_str!("node.js");
const HEADING: &str = "// __MARK__";

pub(super) struct Script {
    /// Its path in the agent's folder.
    pub name: &'static str,
    pub what: &'static str,
    parts: &'static [&'static str],
}

pub(super) fn of(agent: Agent) -> &'static [Script] {
    const COMPACTS: &str = "a script that compacts, and gives the agent a recall tool";
    match agent {
        Agent::ClaudeCode => &[
            Script {
                name: "skills/tcompact/hooks/register.js",
                what: COMPACTS,
                parts: &[HEADING, ASK, include_str!("claude.js")],
            },
            Script {
                name: "skills/tcompact/hooks/hooks.json",
                what: "the list that names that script",
                parts: &[r#"{"description": "__MARK__", "modules": ["./register.js"]}"#, ""],
            },
            Script {
                name: "skills/tcompact/.claude-plugin/plugin.json",
                what: "the manifest that makes them a plugin",
                parts: &[r#"{"name": "tcompact", "description": "__MARK__"}"#, ""],
            },
        ],
        Agent::Codex => &[],
        Agent::Pi => &[Script {
            name: "extensions/tcompact.js",
            what: COMPACTS,
            parts: &[HEADING, NODE, ASK, include_str!("pi.js")],
        }],
        Agent::OpenCode => &[Script {
            name: "plugins/tcompact.js",
            what: COMPACTS,
            parts: &[HEADING, NODE, ASK, include_str!("opencode.js")],
        }],
    }
}

impl Script {
    pub fn text(&self, agent: Agent, binary: &str) -> String {
        let tool = crate::recall_tool_schema();
        let tool = json!({"name": tool["name"], "description": tool["description"], "schema": tool["parameters"]});
        let agent = agent.name();
        self.parts
            .join("\n")
            .replace(
                "__MARK__",
                &format!("{MARK} {agent}`. `tcompact uninstall {agent}` removes it."),
            )
            .replace("__AGENT__", agent)
            .replace("__TOOL__", &tool.to_string())
            .replace("__RECORD__", &quote(RECORD_OPENING))
            .replace("\"__BINARY__\"", &quote(binary))
    }
}

pub(super) fn is_ours(text: &str) -> bool {
    text.lines().next().is_some_and(|line| line.contains(MARK))
}

/// The program that a script of ours runs.
pub(super) fn program_in(text: &str) -> Option<PathBuf> {
    let line = text.lines().find_map(|line| line.strip_prefix(BINARY_LINE))?;
    serde_json::from_str(line.strip_suffix(';')?).ok()
}
