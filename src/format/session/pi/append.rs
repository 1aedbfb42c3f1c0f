//! Compacting a pi session by appending. pi's own record can keep only a tail, so ours keeps
//! nothing, and a copy of each kept entry follows it. The first message is the summary.

use std::io::{self, Write};

use rustc_hash::FxHashSet;

use super::entry;
use super::read::Session;
use crate::format::json::Json;
use crate::format::session::OUR_KEY;
use crate::format::session::shared::{Editor, Fates, id_json, time_json};
use crate::text::escapes;
use crate::transcript::{Change, Draft, PartKind, Role, Transcript};

/// The entries that are sent, or that decide what is. The others act from where they are.
const COPIED: [&str; 5] =
    ["message", "custom_message", "branch_summary", "context_edit", "model_change"];

pub(super) fn write(
    session: &Session<'_>,
    transcript: &Transcript<'_>,
    draft: &Draft,
    out: &mut dyn Write,
) -> io::Result<()> {
    let Session { log, tree, path, context, slots, .. } = session;
    let fates = slots.under(draft);
    let mut parent = path.last().and_then(|&leaf| tree.id(leaf)).map(str::to_owned);
    log.write_whole(out)?;
    let mut add = |mut editor: Editor<'_>, name: &str| {
        let id = session.new_id(name);
        editor.set("id", id_json(Some(&id)));
        editor.set("parentId", id_json(parent.replace(id).as_deref()));
        if editor.fields.get(OUR_KEY).is_none() {
            editor.set(OUR_KEY, r#"{"version":1}"#.to_owned());
        }
        editor.write(out)?;
        log.end_line(out)
    };

    let summary = summary(session, transcript, draft);
    let summarised = slots.anchors.first().filter(|_| summary.is_some());
    let compaction = compaction(session, transcript, summary.as_deref().unwrap_or_default());
    add(Editor::new(Json(&compaction)), "compaction")?;

    let mut copied = FxHashSet::default();
    for &entry in context.iter().filter(|&entry| Some(entry) != summarised) {
        let id = tree.id(entry).unwrap_or_default();
        if let Some(text) = fates.inserted_before(entry) {
            let message = entry::user_message(&log.fields(entry), text);
            add(Editor::new(Json(&message)), &format!("before {id}"))?;
        }
        if let Some(editor) = copy_of(session, fates, entry, &copied) {
            copied.insert(id);
            add(editor, id)?;
        }
    }
    Ok(())
}

/// The text of the first message as the draft has it, if a summary can stand for it exactly.
fn summary(session: &Session<'_>, transcript: &Transcript<'_>, draft: &Draft) -> Option<String> {
    let first = transcript.messages().first().filter(|first| first.role() == Role::User)?;
    let [part] = first.parts() else { return None };
    let holder = session.log.fields(*session.slots.anchors.first()?);
    let is_plain = part.kind() == PartKind::Text
        && !part.text.is_blank()
        && holder.object("message").role() != "bashexecution";
    let text = match draft.messages.get(&0) {
        None => part.text().into_owned(),
        Some(edit) if edit.prepended.is_some() || edit.appended.is_some() => return None,
        Some(edit) => match edit.parts.get(&0)? {
            Change::Rewrite(new) => new.text.clone(),
            Change::Remove | Change::Marker(_) => return None,
        },
    };
    is_plain.then_some(text)
}

fn compaction(session: &Session<'_>, transcript: &Transcript<'_>, summary: &str) -> String {
    let first = session.context.first().map(|&entry| session.log.fields(entry));
    let checkpoint = first.and_then(|first| first.get("systemMessage"));
    let is_typed = transcript.messages().first().is_some_and(|first| !first.is_meta);
    format!(
        r#"{{"type":"compaction","id":null,"parentId":null,"timestamp":{},"summary":{},"firstKeptEntryId":"{}","tokensBefore":{},"fromHook":true{},"{OUR_KEY}":{{"version":1,"typed":{is_typed}}}}}"#,
        time_json(session.log.time_after(1)),
        escapes::quote(summary),
        session.new_id("compaction"),
        transcript.agent_tokens().unwrap_or(transcript.tokens()),
        checkpoint.map_or(String::new(), |system| format!(r#","systemMessage":{}"#, system.0)),
    )
}

/// The copy of `entry`, if it gets one. `copied` has the ids of those that did.
fn copy_of<'a>(
    session: &Session<'a>,
    fates: Fates<'_>,
    entry: usize,
    copied: &FxHashSet<&str>,
) -> Option<Editor<'a>> {
    if fates.removes(entry) {
        return None;
    }
    let mut editor = session.edited(fates, entry);
    if editor.fields.kind() == "context_edit" {
        let target = editor.fields.raw("targetId").filter(|target| copied.contains(target))?;
        editor.set("targetId", id_json(Some(&session.new_id(target))));
    }
    // The original still counts towards the session's totals, its cost included.
    editor.reset(editor.fields.object("message").get("usage"), &[]);
    COPIED.contains(&editor.fields.kind()).then_some(editor)
}
