//! Claude Code. Records form a tree by `parentUuid`, a response is a record for each of its
//! content blocks, and a compaction starts a new root.

mod append;
mod branch;
mod copy;
mod read;
mod record;

use std::io::{self, Write};

use read::{Session, USAGE_KEYS};

use super::shared::ids;
use super::{Fork, Grammar, Resume, SessionDialect, SessionFile};
use crate::format::json::{Json, Object};
use crate::transcript::{Draft, Transcript};

pub(crate) const CLAUDE_CODE: SessionDialect = SessionDialect {
    wrote_record,
    wrote_document: |_| false,
    read: read::read,
    glance: read::glance,
    grammar: Grammar {
        id: "uuid",
        links: &["parentUuid", "leafUuid", "sourceToolAssistantUUID"],
        is_sent: |fields| {
            is_main(fields)
                && !fields.is_true("isApiErrorMessage")
                && record::locate(fields).is_some()
        },
        cuts_history: |fields| is_main(fields) && fields.raw("subtype") == Some("compact_boundary"),
        usage,
        is_full: |_| None,
    },
};

fn wrote_record(fields: &Object<'_>) -> bool {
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

/// Version 1 writes its sub-agents into the session's own file, and gives them no id.
fn is_main(fields: &Object<'_>) -> bool {
    !fields.is_true("isSidechain") || fields.get("agentId").is_some()
}

fn usage<'a>(fields: &Object<'a>) -> Option<(Json<'a>, usize)> {
    let usage = fields.object("message").get("usage").filter(|_| is_main(fields))?;
    Some((usage, usage.fields().sum(&USAGE_KEYS)))
}
