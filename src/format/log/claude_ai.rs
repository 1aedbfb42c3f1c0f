//! Claude.ai's `conversations.json`. One message of Claude's holds all its responses to a prompt,
//! and the results between them.

use rustc_hash::FxHashMap;

use super::reader::{Found, LogDialect, LogReader};
use super::run::{Entry, Run, branch};
use crate::format::container::records::Record;
use crate::format::dialect::shared::role_named;
use crate::format::json::{Json, Object};
use crate::transcript::Role;

pub(crate) const CLAUDE_AI: LogDialect = LogDialect {
    title: "a Claude.ai export",
    advice: "give the conversations.json of the export",
    wrote_record: |record| {
        let first = record.objects("chat_messages").next();
        record.get("chat_messages").is_some()
            && first.is_none_or(|first| first.get("sender").is_some())
    },
    reader: || Box::new(Reader),
};

struct Reader;

impl LogReader for Reader {
    fn add(&mut self, Record { line, fields, .. }: &Record<'_>, found: &mut Found) {
        let mut run = Run {
            id: fields.id(&["uuid"]).map(String::from),
            // An export may not say which, and any Claude is counted more nearly than none.
            model: Some(fields.string("model").map_or("claude".to_owned(), String::from)),
            lines: vec![*line],
            ..Run::default()
        };
        run.keep_fields(fields, &["chat_messages"]);
        for message in current_branch(fields) {
            let entries = if message.raw("sender").map(role_named) == Some(Role::Assistant) {
                replies_in(&message, run.entries.len())
            } else {
                Vec::from_iter(prompt_in(&message))
            };
            run.entries.extend(
                entries.into_iter().map(|entry| entry.with("timestamp", message.get("created_at"))),
            );
        }
        found.push(run);
    }
}

/// All the messages, unless they name their parents.
fn current_branch<'a>(conversation: &Object<'a>) -> Vec<Object<'a>> {
    let messages = Vec::from_iter(conversation.objects("chat_messages"));
    let indices = FxHashMap::from_iter(
        messages
            .iter()
            .enumerate()
            .filter_map(|(index, message)| Some((message.raw("uuid")?, index))),
    );
    let index_at = |holder: &Object<'_>, key| indices.get(holder.raw(key)?).copied();
    let parents =
        Vec::from_iter(messages.iter().map(|message| index_at(message, "parent_message_uuid")));
    if parents.iter().all(Option::is_none) {
        return messages;
    }
    let leaf =
        index_at(conversation, "current_leaf_message_uuid").or(messages.len().checked_sub(1));
    branch(&parents, leaf).into_iter().map(|index| messages[index].clone()).collect()
}

fn prompt_in(message: &Object<'_>) -> Option<Entry> {
    let mut texts = Vec::from_iter(
        message.objects("attachments").filter_map(|file| file.first_of(&["extracted_content"])),
    );
    let attached = texts.len();
    texts.extend(message.objects("content").filter_map(|block| block.first_of(&["text"])));
    if texts.len() == attached {
        texts.extend(message.first_of(&["text"]));
    }
    let mut elements = Vec::from_iter(
        texts.iter().map(|Json(text)| format!(r#"{{"type":"text","text":{text}}}"#)),
    );
    // An export has only the names of other files.
    elements
        .extend(message.objects("files").skip(attached).map(|_| r#"{"type":"file"}"#.to_owned()));
    (!elements.is_empty()).then(|| Entry::said("user", &format!("[{}]", elements.join(","))))
}

/// The responses and results in `message`. They are numbered from `response`.
fn replies_in(message: &Object<'_>, mut response: usize) -> Vec<Entry> {
    let mut entries = Vec::new();
    for (Json(json), block) in
        message.get("content").into_iter().flat_map(Json::elements_with_fields)
    {
        let is_said = block.kind() == "tool_use" || block.first_of(&["text", "thinking"]).is_some();
        if block.kind() == "tool_result" {
            entries.push(Entry::result(
                block.json("tool_use_id"),
                block.json("content"),
                block.is_true("is_error"),
            ));
            response += 1;
        } else if is_said {
            entries.push(
                Entry::said("assistant", &format!("[{json}]"))
                    .with("response", Some(Json(&response.to_string()))),
            );
        }
    }
    if entries.is_empty() {
        entries
            .extend(message.first_of(&["text"]).map(|Json(text)| Entry::said("assistant", text)));
    }
    entries
}
