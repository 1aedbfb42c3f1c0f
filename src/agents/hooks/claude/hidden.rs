//! What the model is sent and the rows do not show: images, skills, what was typed during a call,
//! and the record that we handed back after a summary.

use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::Value;

use super::row::{Row, texts_in};
use crate::agents::hooks::shared::RECORD_OPENING;
use crate::transcript::{Message, Role, block};

const REMINDER: [&str; 2] = ["<system-reminder>\n", "\n</system-reminder>"];
/// Ends the first line of a message that came during a call, from a person or another agent.
const MID_TURN: &str = "while you were working:";
const SKILL_OPENING: &str = "Base directory for this skill";
/// The last paragraph of such a message.
const EXPLANATIONS: [&str; 2] = ["\n\nThis is how Claude Code surfaces", "\n\nIMPORTANT: After"];

#[derive(Deserialize)]
pub(super) struct ApiMessage {
    role: String,
    content: Vec<Value>,
}

#[derive(Default)]
pub(super) struct Hidden<'e> {
    /// By a call's id: the number of its response, and the images and documents in its result.
    pub responses: FxHashMap<&'e str, usize>,
    pub outputs: FxHashMap<&'e str, Vec<&'e Value>>,
    /// By a row's index: the images and documents of a prompt, and the messages that ride on it.
    pub media: FxHashMap<usize, Vec<&'e Value>>,
    pub riders: FxHashMap<usize, Vec<String>>,
    /// The blocks of our record. It rides on one of the rows before `record_until`.
    pub record: Vec<String>,
    pub record_until: usize,
}

impl<'e> Hidden<'e> {
    pub fn of(api: &'e [ApiMessage], rows: &'e [Row]) -> Self {
        let mut hidden = Self::default();
        let mut calls = FxHashMap::default();
        let mut results = FxHashMap::default();
        for (index, row) in rows.iter().enumerate() {
            calls.extend(row.tool_uses.iter().map(|call| (&*call.tool_use_id, index)));
            let own = row.tool_results.iter();
            results.extend(own.map(|result| (&*result.tool_use_id, (index, &*result.text))));
        }
        let mut next_prompt = 0;
        for (number, message) in api.iter().enumerate() {
            if message.role == "assistant" {
                for id in message.content.iter().filter_map(|block| block["id"].as_str()) {
                    hidden.responses.insert(id, number);
                    let Some(&row) = calls.get(id) else { continue };
                    hidden.record_until = hidden.record_until.min(row);
                    next_prompt = row;
                }
                continue;
            }
            let mut added = Vec::new();
            let mut last_result = None;
            for block in &message.content {
                let id = block["tool_use_id"].as_str().unwrap_or_default();
                let Some(&(row, own)) = results.get(id) else { continue };
                last_result = last_result.max(Some(row));
                hidden.outputs.insert(id, media_in(block["content"].as_array()));
                // An output may quote a reminder, and that is no message.
                let sent = texts_in(&block["content"]).into_iter().map(|text| after(text, own));
                added.extend(sent.flat_map(reminders).filter(|text| !own.contains(text)));
            }
            let texts = Vec::from_iter(message.content.iter().filter_map(|of| of["text"].as_str()));
            let whole = texts.iter().filter(|text| text.starts_with(REMINDER[0]));
            added.extend(whole.flat_map(|text| reminders(text)));
            for reminder in added {
                if is_our_record(reminder) {
                    hidden.record = blocks_in(reminder);
                    hidden.record_until = usize::MAX;
                } else if let Some((row, text)) = last_result.zip(message_in(reminder)) {
                    hidden.riders.entry(row).or_default().push(text);
                }
            }

            let media = media_in(Some(&message.content));
            let is_row = |text: &str, row: &Row| row.is_user() && row.text.trim() == text.trim();
            let skills = texts.iter().filter(|text| text.starts_with(SKILL_OPENING));
            // One that an earlier compaction made a row is not hidden.
            let skills =
                Vec::from_iter(skills.filter(|text| !rows.iter().any(|row| is_row(text, row))));
            if media.is_empty() && skills.is_empty() {
                continue;
            }
            let is_sent = |row: &Row| match row.text.trim() {
                "" => row.is_user() && row.tool_results.is_empty(),
                _ => texts.iter().any(|text| is_row(text, row)),
            };
            let prompt = (next_prompt..rows.len()).find(|&row| is_sent(&rows[row]));
            if let Some(row) = prompt {
                hidden.media.insert(row, media);
                next_prompt = row + 1;
            }
            if let Some(row) = prompt.or(last_result) {
                let skills = skills.iter().map(|text| text.trim_end().to_owned());
                hidden.riders.entry(row).or_default().extend(skills);
            }
        }
        hidden
    }
}

fn media_in(blocks: Option<&Vec<Value>>) -> Vec<&Value> {
    let is_media = |block: &&Value| block["type"] == "image" || block["type"] == "document";
    blocks.into_iter().flatten().filter(is_media).collect()
}

/// What Claude Code has added to the `own` text of a result, to make the one that is `sent`.
fn after<'t>(sent: &'t str, own: &str) -> &'t str {
    sent.trim_start().strip_prefix(own.trim()).unwrap_or(sent)
}

/// The text inside each reminder. One that was typed may have the tags in it too.
fn reminders(text: &str) -> Vec<&str> {
    let [opening, closing] = REMINDER;
    let mut found = Vec::new();
    let mut rest = text;
    while let Some((_, inside)) = rest.split_once(opening) {
        let is_end = |&end: &usize| {
            let next = inside[end + closing.len()..].trim_start();
            next.is_empty() || next.starts_with(opening)
        };
        let end = inside.match_indices(closing).map(|(end, _)| end).find(is_end);
        let (reminder, later) = inside.split_at(end.unwrap_or(inside.len()));
        found.push(reminder);
        rest = later;
    }
    found
}

/// The text of a row for a `reminder` that is a message. Only a person's is a prompt.
fn message_in(reminder: &str) -> Option<String> {
    let (first_line, rest) = reminder.split_once('\n')?;
    if first_line.starts_with("The user ") && first_line.ends_with(MID_TURN) {
        let end = EXPLANATIONS.iter().filter_map(|explanation| rest.rfind(explanation)).max();
        return Some(rest[..end.unwrap_or(rest.len())].to_owned());
    }
    let is_message = first_line.ends_with(MID_TURN) || reminder.contains("<task-notification>");
    is_message.then(|| [REMINDER[0], reminder, REMINDER[1]].concat())
}

fn is_our_record(reminder: &str) -> bool {
    reminder.starts_with("SessionStart") && reminder.contains(RECORD_OPENING)
}

fn blocks_in(text: &str) -> Vec<String> {
    let blocks = block::find_all(&mut [Message::new(Role::User).with_text(text)]);
    blocks.into_iter().map(|block| block.text).collect()
}
