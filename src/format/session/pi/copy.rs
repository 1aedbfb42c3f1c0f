//! A smaller copy of a pi session, with its links and its compactions' first entries mended.

use std::io::{self, Write};

use super::entry;
use super::read::{Session, has_ids};
use crate::format::json::Json;
use crate::format::session::shared::{Editor, Fates, Relinks, Step, id_json, time_json};
use crate::format::session::{Fork, about};
use crate::transcript::Draft;

struct Copier<'s, 'a> {
    session: &'s Session<'a>,
    fates: Fates<'s>,
    is_removed: Vec<bool>,
    relinks: Relinks<'a>,
}

pub(super) fn write(
    session: &Session<'_>,
    draft: &Draft,
    fork: Option<&Fork>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let fates = session.slots.under(draft);
    let mut is_removed: Vec<bool> = (0..session.log.len()).map(|at| fates.removes(at)).collect();
    for &entry in &session.context {
        let fields = session.log.fields(entry);
        let target = fields.raw("targetId").filter(|_| fields.kind() == "context_edit");
        let target = target.and_then(|id| session.tree.find(id));
        is_removed[entry] |= target.is_some_and(|target| fates.removes(target));
    }
    let mut copier = Copier { session, fates, is_removed, relinks: Relinks::default() };
    if has_ids(&session.header) {
        let path = session.path.iter().map(|&entry| Step { entry, is_aside: false });
        copier.relinks = session.tree.relink(
            &path.collect::<Vec<_>>(),
            |entry| copier.is_removed[entry],
            |entry| copier.inserted_id(entry),
        );
    }
    session.log.rewrite(out, |entry, out| {
        copier.insert_before(entry, out)?;
        let stays = !copier.is_removed[session.tree.counted(entry)];
        if stays {
            copier.keep(entry, fork, out)?;
        }
        Ok(stays)
    })?;
    if fork.is_some() { copier.write_title(out) } else { Ok(()) }
}

impl Copier<'_, '_> {
    fn inserted_id(&self, entry: usize) -> Option<String> {
        let text = self.fates.inserted_before(entry)?;
        Some(self.session.new_id(&[self.session.tree.id(entry)?, text].concat()))
    }

    fn insert_before(&self, entry: usize, out: &mut dyn Write) -> io::Result<()> {
        let Some(text) = self.fates.inserted_before(entry) else { return Ok(()) };
        let record = entry::user_message(&self.session.log.fields(entry), text);
        let mut editor = Editor::new(Json(&record));
        if has_ids(&self.session.header) {
            editor.set("id", id_json(self.inserted_id(entry).as_deref()));
            editor.set("parentId", id_json(self.relinks.parent_of_inserted(entry)));
        }
        editor.write(out)?;
        self.session.log.end_line(out)
    }

    fn keep(&self, entry: usize, fork: Option<&Fork>, out: &mut dyn Write) -> io::Result<()> {
        let tree = &self.session.tree;
        let mut editor = self.session.edited(self.fates, entry);
        if let Some(parent) = self.relinks.parent(tree, entry) {
            editor.set("parentId", id_json(parent.as_deref()));
        }
        if self.fates.is_stale(entry) {
            editor.reset(editor.fields.object("message").get("usage"), &["cost"]);
        }
        match (editor.fields.kind(), fork) {
            ("session", Some(fork)) => {
                editor.set("id", id_json(Some(&fork.id)));
                about::mark(&mut editor, fork, self.session.log.time_after(0));
            }
            ("compaction", _) => self.mend_first_kept(entry, &mut editor),
            ("label", _) => self.mend_link("targetId", &mut editor),
            ("branch_summary", _) => self.mend_link("fromId", &mut editor),
            _ => {}
        }
        editor.write(out)
    }

    fn write_title(&self, out: &mut dyn Write) -> io::Result<()> {
        let Session { log, tree, path, header, .. } = self.session;
        let leaf =
            path.iter().rfind(|&&entry| !self.is_removed[entry]).and_then(|&entry| tree.id(entry));
        let links =
            format!(r#""id":"{}","parentId":{},"#, self.session.new_id("title"), id_json(leaf));
        let links = if has_ids(header) { &links } else { "" };
        let time = time_json(log.time_after(0));
        let title = log.about(super::read::glance).title_of_fork();
        log.write_last(
            &format!(r#"{{"type":"session_info",{links}"timestamp":{time},"name":{title}}}"#),
            out,
        )
    }

    fn mend_link(&self, key: &str, editor: &mut Editor<'_>) {
        let old = editor.fields.raw(key);
        if let Some(new) = old.and_then(|id| self.relinks.stand_in(&self.session.tree, id)) {
            editor.set(key, id_json(Some(new)));
        }
    }

    /// Names the first entry that is left of those that a compaction kept, or else itself.
    fn mend_first_kept(&self, compaction: usize, editor: &mut Editor<'_>) {
        let Session { tree, path, header, .. } = self.session;
        let Some(first) = self.session.first_kept(&editor.fields) else { return };
        if !has_ids(header) {
            let before = 0..first.min(self.is_removed.len());
            let inserted = before.clone().filter_map(|at| self.fates.inserted_before(at)).count();
            let removed = before.filter(|&at| self.is_removed[at]).count();
            let index = (first - removed).saturating_add(inserted);
            return editor.set("firstKeptEntryIndex", index.to_string());
        }
        if !path.contains(&compaction) {
            return self.mend_link("firstKeptEntryId", editor);
        }
        let left = path.iter().skip_while(|&&entry| entry != first).find_map(|&entry| {
            let own = tree.id(entry).filter(|_| !self.is_removed[entry]);
            self.inserted_id(entry).or(own.map(str::to_owned))
        });
        if left.is_some() {
            editor.set("firstKeptEntryId", id_json(left.as_deref()));
        }
    }
}
