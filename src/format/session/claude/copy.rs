//! A smaller copy of a Claude Code session, with its links mended.

use std::io::{self, Write};

use super::read::Session;
use super::record;
use crate::format::json::Json;
use crate::format::session::shared::{Editor, Fates, Relinks, id_json, ids};
use crate::format::session::{Fork, about};
use crate::transcript::Draft;

/// The fields beside `parentUuid` that lead to a record.
const LINK_KEYS: [&str; 3] = ["leafUuid", "logicalParentUuid", "sourceToolAssistantUUID"];

struct Copier<'s, 'a> {
    session: &'s Session<'a>,
    fates: Fates<'s>,
    relinks: Relinks<'a>,
    /// The key of the transcript's id, and its new value as JSON.
    renaming: Option<(&'static str, String)>,
}

pub(super) fn write(
    session: &Session<'_>,
    draft: &Draft,
    fork: Option<&Fork>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let fates = session.slots.under(draft);
    let relinks = session.tree.relink(
        &session.branch.steps,
        |entry| fates.removes(entry),
        |entry| inserted_id(session, fates, entry),
    );
    let renaming = fork.map(|fork| (session.id_key(), id_json(Some(&fork.id))));
    let copier = Copier { session, fates, relinks, renaming };
    session.log.rewrite(out, |entry, out| {
        copier.insert_before(entry, out)?;
        let stays = !fates.removes(session.tree.counted(entry));
        if stays {
            copier.keep(entry, fork, out)?;
        }
        Ok(stays)
    })?;
    let Some(fork) = fork.filter(|_| session.id_key() == "sessionId") else { return Ok(()) };
    let title = session.log.about(super::read::glance).title_of_fork();
    session.log.write_last(
        &format!(r#"{{"type":"custom-title","customTitle":{title},"sessionId":"{}"}}"#, fork.id),
        out,
    )
}

fn inserted_id(session: &Session<'_>, fates: Fates<'_>, entry: usize) -> Option<String> {
    let text = fates.inserted_before(entry)?;
    Some(ids::uuid(&[session.tree.id(entry)?, text].concat()))
}

impl<'a> Copier<'_, 'a> {
    fn insert_before(&self, entry: usize, out: &mut dyn Write) -> io::Result<()> {
        let Some(text) = self.fates.inserted_before(entry) else { return Ok(()) };
        let record = record::user_message(&self.session.log.fields(entry), text);
        let mut editor = Editor::new(Json(&record));
        editor.set("parentUuid", id_json(self.relinks.parent_of_inserted(entry)));
        editor.set("uuid", id_json(inserted_id(self.session, self.fates, entry).as_deref()));
        self.rename(&mut editor);
        editor.write(out)?;
        self.session.log.end_line(out)
    }

    fn keep(&self, entry: usize, fork: Option<&Fork>, out: &mut dyn Write) -> io::Result<()> {
        let Session { tree, branch, .. } = self.session;
        let mut editor = self.session.edited(self.fates, entry);
        if let Some(parent) = self.relinks.parent(tree, entry) {
            editor.set("parentUuid", id_json(parent.as_deref()));
        }
        for key in LINK_KEYS {
            let stand_in = editor.fields.raw(key).and_then(|id| self.relinks.stand_in(tree, id));
            if stand_in.is_some() {
                editor.set(key, id_json(stand_in));
            }
        }
        if self.fates.is_stale(entry) && editor.fields.kind() == "assistant" {
            editor.reset(editor.fields.object("message").get("usage"), &[]);
        }
        if !branch.preserved.is_empty()
            && branch.steps.first().is_some_and(|top| top.entry == entry)
        {
            self.list_preserved(&mut editor);
        }
        if let Some(fork) = fork.filter(|_| entry == 0) {
            about::mark(&mut editor, fork, self.session.log.time_after(0));
        }
        self.rename(&mut editor);
        editor.write(out)
    }

    /// Makes a compaction name those of its preserved records that are left.
    fn list_preserved(&self, boundary: &mut Editor<'a>) {
        let left = self.session.branch.preserved.iter().flat_map(|&entry| {
            let own = self.session.tree.id(entry).filter(|_| !self.fates.removes(entry));
            [inserted_id(self.session, self.fates, entry), own.map(str::to_owned)]
        });
        let left: Vec<String> = left.flatten().map(|id| id_json(Some(&id))).collect();
        let metadata = boundary.fields.object("compactMetadata");
        let (Some(head), Some(tail)) = (left.first(), left.last()) else {
            boundary.replace(metadata.get("preservedSegment"), "null");
            return boundary.replace(metadata.get("preservedMessages"), "null");
        };
        let segment = metadata.object("preservedSegment");
        boundary.replace(segment.get("headUuid"), head);
        boundary.replace(segment.get("tailUuid"), tail);
        let listed = metadata.object("preservedMessages");
        for key in ["uuids", "allUuids"] {
            boundary.replace(listed.get(key), &format!("[{}]", left.join(",")));
        }
    }

    fn rename(&self, editor: &mut Editor<'_>) {
        let Some((key, id)) = &self.renaming else { return };
        editor.replace(editor.fields.get(key), id);
        editor.replace(editor.fields.get("session_id").filter(|_| *key == "sessionId"), id);
    }
}
