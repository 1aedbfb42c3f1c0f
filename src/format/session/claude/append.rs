//! Compacting a Claude Code session by appending: a `compact_boundary`, which starts a new root,
//! and under it a copy of each kept record with new ids. The first message is the summary.

use std::io::{self, Write};

use super::read::Session;
use super::record;
use crate::format::json::Json;
use crate::format::session::OUR_KEY;
use crate::format::session::shared::{Editor, id_json, ids, time_json};
use crate::transcript::{Draft, Role, Transcript};

struct Appender<'s, 'a> {
    session: &'s Session<'a>,
    /// What makes the ids of this append differ from those of any other.
    seed: String,
    parent: Option<String>,
    /// Whether the next record is the one that the boundary takes for its summary.
    wants_summary: bool,
}

pub(super) fn write(
    session: &Session<'_>,
    transcript: &Transcript<'_>,
    draft: &Draft,
    out: &mut dyn Write,
) -> io::Result<()> {
    let Session { log, tree, branch, slots } = session;
    let fates = slots.under(draft);
    let leaf = branch.leaf.and_then(|leaf| tree.id(leaf));
    let seed = format!("{} {}", leaf.unwrap_or_default(), log.len());
    let mut appender = Appender { session, seed, parent: None, wants_summary: false };

    log.write_whole(out)?;
    let tokens = transcript.agent_tokens().unwrap_or(transcript.tokens());
    let own = format!(
        r#""logicalParentUuid":{},"type":"system","subtype":"compact_boundary","content":"Conversation compacted","isMeta":false,"level":"info","compactMetadata":{{"trigger":"manual","preTokens":{tokens}}}"#,
        id_json(leaf)
    );
    let boundary = record::beside(&session.leaf_fields(), &own);
    appender.add(Editor::new(Json(&boundary)), "boundary", 1, out)?;

    let mut entries: Vec<usize> = branch.steps.iter().map(|step| step.entry).collect();
    entries.retain(|&entry| fates.inserted_before(entry).is_some() || !fates.removes(entry));
    entries.retain(|&entry| may_reach_the_model(session, entry));
    if let Some(first) = entries.iter().position(|entry| slots.anchors.first() == Some(entry)) {
        entries[..=first].rotate_right(1);
    }
    appender.wants_summary = true;
    for (position, &entry) in entries.iter().enumerate() {
        let id = tree.id(entry).unwrap_or_default();
        if let Some(text) = fates.inserted_before(entry) {
            let message = record::user_message(&log.fields(entry), text);
            appender.add(Editor::new(Json(&message)), &format!("before {id}"), 2, out)?;
        }
        if !fates.removes(entry) {
            // Claude Code resumes from the message with the latest time.
            let delay = if position + 1 == entries.len() { 3 } else { 2 };
            appender.add(session.edited(fates, entry), id, delay, out)?;
        }
    }
    Ok(())
}

fn may_reach_the_model(session: &Session<'_>, entry: usize) -> bool {
    let fields = session.log.fields(entry);
    matches!(fields.kind(), "user" | "assistant" | "attachment")
        || fields.raw("subtype") == Some("local_command")
}

impl Appender<'_, '_> {
    /// Writes a record under the last one, `delay` milliseconds after the end of the file.
    fn add(
        &mut self,
        mut editor: Editor<'_>,
        name: &str,
        delay: i64,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let id = self.new_id(name);
        editor.set("uuid", id_json(Some(&id)));
        editor.set("parentUuid", id_json(self.parent.replace(id).as_deref()));
        if let Some(call) = editor.fields.raw("sourceToolAssistantUUID") {
            editor.set("sourceToolAssistantUUID", id_json(Some(&self.new_id(call))));
        }
        // Readers gather a response from the whole file by its id, and would find the old one too.
        let message = editor.fields.object("message");
        if let Some(response) = message.raw("id") {
            let id = ids::hex(&[&self.seed, response].concat(), 24);
            editor.replace(message.get("id"), &format!("\"msg_{id}\""));
        }
        editor.reset(message.get("usage"), &[]);
        self.mark(&mut editor);
        editor.set("timestamp", time_json(self.session.log.time_after(delay)));
        editor.write(out)?;
        self.session.log.end_line(out)
    }

    /// Says that the record is ours, when its original was written, and whether it is a summary
    /// only in name.
    fn mark(&mut self, editor: &mut Editor<'_>) {
        let becomes_summary = std::mem::take(&mut self.wants_summary)
            && !editor.fields.is_true("isCompactSummary")
            && record::locate(&editor.fields).is_some_and(|found| {
                found.message.role == Role::User && !found.message.is_answer()
            });
        if becomes_summary {
            editor.set("isCompactSummary", "true".to_owned());
            editor.set("isVisibleInTranscriptOnly", "true".to_owned());
        }
        if becomes_summary || editor.fields.get(OUR_KEY).is_none() {
            let time = editor.fields.json("timestamp");
            let typed = if becomes_summary { r#","typed":true"# } else { "" };
            editor.set(OUR_KEY, format!(r#"{{"version":1,"timestamp":{time}{typed}}}"#));
        }
    }

    fn new_id(&self, name: &str) -> String {
        ids::uuid(&[&self.seed, name].concat())
    }
}
