//! Writing a compacted session of Gemini CLI.

use std::io::{self, Write};

use super::message::{self, glance, is_header};
use super::replay::Replay;
use crate::format::json::{ElementEdit, Json, Object};
use crate::format::session::shared::{Editor, id_json, ids};
use crate::format::session::{Fork, about};
use crate::text::escapes::{minify, quote};
use crate::transcript::Draft;

/// For each message: a new one that stands before it, and its own JSON if it stays.
fn edited(replay: &Replay<'_>, draft: &Draft) -> io::Result<Vec<[Option<String>; 2]>> {
    let items = replay.items();
    let listed = message::listed(&items);
    let fields = Vec::from_iter(items.iter().map(|item| item.fields()));
    let shortened = listed.shortened(draft);
    let mut all = Vec::new();
    for (index, fate) in listed.fates(&items, draft, "").into_iter().enumerate() {
        let inserted = fate.inserted.map(|text| user_message(&fields[index], text));
        let own = fate.editor.map(|mut editor| {
            editor.reset(fields[index].get("tokens").filter(|_| fate.is_stale), &[]);
            let answered = message::answers_after(&fields, index);
            for call in fields[index].objects("toolCalls") {
                let Some(output) = call.string("id").and_then(|id| shortened.get(&*id)) else {
                    continue;
                };
                output.shrink(call.get("resultDisplay"), &mut editor.splices);
                if answered.contains(&call.raw("id")) {
                    output.shrink(call.get("result"), &mut editor.splices);
                }
            }
            editor.splices.into_string()
        });
        all.push([inserted, own.transpose()?]);
    }
    Ok(all)
}

fn user_message(neighbour: &Object<'_>, text: &str) -> String {
    let id = ids::uuid(text);
    let time = neighbour.json("timestamp");
    let text = quote(text);
    format!(r#"{{"id":"{id}","timestamp":{time},"type":"user","content":[{{"text":{text}}}]}}"#)
}

/// A log's copy has each message once, as it now is, where the first of them stood.
pub(super) fn copy(
    replay: &Replay<'_>,
    draft: &Draft,
    fork: Option<&Fork>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut messages = edited(replay, draft)?;
    if replay.is_document() {
        let mut editor =
            Editor::new(Json(str::from_utf8(replay.source).map_err(io::Error::other)?));
        let items = replay.items();
        let edit = |(item, [inserted_before, own]): (&Json<'_>, [Option<String>; 2])| {
            let is_removed = own.is_none();
            own.into_iter().for_each(|json| editor.splices.replace(item.0, json));
            ElementEdit { inserted_before, is_removed }
        };
        let edits = Vec::from_iter(items.iter().zip(messages).map(edit));
        editor.splices.edit_array(&items, edits.into_iter());
        if let Some(fork) = fork {
            let about = glance(&editor.fields);
            editor.set("sessionId", id_json(Some(&fork.id)));
            about::mark(&mut editor, fork, about.time.unwrap_or_default());
            editor.set("summary", about.title_of_fork());
        }
        return editor.write(out);
    }
    let log = &replay.log;
    log.rewrite(out, |entry, out| {
        let mut editor = Editor::new(log.json(entry));
        let settings = editor.fields.object("$set");
        let changes_messages = editor.fields.first_of(&["id", "$patch", "$rewindTo"]).is_some();
        if changes_messages || settings.get("messages").is_some() {
            for json in messages.drain(..).flatten().flatten() {
                out.write_all(if json.contains('\n') { minify(&json) } else { json }.as_bytes())?;
                log.end_line(out)?;
            }
            return Ok(false);
        }
        if let Some(fork) = fork {
            let old = editor.fields.get("sessionId").or(settings.get("sessionId"));
            editor.replace(old, &id_json(Some(&fork.id)));
            if is_header(&editor.fields) {
                about::mark(&mut editor, fork, log.time_after(0));
            }
        }
        editor.write(out).map(|()| true)
    })?;
    if fork.is_some() {
        let title = log.about(glance).title_of_fork();
        log.write_last(&format!(r#"{{"$set":{{"summary":{title}}}}}"#), out)?;
    }
    Ok(())
}

/// One record replaces all messages.
pub(super) fn append(replay: &Replay<'_>, draft: &Draft, out: &mut dyn Write) -> io::Result<()> {
    let messages = edited(replay, draft)?.into_iter().flatten().flatten();
    let messages = Vec::from_iter(messages.map(|json| minify(&json)));
    replay.log.write_whole(out)?;
    write!(out, r#"{{"$set":{{"messages":[{}]}}}}"#, messages.join(","))?;
    replay.log.end_line(out)
}
