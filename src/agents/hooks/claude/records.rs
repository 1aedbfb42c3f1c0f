//! From rows to the records of a session, and from their compacted copy to rows again.

use std::io::Write;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_json::value::RawValue;

use super::hidden::Hidden;
use super::row::Row;
use crate::agents::hooks::shared::Failure;
use crate::agents::hooks::shrink::{drop_repeats, is_note};

const SUMMARY_OPENING: &str = "This session is being continued from a previous conversation";

/// Each has its index for an id.
pub(super) struct Records(Vec<Record>);

#[derive(Default)]
struct Record {
    /// The JSON of each element of its content.
    elements: Vec<String>,
    /// The row that may be given back in its place.
    row: Option<usize>,
    /// The row that it is attached to, and that brings it along.
    carrier: Option<usize>,
    /// For a part of a response, or a result: the first row of that response.
    response: Option<usize>,
    is_assistant: bool,
    is_summary: bool,
    has_block: bool,
}

#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum Item {
    Kept(usize),
    New(Row),
}

#[derive(Deserialize)]
struct Written<'w> {
    uuid: &'w str,
    #[serde(borrow)]
    message: WrittenMessage<'w>,
}

#[derive(Deserialize)]
struct WrittenMessage<'w> {
    #[serde(borrow)]
    content: &'w RawValue,
}

impl Record {
    fn of_text(text: &str) -> Self {
        Self { elements: Row::user(text.to_owned()).elements(|_| &[]), ..Self::default() }
    }
}

impl Records {
    pub fn of(rows: &[Row], hidden: &Hidden<'_>) -> Self {
        let mut records = Vec::new();
        let mut response_of_call = FxHashMap::default();
        let mut response = 0;
        let mut last_sent_in = None;
        for (index, row) in rows.iter().enumerate() {
            let mut record = Record {
                elements: row.elements(|id| hidden.outputs.get(id).map_or(&[], Vec::as_slice)),
                row: Some(index).filter(|_| index >= hidden.record_until),
                is_assistant: !row.is_user(),
                is_summary: row.is_user() && row.text.starts_with(SUMMARY_OPENING),
                has_block: row.is_user() && row.text.contains("[tcompact:"),
                ..Record::default()
            };
            let media = hidden.media.get(&index).into_iter().flatten();
            record.elements.extend(media.map(ToString::to_string));
            if record.is_assistant {
                // The first of parallel calls may have its result before the next is made.
                let sent_in =
                    row.tool_uses.first().and_then(|call| hidden.responses.get(&*call.tool_use_id));
                let is_parallel = sent_in.is_some() && sent_in == last_sent_in;
                if !is_parallel && index > 0 && rows[index - 1].is_user() {
                    response = index;
                }
                last_sent_in = sent_in.or(last_sent_in);
                record.response = Some(response);
                response_of_call
                    .extend(row.tool_uses.iter().map(|call| (&call.tool_use_id, response)));
            } else if let Some(result) = row.tool_results.first() {
                record.response = response_of_call.get(&result.tool_use_id).copied();
            }
            // An empty row is thinking. Its signature covers all that came before, so it must go.
            let is_old_note = row.is_user() && is_note(&row.text);
            if !record.elements.is_empty() && !is_old_note {
                records.push(record);
            }
            if index == 0 {
                records.extend(hidden.record.iter().map(|block| Record::of_text(block)));
            }
            for text in hidden.riders.get(&index).into_iter().flatten() {
                records.push(Record { carrier: Some(index), ..Record::of_text(text) });
            }
        }
        Self(records)
    }

