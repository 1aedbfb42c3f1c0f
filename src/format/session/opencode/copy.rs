//! A smaller copy of an export, and for a fork with new ids throughout.

use std::io::{self, Write};

use rustc_hash::FxHashSet;

use super::message;
use super::read::{Session, glance};
use crate::format::json::{ElementEdit, Json, Object};
use crate::format::session::shared::{Editor, id_json, ids};
use crate::format::session::{Fork, about};
use crate::text::escapes::quote;
use crate::transcript::Draft;

/// OpenCode's ids are a prefix and a time, by which they sort, and then this many random letters.
const ID_LENGTH: usize = 30;
const RANDOM_LENGTH: usize = 14;

/// An id that sorts where `old` does.
pub(super) fn new_id(old: &str, seed: &str) -> String {
    let start =
        old.get(..ID_LENGTH - RANDOM_LENGTH).filter(|_| old.len() == ID_LENGTH).unwrap_or(old);
    start.to_owned() + &ids::hex(&format!("{seed} {old}"), RANDOM_LENGTH)
}

pub(super) fn write(
    session: &Session<'_>,
    draft: &Draft,
    fork: Option<&Fork>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let items = Vec::from_iter(session.items.iter().map(|item| item.json));
    let mut fates = session.listed.fates(&items, draft, "text");
    let shortened = session.listed.shortened(draft);
    session.overflows.iter().for_each(|&index| fates[index].editor = None);
    let info_of = |index: usize| session.items[index].fields.object("info");
    let gone = (0..items.len()).filter(|&index| fates[index].editor.is_none());
    let gone = FxHashSet::from_iter(gone.filter_map(|index| info_of(index).raw("id")));
    let first_id = |index: usize| {
        let own = info_of(index).raw("id")?;
        fates[index]
            .inserted
            .map(|text| new_id(own, text))
            .or(fates[index].editor.as_ref().map(|_| own.to_owned()))
    };
    let tail = message::compaction(&session.items).and_then(|compaction| {
        let (start, id) = compaction.tail?;
        Some((compaction.request, id, (start..=compaction.request).find_map(first_id)))
    });

    let mut document = Editor::new(Json(str::from_utf8(session.source).map_err(io::Error::other)?));
    let mut edits = Vec::new();
    let mut prompt = None::<String>;
    let mut example = Object::default();
    for (index, fate) in fates.into_iter().enumerate() {
        let info = info_of(index);
        if info.role() == "user" {
            example = info.clone();
        }
        let inserted = fate.inserted.map(|text| user_message(&info, &example, text));
        prompt = inserted.as_ref().map(|(id, _)| id.clone()).or(prompt);
        let inserted_before = inserted.map(|(_, json)| renamed(json, fork)).transpose()?;
        edits.push(ElementEdit { inserted_before, is_removed: fate.editor.is_none() });
        let Some(mut editor) = fate.editor else { continue };
        if info.role() == "user" {
            prompt = info.raw("id").map(str::to_owned);
        } else if info.raw("parentID").is_some_and(|parent| gone.contains(parent)) {
            editor.replace(info.get("parentID"), &id_json(prompt.as_deref()));
        }
        if let Some((_, old, new)) = tail.as_ref().filter(|(request, ..)| *request == index) {
            editor.replace(Some(*old), &id_json(new.as_deref()));
        }
        editor.reset(info.get("tokens").filter(|_| fate.is_stale), &[]);
        for part in editor.fields.objects("parts") {
            if let Some(output) = part.string("callID").and_then(|id| shortened.get(&*id)) {
                output.shrink(part.object("state").get("metadata"), &mut editor.splices);
            }
        }
        document.splices.replace(items[index].0, renamed(editor.splices.into_string()?, fork)?);
    }
    document.splices.edit_array(&items, edits.into_iter());
    if let Some(fork) = fork {
        let about = glance(&session.fields);
        let info = session.fields.object("info");
        about::mark(&mut document, fork, about.time.unwrap_or_default());
        document.replace(info.get("id"), &id_json(Some(&fork.id)));
        document.replace(info.get("title"), &about.title_of_fork());
    }
    document.write(out)
}

/// The id and the JSON of a message that goes before `next`, with the agent and model of `example`.
fn user_message(next: &Object<'_>, example: &Object<'_>, text: &str) -> (String, String) {
    let id = new_id(next.raw("id").unwrap_or("msg"), text);
    let session = next.json("sessionID");
    let created = next.object("time").sum(&["created"]).saturating_sub(1);
    let shared = example.members().filter(|(key, _)| ["agent", "model"].contains(key));
    let shared = String::from_iter(shared.map(|(key, value)| format!(r#","{key}":{}"#, value.0)));
    let info = format!(
        r#"{{"id":"{id}","sessionID":{session},"role":"user","time":{{"created":{created}}}{shared}}}"#
    );
    let links = format!(
        r#""id":"{}","sessionID":{session},"messageID":"{id}""#,
        id.replacen("msg", "prt", 1)
    );
    let json =
        format!(r#"{{"info":{info},"parts":[{{{links},"type":"text","text":{}}}]}}"#, quote(text));
    (id, json)
}

/// An item with the ids that it has in `fork`.
fn renamed(item: String, fork: Option<&Fork>) -> io::Result<String> {
    let Some(fork) = fork else { return Ok(item) };
    let mut editor = Editor::new(Json(&item));
    let parts = editor.fields.objects("parts");
    let mut holders = Vec::from_iter(parts.chain([editor.fields.object("info")]));
    let attachments = holders.iter().flat_map(|part| part.object("state").objects("attachments"));
    holders.extend(Vec::from_iter(attachments));
    for holder in holders {
        editor.replace(holder.get("sessionID"), &id_json(Some(&fork.id)));
        for key in ["id", "messageID", "parentID", "tail_start_id"] {
            let new = holder.raw(key).map(|old| new_id(old, &fork.id));
            editor.replace(holder.get(key), &id_json(new.as_deref()));
        }
    }
    editor.splices.into_string()
}
