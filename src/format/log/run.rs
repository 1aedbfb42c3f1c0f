//! One transcript of a log, while it is put together.

use std::collections::BTreeMap;
use std::rc::Rc;

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::format::json::{Json, Object};
use crate::text::escapes::{minify, quote};

/// The key under which the row of a run says what it was made from.
pub(crate) const LOG_KEY: &str = "tcompact_log";

/// The lines of a log that a report accounts for. A record counts by the line on which it starts.
#[derive(Clone, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct LogLines {
    /// Those that the transcript was made from.
    pub lines: Vec<usize>,
    /// Those that are in no transcript, by the reason. Each is in one report of its file.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub skipped: BTreeMap<String, Vec<usize>>,
}

#[derive(Default)]
pub(super) struct Run {
    pub id: Option<String>,
    pub model: Option<String>,
    pub tools: Option<Rc<str>>,
    pub entries: Vec<Entry>,
    pub lines: Vec<usize>,
    /// The log does not have its start.
    pub is_partial: bool,
    pub warnings: Vec<String>,
    /// Other members of its row, each after a comma.
    pub fields: String,
}

/// A message, as JSON in any dialect, and what the log says of it.
pub(super) struct Entry {
    message: Rc<str>,
    /// Members, each after a comma.
    notes: String,
    /// A summary is only in the live context, and what it replaced only in the history.
    pub is_summary: bool,
    pub is_replaced: bool,
}

impl Entry {
    pub fn new(message: impl Into<Rc<str>>) -> Self {
        Self {
            message: message.into(),
            notes: String::new(),
            is_summary: false,
            is_replaced: false,
        }
    }

    /// A message whose `content` is this JSON.
    pub fn said(role: &str, content: &str) -> Self {
        Self::new(chat_message(role, content))
    }

    /// What a harness wrote in the user role.
    pub fn note(content: &str) -> Self {
        Self::said("user", content).with("is_meta", Some(Json("true")))
    }

    /// What an agent's own compaction put in the place of earlier messages.
    pub fn summary(content: &str) -> Self {
        Self { is_summary: true, ..Self::note(content) }
    }

    /// The result of the call with this `id`. Both it and `content` are JSON.
    pub fn result(id: &str, content: &str, is_error: bool) -> Self {
        Self::new(format!(
            r#"{{"role":"tool","tool_call_id":{id},"content":{content},"is_error":{is_error}}}"#
        ))
    }

    /// With a `timestamp`, a `model`, a `usage`, or the id of the `response` that it is a piece of.
    pub fn with(mut self, key: &str, value: Option<Json<'_>>) -> Self {
        if let Some(Json(value)) = value {
            self.notes.extend([",\"", key, "\":", value]);
        }
        self
    }

    /// The bytes that it takes.
    pub fn size(&self) -> usize {
        size_of::<Self>() + self.message.len() + self.notes.len()
    }
}

/// A message whose `content` is this JSON.
pub(super) fn chat_message(role: &str, content: &str) -> String {
    format!(r#"{{"role":{},"content":{content}}}"#, quote(role))
}

impl Run {
    /// Keeps the members of `record` for `--keep-field`, but for those that were `read`.
    pub fn keep_fields(&mut self, record: &Object<'_>, read: &[&str]) {
        let own = [LOG_KEY, "id", "tools", "messages"];
        for (key, Json(value)) in
            record.members().filter(|(key, _)| !own.contains(key) && !read.contains(key))
        {
            self.fields.extend([",\"", key, "\":", value]);
        }
    }

    /// Its row, on one line. `format` is the name of the log's.
    pub fn to_row(&self, format: &str) -> String {
        let Self { model, is_partial, warnings, .. } = self;
        let about = json!({"version": 1, "format": format, "model": model, "is_partial": is_partial, "warnings": warnings});
        let mut row = format!(r#"{{"{LOG_KEY}":{about},"id":{}{}"#, json!(self.id), self.fields);
        if let Some(tools) = &self.tools {
            row.extend([r#","tools":"#, tools]);
        }
        row += r#","messages":["#;
        let entries = self.entries.iter().filter(|entry| !(entry.is_summary && entry.is_replaced));
        for (nth, Entry { message, notes, is_summary, is_replaced }) in entries.enumerate() {
            let only = match (is_summary, is_replaced) {
                (true, _) => r#","only":"live""#,
                (_, true) => r#","only":"history""#,
                _ => "",
            };
            row.extend([
                if nth == 0 { "" } else { "," },
                r#"{"message":"#,
                message,
                notes,
                only,
                "}",
            ]);
        }
        row += "]}";
        if row.contains(['\n', '\r']) { minify(&row) } else { row }
    }
}

/// The nodes from a root down to `leaf`, given the parent of each. A cycle is followed once.
pub(super) fn branch(parents: &[Option<usize>], leaf: Option<usize>) -> Vec<usize> {
    let mut is_seen = vec![false; parents.len()];
    let mut nodes = Vec::new();
    let mut next = leaf;
    while let Some(node) = next.filter(|&node| is_seen.get(node) == Some(&false)) {
        is_seen[node] = true;
        nodes.push(node);
        next = parents[node];
    }
    nodes.reverse();
    nodes
}