    /// As a session's file, whose last response came from `model` with a context of `tokens`.
    pub fn to_file(&self, model: Option<&str>, tokens: Option<usize>) -> std::io::Result<Vec<u8>> {
        let last_response = self.0.iter().rposition(|record| record.is_assistant);
        let model = json!(model);
        let mut file = Vec::new();
        for (index, record) in self.0.iter().enumerate() {
            let role = if record.is_assistant { "assistant" } else { "user" };
            let parent = json!(index.checked_sub(1).map(|parent| parent.to_string()));
            let tokens = tokens.filter(|_| Some(index) == last_response).unwrap_or(0);
            writeln!(
                file,
                r#"{{"type":"{role}","uuid":"{index}","parentUuid":{parent},"isCompactSummary":{},"message":{{"id":"{}","role":"{role}","model":{model},"usage":{{"input_tokens":{tokens}}},"content":[{}]}}}}"#,
                record.is_summary,
                record.response.unwrap_or(index),
                record.elements.join(",")
            )?;
        }
        Ok(file)
    }

    /// The messages of the `compacted` file, with the `note` after the first.
    pub fn answer(&self, compacted: &[u8], note: String) -> Result<Vec<Item>, Failure> {
        let inserted = Record::default();
        let mut written = Vec::new();
        for line in serde_json::Deserializer::from_slice(compacted).into_iter::<Written<'_>>() {
            let Written { uuid, message } = line?;
            let record = uuid.parse().ok().and_then(|index: usize| self.0.get(index));
            written.push((record.unwrap_or(&inserted), elements_of(message.content)?));
        }
        // A new row would be a response of its own, so one that changes is rebuilt whole. The
        // results of its calls then have a new parent, and are rebuilt too.
        let changed = written.iter().filter(|(record, elements)| {
            record.is_assistant && (record.row.is_none() || *elements != record.elements)
        });
        let rebuilt = FxHashSet::from_iter(changed.filter_map(|(record, _)| record.response));

        let mut items = Vec::new();
        let mut kept = FxHashSet::default();
        let mut places = FxHashMap::default();
        for (record, elements) in &written {
            let is_rebuilt = record.response.is_some_and(|response| rebuilt.contains(&response));
            let own = record.row.filter(|_| !is_rebuilt && !record.has_block);
            let rides = record.carrier.is_some_and(|carrier| kept.contains(&carrier));
            // A block that joins a prompt becomes a row beside it, so the prompt keeps its images.
            let mut runs = elements.windows(record.elements.len().max(1));
            let start = runs.position(|run| run == record.elements);
            if let Some(start) = start.filter(|_| own.is_some() || rides) {
                items.extend(user_row(&elements[..start])?);
                items.extend(own.map(Item::Kept));
                items.extend(user_row(&elements[start + record.elements.len()..])?);
                kept.extend(own);
            } else if record.is_assistant {
                let place = *places.entry(record.response).or_insert(items.len());
                if place == items.len() {
                    items.push(Item::New(Row { role: "assistant".to_owned(), ..Row::default() }));
                }
                if let Item::New(row) = &mut items[place] {
                    elements.iter().try_for_each(|element| row.add(element))?;
                }
            } else {
                for run in elements.chunk_by(|first, next| !is_ours(first) && !is_ours(next)) {
                    items.extend(user_row(run)?);
                }
            }
        }

        let new_texts = items.iter_mut().filter_map(|item| match item {
            Item::New(row) if row.is_user() => Some(&mut row.text),
            _ => None,
        });
        drop_repeats(new_texts.collect());
        let opens_with_user = written.first().is_some_and(|(record, _)| !record.is_assistant);
        items.insert(usize::from(opens_with_user).min(items.len()), Item::New(Row::user(note)));
        Ok(items)
    }
}

/// Whether an `element` is a text that starts with a block.
fn is_ours(element: &str) -> bool {
    element.contains(r#""text":"[tcompact:"#)
}

fn elements_of(content: &RawValue) -> serde_json::Result<Vec<String>> {
    if content.get().starts_with('"') {
        return Ok(vec![format!(r#"{{"text":{content}}}"#)]);
    }
    let elements: Vec<&RawValue> = serde_json::from_str(content.get())?;
    Ok(elements.into_iter().map(ToString::to_string).collect())
}

fn user_row(elements: &[String]) -> serde_json::Result<Option<Item>> {
    let mut row = Row::user(String::new());
    elements.iter().try_for_each(|element| row.add(element))?;
    Ok((!elements.is_empty()).then_some(Item::New(row)))
}
