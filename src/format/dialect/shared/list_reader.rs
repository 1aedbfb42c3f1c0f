//! Collecting the messages of a row, as its dialect reads them from the items of its lists.

use std::slice;

use super::content::message_of;
use super::list_writer::{ListWriter, items_of};
use super::media_lists::MediaList;
use super::site::{Located, Style};
use super::{labels, speakers};
use crate::format::container::answers;
use crate::format::json::{Json, Object};
use crate::format::{Item, ParsedRow, ReadError, Reading, activity, billing, token_ids};
use crate::transcript::{Answer, Conversation, Message, Role, Rules};

pub(crate) struct ListReader<'r, 'a> {
    row: &'r ParsedRow<'a>,
    lists: Vec<&'r [Item<'a>]>,
    messages: Vec<Message<'a>>,
    opening: Option<Json<'a>>,
    ends: Vec<usize>,
}

/// Reads a row in which each item is one message or several.
pub(crate) fn read_each<'a>(
    row: &ParsedRow<'a>,
    style: Style,
    rules: Rules,
) -> Result<Reading<'a>, ReadError> {
    let items = row.required_items()?;
    let mut reader = ListReader::new(row, row.lists());
    for item in items {
        for (nth, located) in (style.locate)(slice::from_ref(item)).into_iter().enumerate() {
            reader.push(located, usize::from(nth == 0));
        }
    }
    Ok(reader.finish(row.request(), style, rules))
}

impl<'r, 'a> ListReader<'r, 'a> {
    pub fn new(row: &'r ParsedRow<'a>, lists: Vec<&'r [Item<'a>]>) -> Self {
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

    /// Adds a message that is made of the next `items` items. With none, it shares the last.
    pub fn push(&mut self, mut located: Located<'a>, items: usize) {
        let end = self.ends.last().copied().unwrap_or(0) + items;
        let mut all = self.lists.iter().flat_map(|list| list.iter());
        let last = end.checked_sub(1).and_then(|last| all.nth(last));
        if let Some(Item { fields, .. }) = last {
            let message = &mut located.message;
            message.set_mask(labels::mask_of(fields).as_deref());
            message.day = activity::day_in(fields);
            if message.day.is_some() {
                message.set_time(activity::time_in(fields));
            }
            if let Some(usage) = fields.first_of(&["usage", "usage_metadata"]) {
                let model = fields.raw("model").or(fields.raw("model_name"));
                message.set_bill(billing::bill_in(&usage.fields(), model));
            }
        }
        located.message.shares_item = items == 0 && end > 0;
        self.ends.push(end);
        self.messages.push(located.message);
    }

    /// The reading. `request` is the object that holds the system prompt and the tools.
    pub fn finish(mut self, request: &Object<'a>, style: Style, rules: Rules) -> Reading<'a> {
        let row = self.row;
        speakers::recognise(&mut self.messages, row.items().unwrap_or_default());
        self.mask_prompt_of_rollout();
        let media = MediaList::all_of(&row.fields, &mut self.messages);
        labels::fix_labelled_answer(&row.fields, &mut self.messages);
        let items = self.lists.iter().flat_map(|list| list.iter());
        let has_token_ids =
            items.map(|item| &item.fields).chain([&row.fields]).any(token_ids::are_in);
        let system = request.first_of(&["system", "system_prompt", "instructions"]);
        let line_of = |message| {
            let items = items_of(&self.ends, message);
            row.lines.get(items.start.min(items.end.saturating_sub(1))).copied()
        };
        let spans = |list: &[Item<'a>]| list.iter().map(|item| item.json).collect();
        let lines = (0..self.ends.len()).filter_map(line_of).collect();
        let conversation = Conversation {
            system: system.map(|content| message_of(Role::System, Some(content)).message),
            tools: tools_of(request).map(Json::text),
            messages: self.messages,
            answers: row.answers().iter().map(|answer| read_answer(answer, style)).collect(),
            ..Conversation::default()
        };
        let rules = Rules { has_media_marks: !media.is_empty(), ..rules };
        let writer = ListWriter {
            source: row.source,
            style,
            is_lines: !row.lines.is_empty(),
            lists: self.lists.iter().map(|list| spans(list)).collect(),
            repeats: row.repeats().to_vec(),
            media,
            opening: self.opening,
            ends: self.ends,
        };
        Reading { id: row.id(), has_token_ids, lines, ..Reading::new(conversation, rules, writer) }
    }

    /// The responses in a rollout's prompt are examples, which its policy did not write.
    fn mask_prompt_of_rollout(&mut self) {
        let Some(start) = self.row.rollout_start() else { return };
        let count = self.ends.partition_point(|&end| end <= start);
        for message in self.messages.iter_mut().take(count) {
            if message.role == Role::Assistant && message.mask().is_none() {
                message.set_mask(Some(labels::OFF));
            }
        }
    }
}

/// The last three places are those of verifiers.
fn tools_of<'a>(request: &Object<'a>) -> Option<Json<'a>> {
    let own = request.first_of(&["tools", "functions", "tool_defs", "oai_tools"]);
    own.or_else(|| request.get("completion").and(request.object("info").first_of(&["oai_tools"])))
}

/// What is no message of the dialect, such as a string, is what a response says.
fn read_answer<'a>(answer: &answers::Answer<'a>, style: Style) -> Answer<'a> {
    let read = |&json: &Json<'a>| {
        let item = Item::of(json);
        let mut all = (style.locate)(slice::from_ref(&item));
        if item.fields.is_empty() || all.iter().all(|located| located.message.parts.is_empty()) {
            let content = item.fields.first_of(&["content", "value"]).unwrap_or(json);
            all = vec![message_of(Role::Assistant, Some(content))];
        }
        all.into_iter().map(|located| located.message)
    };
    (answer.name, answer.items.iter().flat_map(read).collect())
}
