//! A smaller copy of a Codex rollout.

use std::io::{self, Write};
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::item::{self, Item};
use super::read::Session;
use crate::format::json::{ElementEdit, Json, Object};
use crate::format::session::shared::{Editor, Fates, id_json};
use crate::format::session::{Fork, about};
use crate::transcript::Draft;

struct Copier<'s, 'a> {
    session: &'s Session<'a>,
    fates: Fates<'s>,
    fork: Option<&'s Fork>,
    by_slot: FxHashMap<usize, &'s Item<'a>>,
    /// Token counts from this entry on are of a context that the copy does not have.
    first_stale: usize,
    /// These records close ranks, which frees an ordinal for each new one among them.
    renumbered: Range<usize>,
    next_ordinal: usize,
}

pub(super) fn write(
    session: &Session<'_>,
    draft: &Draft,
    fork: Option<&Fork>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let Session { log, replay, slots } = session;
    let fates = slots.under(draft);
    let by_slot: FxHashMap<_, _> = replay.items.iter().map(|item| (item.slot, item)).collect();
    let first_edited = slots.anchors.get(fates.first_stale()).and_then(|slot| by_slot.get(slot));
    let last_count = replay.token_count.as_ref().map(|(entry, _)| *entry);
    let first_stale = first_edited.map(|item| item.entry).into_iter().chain(last_count).min();
    let first_stale = first_stale.unwrap_or(log.len());
    let first_removed = replay.items.iter().find(|item| fates.removes(item.slot));
    let last_inserted =
        replay.items.iter().rfind(|item| fates.inserted_before(item.slot).is_some());
    let renumbered =
        first_removed.zip(last_inserted).map_or(0..0, |(from, to)| from.entry..to.entry);
    let mut copier =
        Copier { session, fates, fork, by_slot, first_stale, renumbered, next_ordinal: 0 };
    log.rewrite(out, |entry, out| copier.write(entry, out))
}

impl<'s, 'a> Copier<'s, 'a> {
    fn write(&mut self, entry: usize, out: &mut dyn Write) -> io::Result<bool> {
        let Session { log, replay, .. } = self.session;
        let mut editor = Editor::new(log.json(entry));
        let items = self.items_in(entry);
        if let [item] = items
            && Some(entry) != replay.compaction
        {
            self.insert_before(item, &editor.fields, out)?;
            if self.fates.removes(item.slot) {
                return Ok(false);
            }
        }
        if self.fates.removes(entry) {
            return Ok(false);
        }
        let payload = editor.fields.object("payload");
        if replay.overflows.binary_search(&entry).is_ok() {
            // The end of a turn stays, without its error.
            let Some(error) = payload.get("error") else { return Ok(false) };
            editor.replace(Some(error), "null");
        }
        let kept = items.iter().filter(|item| !self.fates.removes(item.slot));
        kept.for_each(|item| item.splice(self.fates, &mut editor.splices));
        match editor.fields.kind() {
            "compacted" => self.edit_history(items, &payload, &mut editor),
            "event_msg" => self.shrink_event(entry, &mut editor),
            _ => {}
        }
        if entry >= self.first_stale && editor.fields.kind() != "response_item" {
            editor.reset(payload.object("info").get("last_token_usage"), &[]);
        }
        self.rename(&payload, &mut editor);
        if let Some(fork) = self.fork.filter(|_| entry == 0) {
            about::mark(&mut editor, fork, log.time_after(0));
        }
        if let Some(own) = editor.fields.number("ordinal")
            && self.take_ordinal(if self.renumbered.contains(&entry) { 0 } else { own }) != own
        {
            editor.set("ordinal", (self.next_ordinal - 1).to_string());
        }
        editor.write(out).map(|()| true)
    }

    fn items_in(&self, entry: usize) -> &'s [Item<'a>] {
        let items = &self.session.replay.items;
        let start = items.partition_point(|item| item.entry < entry);
        &items[start..items.partition_point(|item| item.entry <= entry)]
    }

    fn insert_before(
        &mut self,
        item: &Item<'a>,
        record: &Object<'a>,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let Some(text) = self.fates.inserted_before(item.slot) else { return Ok(()) };
        let time = record.json("timestamp");
        let ordinal =
            record.number("ordinal").map(|_| format!(r#""ordinal":{},"#, self.take_ordinal(0)));
        let ordinal = ordinal.unwrap_or_default();
        let payload = item::user_message(text);
        write!(
            out,
            r#"{{"timestamp":{time},{ordinal}"type":"response_item","payload":{payload}}}"#
        )?;
        self.session.log.end_line(out)
    }

    /// Ordinals must rise, and may have gaps.
    fn take_ordinal(&mut self, wanted: usize) -> usize {
        let ordinal = wanted.max(self.next_ordinal);
        self.next_ordinal = ordinal.saturating_add(1);
        ordinal
    }

    /// Removes and inserts items in the history that a compaction left.
    fn edit_history(&self, items: &[Item<'a>], payload: &Object<'a>, editor: &mut Editor<'a>) {
        let edit = |item: &Item<'a>| ElementEdit {
            inserted_before: self.fates.inserted_before(item.slot).map(item::user_message),
            is_removed: self.fates.removes(item.slot),
        };
        let edits: Vec<_> = items.iter().map(edit).collect();
        if edits.iter().any(|edit| edit.is_removed || edit.inserted_before.is_some()) {
            let elements: Vec<Json<'a>> = items.iter().map(|item| item.json).collect();
            editor.splices.edit_array(&elements, edits.into_iter());
            // It is optional, and runs parallel to the history.
            editor.replace(payload.get("replacement_history_metadata"), "null");
        }
    }

    fn shrink_event(&self, entry: usize, editor: &mut Editor<'a>) {
        let read = |slot| self.by_slot.get(&slot).and_then(|item| item.locate());
        if let Some(output) = self.fates.shortened(entry, read) {
            output.shrink(editor.fields.get("payload"), &mut editor.splices);
        }
    }

    fn rename(&self, payload: &Object<'a>, editor: &mut Editor<'a>) {
        let (Some(fork), Some(old)) = (self.fork, self.session.replay.meta.raw("id")) else {
            return;
        };
        let nested = [
            payload.object("latest_token_usage_record"),
            payload.object("resume_metadata").object("dynamic_tools"),
        ];
        for holder in nested.iter().chain([payload]) {
            for key in ["id", "session_id", "thread_id"] {
                let id = holder.get(key).filter(|id| id.escaped() == Some(old));
                editor.replace(id, &id_json(Some(&fork.id)));
            }
        }
    }
}
