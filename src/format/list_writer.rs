//! What the dataset dialects share: messages are items of one or more lists, and a draft is
//! written by removing and inserting items and splicing the strings of those that stay.

use std::io::{self, Write};
use std::ops::Range;

use super::json::{Json, Object};
use super::media_lists::MediaList;
use super::row::{Item, Row};
use super::site::{Located, MessageSite, text_element};
use super::splice::{ElementEdit, Splices};
use super::{Reading, WriteBack, labels};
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

/// How a dialect spells what we add.
#[derive(Clone, Copy)]
pub(super) struct Style {
    /// A user message, up to where its content goes.
    pub user_opening: &'static str,
    /// The `type` of a text element.
    pub text_type: &'static str,
}

pub(super) const CHAT_STYLE: Style =
    Style { user_opening: r#"{"role":"user","content":"#, text_type: "text" };

/// Collects the messages of a row, and then writes its draft.
pub(super) struct ListWriter<'a> {
    source: &'a [u8],
    style: Style,
    is_lines: bool,
    lists: Vec<Vec<Json<'a>>>,
    media: Vec<MediaList<'a>>,
    /// For each message, its items, counted through all the lists.
    sites: Vec<(Range<usize>, MessageSite<'a>)>,
}

/// The messages of a row as its dialect reads them, in order.
pub(super) struct ListReader<'r, 'a> {
    row: &'r Row<'a>,
    lists: Vec<&'r [Item<'a>]>,
    messages: Vec<Message<'a>>,
    sites: Vec<(Range<usize>, MessageSite<'a>)>,
}

impl<'r, 'a> ListReader<'r, 'a> {
    pub fn new(row: &'r Row<'a>, lists: Vec<&'r [Item<'a>]>) -> Self {
        let most = lists.iter().map(|list| list.len()).sum();
        Self { row, lists, messages: Vec::with_capacity(most), sites: Vec::with_capacity(most) }
    }

    /// Adds a message that is made of the next `items` items.
    pub fn push(&mut self, mut located: Located<'a>, items: usize) {
        let start = self.sites.last().map_or(0, |(items, _)| items.end);
        let mut all = self.lists.iter().flat_map(|list| list.iter());
        let last = all.nth((start + items).saturating_sub(1)).filter(|_| items > 0);
        located.message.mask = last.and_then(|item| labels::mask_of(&item.fields));
        self.sites.push((start..start + items, located.site));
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
        let line_of = |(items, _): &(Range<usize>, _)| self.row.lines.get(items.start).copied();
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
            lines: self.sites.iter().filter_map(line_of).collect(),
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
                sites: self.sites,
            }),
        }
    }
}

impl ListWriter<'_> {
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
        let mut item_edits = vec![ElementEdit::default(); self.lists.iter().map(Vec::len).sum()];
        for (&index, edit) in &draft.messages {
            let (Some((items, site)), Some(message)) =
                (self.sites.get(index), transcript.messages().get(index))
            else {
                continue;
            };
            let mut inserted =
                edit.inserted_before.as_ref().map(|text| self.user_message(transcript, text));
            for item in item_edits.get_mut(items.clone()).unwrap_or_default() {
                *item =
                    ElementEdit { inserted_before: inserted.take(), is_removed: edit.is_removed };
            }
            if !edit.is_removed {
                site.write(message, edit, self.style.text_type, &mut splices);
            }
        }
        self.media.iter().for_each(|list| list.write(draft, &mut splices));
        let mut item_edits = item_edits.into_iter();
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
