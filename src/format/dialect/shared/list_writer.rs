//! Writing a draft of messages that are items of lists: items are removed and inserted, and the
//! strings of those that stay are spliced.

use std::io::{self, Write};
use std::ops::Range;

use super::item_edit::ItemEdit;
use super::media_lists::MediaList;
use super::site::text_element;
use super::style::{Place, Style};
use crate::format::WriteBack;
use crate::format::container::row::Item;
use crate::format::json::Json;
use crate::format::json::splice::{ElementEdit, Splices};
use crate::text::escapes;
use crate::transcript::{Draft, Host, Role, Transcript};

pub(super) struct ListWriter<'a> {
    pub source: &'a [u8],
    pub style: Style,
    pub is_lines: bool,
    pub lists: Vec<Vec<Json<'a>>>,
    /// Whole lists that start with the same messages, and get the same edits.
    pub repeats: Vec<Vec<Json<'a>>>,
    pub media: Vec<MediaList<'a>>,
    /// A string that is the first message, and in no list.
    pub opening: Option<Json<'a>>,
    /// For each message, where its items end, counted through all the lists.
    pub ends: Vec<usize>,
}

/// The items that a message is the first to use.
pub(super) fn items_of(ends: &[usize], message: usize) -> Range<usize> {
    let end = |message: Option<usize>| message.and_then(|at| ends.get(at)).copied().unwrap_or(0);
    end(message.checked_sub(1))..end(Some(message))
}

impl WriteBack for ListWriter<'_> {
    fn write(
        &self,
        transcript: &Transcript<'_>,
        draft: &Draft,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let mut splices = Splices::new(self.source);
        self.media.iter().for_each(|list| list.write(draft, &mut splices));
        for lists in self.repeats.chunks(1).chain([&*self.lists]) {
            let items: Vec<Json<'_>> = lists.concat();
            let mut edits = self.edit_items(&items, transcript, draft, &mut splices)?.into_iter();
            for list in lists {
                let edits = edits.by_ref().chain(std::iter::repeat_with(ElementEdit::default));
                if self.is_lines {
                    list.iter().zip(edits).for_each(|(&line, edit)| splices.edit_line(line, edit));
                } else {
                    splices.edit_array(list, edits);
                }
            }
        }
        splices.write(out)
    }
}

impl ListWriter<'_> {
    /// Splices the changes to the `items` that stay, and gives what becomes of each in its list.
    fn edit_items(
        &self,
        items: &[Json<'_>],
        transcript: &Transcript<'_>,
        draft: &Draft,
        splices: &mut Splices<'_>,
    ) -> io::Result<Vec<ElementEdit>> {
        let (mut edits, mut next, mut number) = (Vec::with_capacity(items.len()), 0, 0);
        let mut retouched = |json: &str, is_edited: bool| {
            number += 1;
            self.style.retouch.and_then(|retouch| retouch(json, Place { number, is_edited }))
        };
        for sharers in self.ends.chunk_by(usize::eq) {
            let messages = next..next + sharers.len();
            let own = items.get(items_of(&self.ends, next)).unwrap_or_default();
            next = messages.end;
            let changes = draft.messages.range(messages.clone());
            let is_removed = messages.clone().all(|message| draft.removes(message));
            let is_edited = changes.clone().next().is_some();

            let mut added =
                changes.filter_map(|(at, it)| Some((*at, it.inserted_before.as_ref()?)));
            let added = added.next_back();
            if added.is_some_and(|(at, _)| !(messages.start..at).all(|it| draft.removes(it))) {
                return Err(io::Error::other("a new message would stand inside another"));
            }
            let added = added.map(|(_, text)| self.user_message(transcript, text));
            let mut inserted = added.map(|json| retouched(&json, true).unwrap_or(json));
            edits.extend(
                own.iter().map(|_| ElementEdit { inserted_before: inserted.take(), is_removed }),
            );

            let edit = |splices: &mut Splices<'_>| {
                if is_edited {
                    self.edit_messages(own, messages, transcript, draft, splices);
                }
            };
            match own {
                _ if is_removed => {}
                [item] if self.style.retouch.is_some() => {
                    let json = Splices::applied(item.0, edit)?;
                    splices.replace(item.0, retouched(&json, is_edited).unwrap_or(json));
                }
                _ => edit(splices),
            }
        }
        Ok(edits)
    }

    fn edit_messages(
        &self,
        items: &[Json<'_>],
        messages: Range<usize>,
        transcript: &Transcript<'_>,
        draft: &Draft,
        splices: &mut Splices<'_>,
    ) {
        let opening = self.opening.filter(|_| items.is_empty());
        let items = Vec::from_iter(opening.iter().chain(items).copied().map(Item::of));
        let mut item_edit = ItemEdit::new(self.style.text_type, splices);
        for (index, located) in messages.zip((self.style.locate)(&items)) {
            if let Some((message, edit)) =
                transcript.messages().get(index).zip(draft.messages.get(&index))
            {
                item_edit.add(&located.site, message, edit);
            }
        }
        item_edit.finish();
    }

    /// A new user message. Its content has the type of its neighbours', since loaders that
    /// infer a schema refuse a column of mixed types.
    fn user_message(&self, transcript: &Transcript<'_>, text: &str) -> String {
        let mut users = transcript.messages().iter().filter(|message| message.role() == Role::User);
        (self.style.user_message)(&match users.all(|message| message.host != Host::String) {
            true => format!("[{}]", text_element(self.style.text_type, text)),
            false => escapes::quote(text),
        })
    }
}
