//! Which record holds which parts of which message, and so what a draft does to each record.

use std::ops::Range;

use super::echo::Shortened;
use crate::format::dialect::shared::{ItemEdit, Located};
use crate::format::json::Splices;
use crate::transcript::{Change, Draft, Message, MessageEdit, PartKind, Role};

#[derive(Clone, Debug, Default)]
enum Slot {
    #[default]
    Unrelated,
    Holds {
        message: usize,
        parts: Range<usize>,
    },
    /// The model does not see it, and it is of no use without this message.
    Echoes(usize),
    /// An overflow error, which the compaction answers.
    Spent,
}

#[derive(Default)]
pub(crate) struct Slots {
    by_entry: Vec<Slot>,
    /// The first entry of each message.
    pub anchors: Vec<usize>,
    pub last_response: Option<usize>,
}

/// The messages of a session while it is read.
#[derive(Default)]
pub(crate) struct Assembly<'a> {
    pub messages: Vec<Message<'a>>,
    pub slots: Slots,
}

/// What one draft does to the records.
#[derive(Clone, Copy)]
pub(crate) struct Fates<'d> {
    slots: &'d Slots,
    draft: &'d Draft,
}

impl<'a> Assembly<'a> {
    /// Adds the message that `entry` holds, and gives its index.
    pub fn push(&mut self, entry: usize, mut message: Message<'a>) -> usize {
        let index = self.messages.len();
        self.slots.set(entry, Slot::Holds { message: index, parts: 0..message.parts.len() });
        self.slots.anchors.push(entry);
        if message.role == Role::Assistant {
            self.slots.last_response = Some(index);
        }
        message.parts.shrink_to_fit();
        self.messages.push(message);
        index
    }

    /// Adds the parts that `entry` holds to an earlier message.
    pub fn extend(&mut self, message: usize, entry: usize, more: Message<'a>) {
        let Some(Message { parts, .. }) = self.messages.get_mut(message) else { return };
        let start = parts.len();
        parts.reserve_exact(more.parts.len());
        parts.extend(more.parts);
        self.slots.set(entry, Slot::Holds { message, parts: start..parts.len() });
    }
}

impl Slots {
    pub fn echo(&mut self, entry: usize, message: usize) {
        self.set(entry, Slot::Echoes(message));
    }

    pub fn spend(&mut self, entry: usize) {
        self.set(entry, Slot::Spent);
    }

    /// The message that `entry` holds or echoes.
    pub fn message_of(&self, entry: usize) -> Option<usize> {
        match self.by_entry.get(entry)? {
            Slot::Holds { message, .. } | Slot::Echoes(message) => Some(*message),
            Slot::Unrelated | Slot::Spent => None,
        }
    }

    pub fn under<'d>(&'d self, draft: &'d Draft) -> Fates<'d> {
        Fates { slots: self, draft }
    }

    fn set(&mut self, entry: usize, slot: Slot) {
        if self.by_entry.len() <= entry {
            self.by_entry.resize(entry + 1, Slot::Unrelated);
        }
        self.by_entry[entry] = slot;
    }
}

impl<'d> Fates<'d> {
    /// Whether `entry` goes: with its message, or because all of its own parts do.
    pub fn removes(&self, entry: usize) -> bool {
        let edit = self.edit_of(entry);
        let is_gone =
            |part| edit.is_some_and(|edit| matches!(edit.parts.get(&part), Some(Change::Remove)));
        match self.slots.by_entry.get(entry) {
            _ if edit.is_some_and(|edit| edit.is_removed) => true,
            Some(Slot::Holds { parts, .. }) => {
                let gains_text =
                    edit.is_some_and(|edit| edit.prepended.is_some() || edit.appended.is_some());
                !parts.is_empty() && parts.clone().all(is_gone) && !gains_text
            }
            slot => matches!(slot, Some(Slot::Spent)),
        }
    }

    /// The text of a new user message that stands before `entry`.
    pub fn inserted_before(&self, entry: usize) -> Option<&'d str> {
        let is_anchor = self.slots.anchors.get(self.slots.message_of(entry)?) == Some(&entry);
        self.edit_of(entry).filter(|_| is_anchor)?.inserted_before.as_deref()
    }

    /// The first message whose recorded usage no longer holds. The last response is always
    /// among them, since its usage is what the agent takes for the size of the context.
    pub fn first_stale(&self) -> usize {
        let first_edit = self.draft.messages.keys().next().copied();
        first_edit.into_iter().chain(self.slots.last_response).min().unwrap_or(0)
    }

    pub fn is_stale(&self, entry: usize) -> bool {
        self.slots.message_of(entry).is_some_and(|message| message >= self.first_stale())
    }

    /// Splices in the changes to the parts of `entry`, which `read` finds again. New text
    /// elements have the type `kind`.
    pub fn splice<'a>(
        &self,
        entry: usize,
        read: impl FnOnce() -> Option<Located<'a>>,
        kind: &str,
        splices: &mut Splices<'_>,
    ) {
        let (Some(Slot::Holds { parts, .. }), Some(edit)) =
            (self.slots.by_entry.get(entry), self.edit_of(entry))
        else {
            return;
        };
        if parts.is_empty() {
            return;
        }
        let Some(Located { message, site }) = read() else { return };
        let own = edit.parts.range(parts.clone());
        let edit = MessageEdit {
            parts: own.map(|(part, change)| (part - parts.start, change.clone())).collect(),
            prepended: edit.prepended.clone(),
            appended: edit.appended.clone(),
            ..MessageEdit::default()
        };
        let mut item_edit = ItemEdit::new(kind, splices);
        item_edit.add(&site, &message, &edit);
        item_edit.finish();
    }

    /// The tool output that `entry` holds or echoes, if it was shortened. `read` finds the
    /// message of an entry again.
    pub fn shortened<'a>(
        &self,
        entry: usize,
        read: impl FnOnce(usize) -> Option<Located<'a>>,
    ) -> Option<Shortened<'d>> {
        let mut changes = self.edit_of(entry)?.parts.iter();
        let (part, new) = changes.find_map(|(&part, change)| match change {
            Change::Rewrite(new) => Some((part, new)),
            Change::Remove | Change::Marker(_) => None,
        })?;
        let holder = read(*self.slots.anchors.get(self.slots.message_of(entry)?)?)?;
        let old = holder.message.parts.get(part).filter(|old| old.kind == PartKind::Result)?;
        Some(Shortened { old: old.text().into_owned(), new: &new.text })
    }

    fn edit_of(&self, entry: usize) -> Option<&'d MessageEdit> {
        self.draft.messages.get(&self.slots.message_of(entry)?).map(AsRef::as_ref)
    }
}
