//! Codex rollouts. The file is a log to replay: a `response_item` adds an item of the Responses
//! API, a `compacted` record replaces all items, and a rollback drops the newest. Events repeat
//! much of that for the display.

mod append;
mod copy;
mod item;
mod read;
mod replay;

use std::io::{self, Write};

use read::Session;
use replay::fills_window;

use super::shared::{ids, time_of};
use super::{Fork, Grammar, Resume, SessionDialect, SessionFile};
use crate::format::json::{Json, Object};
use crate::transcript::{Draft, Transcript};

const NAME_OPENING: &str = "rollout-YYYY-MM-DDThh-mm-ss";

pub(crate) const CODEX: SessionDialect = SessionDialect {
    wrote_record,
    wrote_document: |_| false,
    read: read::read,
    glance: read::glance,
    grammar: Grammar {
        id: "id",
        links: &[],
        is_sent: |fields| fields.kind() == "response_item",
        cuts_history: |fields| {
            fields.kind() == "compacted" || fields.object("payload").kind() == "thread_rolled_back"
        },
        usage,
        is_full: |fields| token_count(fields).map(|info| fills_window(&info)),
    },
};

fn wrote_record(fields: &Object<'_>) -> bool {
    matches!(fields.kind(), "session_meta" | "response_item" | "event_msg" | "turn_context")
        && fields.get("payload").is_some_and(|payload| payload.0.starts_with('{'))
}

impl SessionFile for Session<'_> {
    fn copy(&self, draft: &Draft, fork: Option<&Fork>, out: &mut dyn Write) -> io::Result<()> {
        copy::write(self, draft, fork, out)
    }

    fn append(&self, _: &Transcript<'_>, draft: &Draft, out: &mut dyn Write) -> io::Result<()> {
        append::write(self, draft, out)
    }

    fn append_refusal(&self) -> Option<&'static str> {
        let refusal = "this rollout continues another file, whose history an append would drop";
        self.replay.continues_another_file().then_some(refusal)
    }

    fn fork(&self, seed: &str, file_name: &str) -> Fork {
        let id = ids::uuid(seed);
        // The time in the name is local, and so cannot be had from the records.
        let opening =
            file_name.get(..NAME_OPENING.len()).filter(|name| name.starts_with("rollout-2"));
        let time = time_of(&self.replay.meta).unwrap_or_default();
        let by_time = time.strftime("rollout-%Y-%m-%dT%H-%M-%S").to_string();
        let file_name = format!("{}-{id}.jsonl", opening.unwrap_or(&by_time));
        Fork::new(Some(Resume::ById("codex resume")), id, file_name)
    }
}

fn usage<'a>(fields: &Object<'a>) -> Option<(Json<'a>, usize)> {
    let usage = token_count(fields)?.get("last_token_usage")?;
    Some((usage, usage.fields().sum(&["total_tokens"])))
}

fn token_count<'a>(fields: &Object<'a>) -> Option<Object<'a>> {
    let event = (fields.kind() == "event_msg").then(|| fields.object("payload"))?;
    event.get("info").filter(|_| event.kind() == "token_count").map(Json::fields)
}
