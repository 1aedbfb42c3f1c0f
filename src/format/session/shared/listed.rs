//! Sessions that are a list of items, each of which holds a message, and perhaps its results.

use rustc_hash::FxHashMap;

use super::echo::Shortened;
use super::editor::Editor;
use crate::format::dialect::shared::{ItemEdit, Located};
use crate::format::json::Json;
use crate::transcript::{Change, Draft, PartKind, Role};

/// The items that are sent, in that order, each with its index in the list and its messages.
pub(crate) struct Listed<'a>(pub Vec<(usize, Vec<Located<'a>>)>);

/// What a draft does to one item.
pub(crate) struct Fate<'a, 'd> {
    /// The text of a new user message that stands before it.
    pub inserted: Option<&'d str>,
    /// None if it goes. It has the edits to its messages, and can take more.
    pub editor: Option<Editor<'a>>,
    /// Its usage is of a context that there no longer is.
    pub is_stale: bool,
}

impl<'a> Listed<'a> {
    pub fn messages(&self) -> impl Iterator<Item = &Located<'a>> {
        self.0.iter().flat_map(|(_, messages)| messages)
    }

    /// The fate of each of `items`. New text elements have the type `kind`.
    pub fn fates<'d>(&self, items: &[Json<'a>], draft: &'d Draft, kind: &str) -> Vec<Fate<'a, 'd>> {
        let untouched = |&item: &Json<'a>| Fate {
            inserted: None,
            editor: Some(Editor::new(item)),
            is_stale: false,
        };
        let mut fates = Vec::from_iter(items.iter().map(untouched));
        let responses = self
            .messages()
            .enumerate()
            .filter(|(_, located)| located.message.role == Role::Assistant);
        let last_response = responses.last().map(|(index, _)| index);
        let first_stale =
            draft.messages.keys().next().copied().into_iter().chain(last_response).min();
        let mut first = 0;
        for (item, messages) in &self.0 {
            let fate = &mut fates[*item];
            let own = first..first + messages.len();
            first = own.end;
            fate.is_stale = first_stale.is_some_and(|stale| own.start >= stale);
            fate.inserted = draft
                .messages
                .range(own.clone())
                .find_map(|(_, edit)| edit.inserted_before.as_deref());
            if !own.is_empty() && own.clone().all(|message| draft.removes(message)) {
                fate.editor = None;
            }
            let Some(editor) = &mut fate.editor else { continue };
            let mut item_edit = ItemEdit::new(kind, &mut editor.splices);
            for (&index, edit) in draft.messages.range(own.clone()) {
                let Located { site, message } = &messages[index - own.start];
                item_edit.add(site, message, edit);
            }
            item_edit.finish();
        }
        fates
    }

    /// The outputs that `draft` shortens, by the id of their call.
    pub fn shortened<'d>(&self, draft: &'d Draft) -> FxHashMap<String, Shortened<'d>> {
        let mut outputs = FxHashMap::default();
        for (index, Located { message, .. }) in self.messages().enumerate() {
            for (&part, change) in draft.messages.get(&index).iter().flat_map(|edit| &edit.parts) {
                if let (Some(old), Change::Rewrite(new)) = (message.parts.get(part), change)
                    && let Some(id) = old.call_id().filter(|_| old.kind == PartKind::Result)
                {
                    let old = old.text().into_owned();
                    outputs.insert(id.to_owned(), Shortened { old, new: &new.text });
                }
            }
        }
        outputs
    }
}
