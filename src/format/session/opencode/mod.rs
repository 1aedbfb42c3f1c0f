//! OpenCode's export: `{info, messages: [{info, parts}]}`. A message of the assistant is one step,
//! and each of its tool parts is a call with its result. Its own store is a database, so a fork
//! is a file that it imports.

mod copy;
mod message;
mod read;

use std::io::{self, Write};

use read::Session;

use super::{Fork, Grammar, Resume, SessionDialect, SessionFile};
use crate::format::{Item, ParsedRow};
use crate::transcript::{Draft, Transcript};

pub(crate) const OPENCODE: SessionDialect = SessionDialect {
    wrote_record: |_| false,
    wrote_document,
    read: read::read,
    glance: read::glance,
    grammar: Grammar::UNLINKED,
};

fn wrote_document(row: &ParsedRow<'_>) -> bool {
    let is_own = |Item { fields, .. }: &Item<'_>| {
        fields.get("parts").is_some() && fields.object("info").get("role").is_some()
    };
    row.fields.object("info").raw("id").is_some()
        && row.items().is_some_and(|items| items.iter().all(is_own))
}

impl SessionFile for Session<'_> {
    fn copy(&self, draft: &Draft, fork: Option<&Fork>, out: &mut dyn Write) -> io::Result<()> {
        copy::write(self, draft, fork, out)
    }

    fn append(&self, _: &Transcript<'_>, _: &Draft, _: &mut dyn Write) -> io::Result<()> {
        Err(io::Error::other(self.append_refusal().unwrap_or_default()))
    }

    fn append_refusal(&self) -> Option<&'static str> {
        Some("OpenCode would not import an export whose ids it already has")
    }

    fn fork(&self, seed: &str, _: &str) -> Fork {
        let id = copy::new_id(self.fields.object("info").raw("id").unwrap_or("ses"), seed);
        let id: String =
            id.chars().filter(|letter| letter.is_ascii_alphanumeric() || *letter == '_').collect();
        let resume = Resume::Imported { import: "opencode import", command: "opencode --session" };
        Fork::new(Some(resume), id.clone(), format!("{id}.json"))
    }
}
