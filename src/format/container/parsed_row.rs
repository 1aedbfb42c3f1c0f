//! One transcript's JSON, taken apart as far as every dialect needs: its own fields, and its
//! list of messages.

use std::cell::OnceCell;

use super::answers::{Answer, Answers};
use super::limit::MOST_MESSAGES;
use super::location::{self, Location};
use super::records::Record;
use crate::format::dialect::shared::provider_items::is_roleless_item;
use crate::format::json::{self, Json, Object};
use crate::format::{ReadError, Span};

#[derive(Default)]
pub(crate) struct ParsedRow<'a> {
    pub source: &'a [u8],
    /// Empty for a bare list of messages.
    pub fields: Object<'a>,
    /// The line of each item, if each is a line of the file and not an element of an array.
    pub lines: Vec<usize>,
    location: Location<'a>,
    answers: Answers<'a>,
    items: OnceCell<Option<Vec<Item<'a>>>>,
}

/// One element of a list of messages.
#[derive(Clone)]
pub(crate) struct Item<'a> {
    pub json: Json<'a>,
    pub fields: Object<'a>,
}

impl<'a> Item<'a> {
    pub fn list(array: Json<'a>) -> Vec<Self> {
        let elements = array.elements_with_fields().take(MOST_MESSAGES + 1);
        let mut items = Vec::from_iter(elements.map(|(json, fields)| Self { json, fields }));
        items.shrink_to_fit();
        items
    }

    pub fn of(json: Json<'a>) -> Self {
        Self { json, fields: json.fields() }
    }
}

impl<'a> ParsedRow<'a> {
    pub fn parse(source: &'a [u8]) -> Result<Self, ReadError> {
        let mut row = Self { source, ..Self::default() };
        match source.trim_ascii_start().first() {
            Some(b'{') => {
                row.fields = json::parse(source)?;
                row.settle(Location::known(&row.fields));
            }
            Some(b'[') => {
                let elements: Vec<Json<'a>> = json::parse(source)?;
                row.items =
                    Some(elements.into_iter().take(MOST_MESSAGES + 1).map(Item::of).collect())
                        .into();
            }
            _ => drop(Json::parse(source)?),
        }
        Ok(row)
    }

    /// The same, with the messages at `path` if there is one.
    pub fn parse_at(source: &'a [u8], path: Option<&str>) -> Result<Self, ReadError> {
        let mut row = Self::parse(source)?;
        if let Some(path) = path {
            let location = Location::at(&row.fields, path).ok_or_else(|| {
                let advice = location::likely_path(&row.fields)
                    .map_or("correct --messages-path, or remove the row".to_owned(), |likely| {
                        format!("try --messages-path {likely}")
                    });
                ReadError::new(format!("the row has no messages at {path}; {advice}"))
            })?;
            row.settle(location);
        }
        Ok(row)
    }

    fn settle(&mut self, location: Location<'a>) {
        self.location = location;
        let answers = self.location.list.map(|list| Answers::of(self.request(), list));
        self.answers = answers.unwrap_or_default();
    }

