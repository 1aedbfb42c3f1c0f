//! What the dataset dialects share: messages are items of one or more lists, and a draft is
//! written by removing and inserting items and splicing the strings of those that stay.

use std::io::{self, Write};
use std::ops::Range;

use super::labels;
use super::media_lists::MediaList;
use super::site::{Located, MessageSite, text_element};
use crate::format::container::row::{Item, Row};
use crate::format::json::splice::{ElementEdit, Splices};
use crate::format::json::{Json, Object};
use crate::format::{Reading, WriteBack};
use crate::text::escapes;
use crate::transcript::{Conversation, Draft, Host, Message, Role, Rules, Transcript};

const TOKEN_ID_FIELDS: [&str; 8] = [
    "prompt_token_ids",
    "generation_token_ids",
    "completion_token_ids",
    "token_ids",
    "input_ids",
    "labels",
    "loss_mask",
    "attention_mask",
];

/// How a dialect spells what we add, and finds what we change.
#[derive(Clone, Copy)]
pub(in crate::format) struct Style {
    /// A user message, up to where its content goes.
    pub user_opening: &'static str,
    /// The `type` of a text element.
    pub text_type: &'static str,
    /// Reads a message again from its items. Few are edited, so no sites are kept for the others.
    pub locate: for<'a> fn(&[Json<'a>]) -> Located<'a>,
}

/// Collects the messages of a row, and then writes its draft.
pub(in crate::format) struct ListWriter<'a> {
    source: &'a [u8],
    style: Style,
    is_lines: bool,
    lists: Vec<Vec<Json<'a>>>,
    media: Vec<MediaList<'a>>,
    /// A string that is the first message, and in no list.
    opening: Option<Json<'a>>,
    /// For each message, where its items end, counted through all the lists.
    ends: Vec<usize>,
}

/// The messages of a row as its dialect reads them, in order.
pub(in crate::format) struct ListReader<'r, 'a> {
    row: &'r Row<'a>,
    lists: Vec<&'r [Item<'a>]>,
    messages: Vec<Message<'a>>,
    opening: Option<Json<'a>>,
    ends: Vec<usize>,
}

impl<'r, 'a> ListReader<'r, 'a> {
    pub fn new(row: &'r Row<'a>, lists: Vec<&'r [Item<'a>]>) -> Self {
        let most = lists.iter().map(|list| list.len()).sum();
        Self {
            row,
            lists,
            messages: Vec::with_capacity(most),
            opening: None,
            ends: Vec::with_capacity(most),
        }
    }

    /// Starts with a message that is one `string`.
    pub fn open_with(&mut self, string: Json<'a>, located: Located<'a>) {
        self.opening = Some(string);
        self.push(located, 0);
    }

    /// Adds a message that is made of the next `items` items.
    pub fn push(&mut self, mut located: Located<'a>, items: usize) {
        let start = self.ends.last().copied().unwrap_or(0);
        let mut all = self.lists.iter().flat_map(|list| list.iter());
        let last = all.nth((start + items).saturating_sub(1)).filter(|_| items > 0);
        located.message.set_mask(last.and_then(|item| labels::mask_of(&item.fields)).as_deref());
        self.ends.push(start + items);
        self.messages.push(located.message);
    }

    /// The reading. `request` is the object that holds the system prompt and the tools.
    pub fn finish(
        mut self,
        format: &'static str,
        request: &Object<'a>,
        style: Style,
        rules: Rules,
    ) -> Reading<'a> {
        let media = MediaList::all_of(&self.row.fields, &mut self.messages);
        let items = self.lists.iter().flat_map(|list| list.iter());
        let holders = items.map(|item| &item.fields).chain([&self.row.fields]);
        let is_filled = |name: &&str| {
            holders.clone().any(|fields| fields.first_of(&[name]).is_some_and(Json::is_array))
        };
        let system = request.first_of(&["system", "system_prompt", "instructions"]);
        let line_of = |message| self.row.lines.get(items_of(&self.ends, message).start).copied();
        Reading {
            format,
            id: self.row.id(),
            conversation: Conversation {
                system: super::content::system_message(system),
                tools: request.first_of(&["tools", "functions"]).map(Json::text),
                messages: self.messages,
                answers: labels::answers_of(&self.row.fields),
                ..Conversation::default()
            },
            rules: Rules { has_media_marks: !media.is_empty(), ..rules },
            warnings: Vec::new(),
            token_id_fields: TOKEN_ID_FIELDS.into_iter().filter(is_filled).collect(),
            lines: (0..self.ends.len()).filter_map(line_of).collect(),
            joint: None,
            last_activity: None,
            write_back: Box::new(ListWriter {
                source: self.row.source,
                style,
                is_lines: !self.row.lines.is_empty(),
                lists: self
                    .lists
                    .iter()
                    .map(|list| list.iter().map(|item| item.json).collect())
                    .collect(),
                media,
                opening: self.opening,
                ends: self.ends,
            }),
        }
    }
}

fn items_of(ends: &[usize], message: usize) -> Range<usize> {
    let end = |message: Option<usize>| message.and_then(|at| ends.get(at)).copied().unwrap_or(0);
    end(message.checked_sub(1))..end(Some(message))
}

impl<'a> ListWriter<'a> {
    fn site_of(&self, items: Range<usize>) -> MessageSite<'a> {
        let listed = self.lists.iter().flatten().skip(items.start).take(items.len()).copied();
        let own: Vec<Json<'a>> =
            self.opening.filter(|_| items.is_empty()).into_iter().chain(listed).collect();
        (self.style.locate)(&own).site
    }

    /// A new user message. Its content has the type of its neighbours', since loaders that
    /// infer a schema refuse a column of mixed types.
    fn user_message(&self, transcript: &Transcript<'_>, text: &str) -> String {
        let mut users = transcript.messages().iter().filter(|message| message.role() == Role::User);
        let content = match users.all(|message| message.host != Host::String) {
            true => format!("[{}]", text_element(self.style.text_type, text)),
            false => escapes::quote(text),
        };
        format!("{}{content}}}", self.style.user_opening)
    }
}

impl WriteBack for ListWriter<'_> {
    fn write(
        &self,
        transcript: &Transcript<'_>,
        draft: &Draft,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let mut splices = Splices::new(self.source);
        for (&index, edit) in draft.messages.iter().filter(|(_, edit)| !edit.is_removed) {
            let Some(message) = transcript.messages().get(index) else { continue };
            let site = self.site_of(items_of(&self.ends, index));
            site.write(message, edit, self.style.text_type, &mut splices);
        }
        self.media.iter().for_each(|list| list.write(draft, &mut splices));
        let mut item_edits = (0..self.ends.len()).flat_map(|index| {
            let text = draft.messages.get(&index).and_then(|edit| edit.inserted_before.as_ref());
            let mut inserted = text.map(|text| self.user_message(transcript, text));
            let is_removed = draft.removes(index);
            let edit = move |_| ElementEdit { inserted_before: inserted.take(), is_removed };
            items_of(&self.ends, index).map(edit)
        });
        for list in &self.lists {
            let edits = item_edits.by_ref().take(list.len());
            if self.is_lines {
                list.iter().zip(edits).for_each(|(&record, edit)| splices.edit_line(record, edit));
            } else {
                splices.edit_array(list, edits);
            }
        }
        splices.write(out)
    }
}
