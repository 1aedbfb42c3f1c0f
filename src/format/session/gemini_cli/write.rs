//! Writing a compacted session of Gemini CLI.

use std::io::{self, Write};

use super::message::{self, glance, is_header};
use super::replay::Replay;
use crate::format::json::Json;
use crate::format::json::splice::ElementEdit;
use crate::format::session::shared::editor::{Editor, id_json};
use crate::format::session::shared::ids;
use crate::format::session::{Fork, about};
use crate::text::escapes::{minify, quote};
use crate::transcript::Draft;

/// For each message: a new one that stands before it, and its own JSON if it stays.
fn edited(replay: &Replay<'_>, draft: &Draft) -> io::Result<Vec<[Option<String>; 2]>> {
    let items = replay.items();
    let (listed, fields) =
        (message::listed(&items), Vec::from_iter(items.iter().map(|it| it.fields())));
    let (shortened, mut all) = (listed.shortened(draft), Vec::new());
    for (index, fate) in listed.fates(&items, draft, "").into_iter().enumerate() {
        let inserted = fate.inserted.map(|text| {
            let (id, time) =
                (ids::uuid(text), fields[index].get("timestamp").map_or("null", |it| it.0));
            format!(
                r#"{{"id":"{id}","timestamp":{time},"type":"user","content":[{{"text":{}}}]}}"#,
                quote(text)
            )
        });
        let own = fate.editor.map(|mut editor| {
            editor.reset(fields[index].get("tokens").filter(|_| fate.is_stale), &[]);
            let answered = message::answers_after(&fields, index);
            for (_, call) in
                fields[index].get("toolCalls").into_iter().flat_map(Json::elements_with_fields)
            {
                let Some(output) = call.string("id").and_then(|id| shortened.get(&*id)) else {
                    continue;
                };
                output.shrink(call.get("resultDisplay"), &mut editor.splices);
                output.shrink(
                    call.get("result").filter(|_| answered.contains(&call.raw("id"))),
                    &mut editor.splices,
                );
            }
            editor.splices.into_string()
        });
        all.push([inserted, own.transpose()?]);
    }
    Ok(all)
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
        if editor
            .fields
            .first_of(&["id", "$patch", "$rewindTo"])
            .or(settings.get("messages"))
            .is_some()
        {
            for json in messages.drain(..).flatten().flatten() {
                out.write_all(if json.contains('\n') { minify(&json) } else { json }.as_bytes())?;
                log.end_line(out)?;
            }
            return Ok(false);
        }
        if let Some(fork) = fork {
            editor.replace(
                editor.fields.get("sessionId").or(settings.get("sessionId")),
                &id_json(Some(&fork.id)),
            );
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
    let messages = Vec::from_iter(
        edited(replay, draft)?.into_iter().flatten().flatten().map(|it| minify(&it)),
    );
    replay.log.write_whole(out)?;
    write!(out, r#"{{"$set":{{"messages":[{}]}}}}"#, messages.join(","))?;
    replay.log.end_line(out)
}
