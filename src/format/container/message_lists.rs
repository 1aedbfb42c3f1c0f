//! The messages of a row as plain JSON, so that a row that has grown can be given the start of
//! its compacted copy.

use super::location;
use super::parsed_row::ParsedRow;
use crate::format::json::{Json, Splices};

/// A row has one list, or with a request and a response two. Bytes that are no row have none.
pub(crate) struct MessageLists<'a> {
    source: &'a [u8],
    /// An `input` that is one string. It comes first, and counts as a message.
    prompt: Option<Json<'a>>,
    lists: Vec<Vec<Json<'a>>>,
}

impl<'a> MessageLists<'a> {
    pub fn of(source: &'a [u8]) -> Self {
        let mut found = Self { source, prompt: None, lists: Vec::new() };
        let Ok(row) = ParsedRow::parse(source) else { return found };
        // Numbered steps and repeated prompts cannot be given another start by themselves.
        if row.any_item_has("step_id") || !row.repeats().is_empty() {
            return found;
        } else if row.items().is_some() {
            for items in row.lists() {
                found.lists.push(items.iter().map(|item| item.json).collect());
            }
        } else {
            let lists = location::input_and_output(&row.fields);
            found.prompt = lists[0].filter(|input| input.is_string());
            found.lists.extend(lists.into_iter().flatten().map(Json::elements));
        }
        found.lists.retain(|list| !list.is_empty());
        found
    }

    pub fn count(&self) -> usize {
        self.messages().count()
    }

    /// A hash of the first `count` messages, whichever list holds them.
    pub fn hash(&self, count: usize) -> String {
        let mut hasher = blake3::Hasher::new();
        for message in self.messages().take(count) {
            hasher.update(message.0.as_bytes()).update(b",");
        }
        hasher.finalize().to_hex()[..32].to_owned()
    }

    /// This row with the messages of `other` in place of its first `count`, if they can go there.
    pub fn with_start(&self, count: usize, other: &MessageLists<'_>) -> Option<Vec<u8>> {
        if self.messages().take(count).map(|own| own.0).eq(other.messages().map(|new| new.0)) {
            return Some(self.source.to_vec());
        }
        let mut splices = Splices::new(self.source);
        let mut left = count;
        match (self.prompt, other.prompt) {
            (None, None) => {}
            (Some(own), Some(new)) => {
                splices.replace(own.0, new.0.to_owned());
                left = left.checked_sub(1)?;
            }
            _ => return None,
        }
        let new: Vec<&str> = other.lists.iter().flatten().map(|message| message.0).collect();
        let mut new = new.as_slice();
        for list in &self.lists {
            let replaced = &list[..left.min(list.len())];
            left -= replaced.len();
            // The first list takes the difference, so that a response's output keeps its own.
            let (here, later) = new.split_at(new.len().saturating_sub(left));
            new = later;
            if here.is_empty() != replaced.is_empty() {
                return None;
            }
            splices.replace_elements(list, replaced.len(), here);
        }
        let mut row = Vec::new();
        splices.write(&mut row).ok().map(|()| row)
    }

    fn messages(&self) -> impl Iterator<Item = &Json<'a>> {
        self.prompt.iter().chain(self.lists.iter().flatten())
    }
}
