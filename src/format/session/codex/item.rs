//! One item of a Codex history: where it is, and the message in it.

use std::io::{self, Write};

use crate::format;
use crate::format::dialect::responses::read_items;
use crate::format::dialect::shared::{Located, message_of, text_element};
use crate::format::json::{Json, Splices};
use crate::format::session::shared::Fates;
use crate::transcript::{Host, Role};

const USER_OPENING: &str = r#"{"type":"message","role":"user","content":["#;
/// How Codex opens the user message that holds its own summary.
const SUMMARY_OPENING: &str = "Another language model started to solve this problem";

#[derive(Clone, Copy)]
pub(super) struct Item<'a> {
    /// The record that it is in.
    pub entry: usize,
    /// Its slot: the entry, or a number past all entries where a record has many items.
    pub slot: usize,
    /// An object, or the string of a summary that came with no history.
    pub json: Json<'a>,
    pub time: Option<jiff::Timestamp>,
}

impl<'a> Item<'a> {
    /// Its message. There is none for what must stay and cannot be read, or is never sent.
    pub fn locate(&self) -> Option<Located<'a>> {
        let item = format::Item::of(self.json);
        let fields = &item.fields;
        let mut located = match fields.kind() {
            _ if self.is_summary() => message_of(Role::User, Some(self.json)),
            "compaction" | "compaction_summary" | "context_compaction" | "ghost_snapshot" => {
                return None;
            }
            "agent_message" => {
                let mut located = message_of(Role::Other, fields.get("content"));
                located.message.host = Host::Closed;
                located
            }
            _ => read_items([&item].into_iter()).next()?.0,
        };
        let message = &mut located.message;
        message.is_meta = message.role == Role::User
            && (self.is_summary()
                || message
                    .parts
                    .first()
                    .is_some_and(|part| part.text().starts_with(SUMMARY_OPENING)));
        // Codex records the findings of a review as a reply.
        message.is_meta |= fields.raw("id").is_some_and(|id| id.starts_with("review_rollout"));
        Some(located)
    }

    pub fn splice(&self, fates: Fates<'_>, splices: &mut Splices<'_>) {
        fates.splice(self.slot, || self.locate(), "input_text", splices);
    }

    /// Writes the item as the draft has it, for a list of items.
    pub fn write(&self, fates: Fates<'_>, out: &mut dyn Write) -> io::Result<()> {
        let mut splices = Splices::new(self.json.0.as_bytes());
        self.splice(fates, &mut splices);
        if !self.is_summary() {
            return splices.write(out);
        }
        write!(out, r#"{USER_OPENING}{{"type":"input_text","text":"#)?;
        splices.write(out)?;
        out.write_all(b"}]}")
    }

    fn is_summary(&self) -> bool {
        self.json.is_string()
    }
}

pub(super) fn user_message(text: &str) -> String {
    format!("{USER_OPENING}{}]}}", text_element("input_text", text))
}
