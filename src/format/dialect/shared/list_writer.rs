//! Writing a draft of messages that are items of lists: items are removed and inserted, and the
//! strings of those that stay are spliced.

use std::io::{self, Write};
use std::ops::Range;

use super::item_edit::ItemEdit;
use super::media_lists::MediaList;
use super::references::{self, Outcome};
use super::site::{Place, Style, text_element};
use crate::format::json::{ElementEdit, Json, Splices};
use crate::format::{Item, Span, WriteBack};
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

    fn bytes_from(&self, message: usize) -> Option<usize> {
        let own = items_of(&self.ends, message);
        if own.is_empty() && message < self.ends.len() {
            return None;
        }
        let last_before = self.lists.iter().flatten().nth(own.start.checked_sub(1)?)?;
        Some(self.source.len() - Span::find(last_before.0.as_bytes(), self.source)?.end)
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
        let has_moves =
            !draft.moved_to_end.is_empty() || draft.messages.values().any(|edit| edit.is_moved);
        // Most rows are only spliced. In the others, each item is written out and then mended.
        let is_mended =
            has_moves || self.style.retouch.is_some() || references::may_be_in(self.source);
        let mut edits = Vec::with_capacity(items.len());
        let mut outcomes = Vec::new();
        let mut next = 0;
        for sharers in self.ends.chunk_by(usize::eq) {
            let messages = next..next + sharers.len();
            let own = items.get(items_of(&self.ends, next)).unwrap_or_default();
            next = messages.end;
            let is_removed = messages.clone().all(|message| draft.removes(message));
            let is_edited = !is_removed && draft.messages.range(messages.clone()).next().is_some();
            let mut inserted = self.inserted_before(messages.clone(), transcript, draft)?;
            let first = transcript.messages().get(messages.start);
            let is_user = first.is_some_and(|first| first.role() == Role::User);
            let edit = |splices: &mut Splices<'_>| {
                self.edit_messages(own, messages, transcript, draft, splices)
            };
            match own {
                [item] if is_mended && is_edited => {
                    let json = Some(Splices::applied(item.0, edit)?);
                    outcomes.push(Outcome { inserted, json, may_hold_block: is_user });
                    continue;
                }
                _ if is_edited => edit(splices),
                _ => {}
            }
            for item in own {
                let inserted = inserted.take();
                if is_mended {
                    let json = (!is_removed).then(|| item.0.to_owned());
                    outcomes.push(Outcome { inserted, json, may_hold_block: false });
                } else {
                    edits.push(ElementEdit { inserted_before: inserted, is_removed });
                }
            }
        }
        Ok(if is_mended { self.mended(items, outcomes, draft, splices) } else { edits })
    }

    /// The new message that stands before the item that holds `messages`.
    fn inserted_before(
        &self,
        messages: Range<usize>,
        transcript: &Transcript<'_>,
        draft: &Draft,
    ) -> io::Result<Option<String>> {
        let mut edits = draft.messages.range(messages.clone()).rev();
        let Some((at, text)) =
            edits.find_map(|(at, edit)| Some((*at, edit.inserted_before.as_ref()?)))
        else {
            return Ok(None);
        };
        if !(messages.start..at).all(|earlier| draft.removes(earlier)) {
            return Err(io::Error::other("a new message would stand inside another"));
        }
        Ok(Some(self.user_message(transcript, text)))
    }

    /// Splices in the `outcomes` of `items`, once they are mended, and gives the edits to the list.
    fn mended(
        &self,
        items: &[Json<'_>],
        mut outcomes: Vec<Outcome>,
        draft: &Draft,
        splices: &mut Splices<'_>,
    ) -> Vec<ElementEdit> {
        let item_of = |message: usize| items_of(&self.ends, message).start;
        // A message that moves takes its own mark with it.
        let mut staying = items.to_vec();
        for (&message, _) in draft.messages.iter().filter(|(_, edit)| edit.is_moved) {
            if let Some(item) = staying.get_mut(item_of(message)) {
                *item = Json("{}");
            }
        }
        // An item that the last edited message shares with a later one is mended too.
        staying.truncate(draft.later_from.map_or(items.len(), item_of));
        references::mend(&staying, &mut outcomes, self.style.text_type);

        let separator = if self.is_lines { "\n" } else { "," };
        let joined = |moved: &[usize]| {
            let moved = moved.iter().filter_map(|&message| items.get(item_of(message)));
            Vec::from_iter(moved.map(|item| item.0)).join(separator)
        };
        for (&message, edit) in
            draft.messages.iter().filter(|(_, edit)| !edit.moved_before.is_empty())
        {
            if let Some(Outcome { json: Some(json), .. }) = outcomes.get_mut(item_of(message)) {
                *json = [&joined(&edit.moved_before), separator, json].concat();
            }
        }
        if let Some(json) = outcomes.iter_mut().rev().find_map(|outcome| outcome.json.as_mut())
            && !draft.moved_to_end.is_empty()
        {
            json.extend([separator, &joined(&draft.moved_to_end)]);
        }

        let mut number = 0;
        let mut retouched = |json: String, is_edited: bool| {
            number += 1;
            let place = Place { number, is_edited };
            self.style.retouch.and_then(|retouch| retouch(&json, place)).unwrap_or(json)
        };
        let mut edits = Vec::with_capacity(items.len());
        for (item, Outcome { inserted, json, .. }) in items.iter().zip(outcomes) {
            let inserted_before = inserted.map(|json| retouched(json, true));
            edits.push(ElementEdit { inserted_before, is_removed: json.is_none() });
            if let Some(json) = json {
                let is_edited = json != item.0;
                let json = retouched(json, is_edited);
                if json != item.0 {
                    splices.replace(item.0, json);
                }
            }
        }
        edits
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
