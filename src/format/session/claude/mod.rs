//! Claude Code. Records form a tree by `parentUuid`, a response is a record for each of its
//! content blocks, and a compaction starts a new root.

mod about;
mod append;
mod branch;
mod copy;
mod grammar;
mod read;
mod record;

use std::io::{self, Write};

use super::log::Log;
use super::slots::Slots;
use super::tree::Tree;
use super::{About, Extent, Fork, Resume, SessionDialect, SessionFile, ids};
use crate::format::Reading;
use crate::format::dialect::Dialect;
use crate::format::json::Object;
use crate::transcript::{Draft, Transcript};

struct Session<'a> {
    log: Log<'a>,
    tree: Tree<'a>,
    branch: branch::Branch,
    slots: Slots,
}

pub(in crate::format) struct ClaudeCode;

impl Dialect for ClaudeCode {
    fn name(&self) -> &'static str {
        "claude-code"
    }

    fn title(&self) -> &'static str {
        "Claude Code"
    }

    fn alias(&self) -> Option<&'static str> {
        Some("claude")
    }

    fn session(&self) -> Option<&dyn SessionDialect> {
        Some(self)
    }
}

impl SessionDialect for ClaudeCode {
    fn wrote(&self, fields: &Object<'_>) -> bool {
        let has = |key| fields.get(key).is_some();
        let is_linked = has("uuid") && fields.members().any(|(key, _)| key == "parentUuid");
        match fields.kind() {
            "user" | "assistant" => is_linked && fields.object("message").get("content").is_some(),
            "attachment" | "progress" => is_linked,
            "summary" => has("leafUuid"),
            "file-history-snapshot" => has("messageId"),
            "queue-operation" | "permission-mode" | "last-prompt" => has("sessionId"),
            _ => false,
        }
    }

    fn read_file<'a>(&self, bytes: &'a [u8], extent: Extent) -> Reading<'a> {
        read::read(bytes, extent)
    }

    fn glance(&self, record: &Object<'_>) -> About {
        about::glance(record)
    }

    fn grammar(&self) -> &'static super::Grammar {
        &grammar::GRAMMAR
    }
}

impl Session<'_> {
    /// The key of the id that names this transcript. A sub-agent's has its parent's `sessionId`.
    fn id_key(&self) -> &'static str {
        let leaf = self.leaf_fields();
        if leaf.is_true("isSidechain") && leaf.get("agentId").is_some() {
            "agentId"
        } else {
            "sessionId"
        }
    }

    fn leaf_fields(&self) -> Object<'_> {
        self.branch.leaf.map(|leaf| self.log.fields(leaf)).unwrap_or_default()
    }
}

impl SessionFile for Session<'_> {
    fn copy(&self, draft: &Draft, fork: Option<&Fork>, out: &mut dyn Write) -> io::Result<()> {
        copy::write(self, draft, fork, out)
    }

    fn append(
        &self,
        transcript: &Transcript<'_>,
        draft: &Draft,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        append::write(self, transcript, draft, out)
    }

    fn fork(&self, seed: &str, _: &str) -> Fork {
        if self.id_key() == "agentId" {
            let id = format!("a{}", ids::hex(seed, 16));
            return Fork::new(None, id.clone(), format!("agent-{id}.jsonl"));
        }
        let id = ids::uuid(seed);
        Fork::new(Some(Resume::ById("claude --resume")), id.clone(), format!("{id}.jsonl"))
    }
}