    /// A file with a message a line. Other records are not messages, and stay where they are.
    pub fn of_records(source: &'a [u8], mut records: Vec<Record<'a>>) -> Result<Self, ReadError> {
        let is_row = |Record { fields, .. }: &&Record<'a>| {
            let first =
                location::list_in(fields).and_then(|list| list.elements_with_fields().next());
            !is_message(fields) && first.is_some_and(|(_, first)| is_message(&first))
        };
        if let Some(row) = records.iter().find(is_row) {
            let cause = "it is a whole transcript, in a file with a message a line; move it to a file of its own";
            return Err(ReadError { line: row.line - 1, cause: cause.to_owned() });
        }
        records.retain(|record| is_message(&record.fields));
        let lines = records.iter().map(|record| record.line).collect();
        let items = records.into_iter().map(|Record { json, fields, .. }| Item { json, fields });
        Ok(Self { source, lines, items: Some(items.collect()).into(), ..Self::default() })
    }

    /// A list of one message.
    pub fn of_item(item: Item<'a>) -> Self {
        Self { source: item.json.0.as_bytes(), items: Some(vec![item]).into(), ..Self::default() }
    }

    /// The list of messages, if the row has one. Of a row with answers, it is the prompt.
    pub fn items(&self) -> Option<&[Item<'a>]> {
        let find = || {
            let mut items = Item::list(self.location.list.filter(|list| list.is_array())?);
            items.truncate(self.answers.prompt_length.unwrap_or(usize::MAX));
            items.extend(self.answers.rollout.into_iter().flat_map(Item::list));
            Some(items)
        };
        self.items.get_or_init(find).as_deref()
    }

    /// How many of the items are the prompt, if the rest are a rollout in a list of its own.
    pub fn rollout_start(&self) -> Option<usize> {
        self.answers.rollout.and(self.location.list).map(|prompt| prompt.elements().len())
    }

    /// The items, by the list that holds them.
    pub fn lists(&self) -> Vec<&[Item<'a>]> {
        let items = self.items().unwrap_or_default();
        match self.rollout_start().and_then(|start| items.split_at_checked(start)) {
            Some((prompt, rollout)) => vec![prompt, rollout],
            None => vec![items],
        }
    }

    /// The string that holds the messages as JSON, if they are saved so.
    pub fn quoted(&self) -> Option<Json<'a>> {
        self.location.list.filter(|list| !list.is_array())
    }

    /// The object that has the messages, and beside them the system prompt and the tools.
    pub fn request(&self) -> &Object<'a> {
        self.location.holder.as_ref().unwrap_or(&self.fields)
    }

    /// Whether `value`, which is a part of the row, holds its messages or an answer.
    pub fn has_messages_in(&self, value: Json<'_>) -> bool {
        let answers = self.answers().iter().filter_map(|answer| answer.items.first());
        let is_inside = |own: &Json<'_>| Span::find(own.0.as_bytes(), value.0.as_bytes()).is_some();
        self.location.list.iter().chain(&self.answers.rollout).chain(answers).any(is_inside)
    }

    pub fn answers(&self) -> &[Answer<'a>] {
        &self.answers.answers
    }

    /// The other lists of the row that start with its messages.
    pub fn repeats(&self) -> &[Vec<Json<'a>>] {
        &self.answers.repeats
    }

    /// The list of messages, for a dialect that was chosen by name.
    pub fn required_items(&self) -> Result<&[Item<'a>], ReadError> {
        self.items().ok_or_else(|| {
            ReadError::new("the row has no list of messages; check --format, or remove the row")
        })
    }

    /// Whether any message has `key`.
    pub fn any_item_has(&self, key: &str) -> bool {
        self.items().unwrap_or_default().iter().any(|item| item.fields.get(key).is_some())
    }

    /// Whether `test` holds for an element of the list that any message has at `key`.
    pub fn any_element_of(&self, key: &str, test: impl Fn(&Object<'a>) -> bool) -> bool {
        let lists = self.items().unwrap_or_default().iter().filter_map(|item| item.fields.get(key));
        lists.flat_map(Json::elements_with_fields).any(|(_, element)| test(&element))
    }

    pub fn id(&self) -> Option<String> {
        let keys = ["id", "instance_id", "conversation_id", "session_id", "custom_id", "task_id"];
        self.fields.id(&keys).map(String::from)
    }
}

/// Whether an object is a message of some dialect.
pub(crate) fn is_message(fields: &Object<'_>) -> bool {
    fields.string("role").is_some()
        || (fields.string("from").is_some() && fields.get("value").is_some())
        || is_roleless_item(fields)
        || is_request_or_response(fields)
}

/// Whether it is a message of pydantic-ai's, which have no role.
pub(crate) fn is_request_or_response(fields: &Object<'_>) -> bool {
    matches!(fields.raw("kind"), Some("request" | "response")) && fields.get("parts").is_some()
}
