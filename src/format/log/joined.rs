//! Reading the row that a run of a log has become.

use std::io::{self, Write};

use super::message;
use super::run::LOG_KEY;
use crate::format::json::{Json, Object};
use crate::format::session::Extent;
use crate::format::{Item, ParsedRow, ReadError, Reading, WriteBack, activity, billing};
use crate::transcript::{Conversation, Draft, Message, Recorded, Role, Rules, Transcript};

/// The name of the log's format, if a row with these `fields` was made from one.
pub(crate) fn format_of<'a>(fields: &Object<'a>) -> Option<&'a str> {
    fields.object(LOG_KEY).raw("format")
}

/// Why `what` cannot be compacted in its own format.
pub(crate) fn refusal(what: &str) -> String {
    format!("it is {what}, which is read and not written; add --to openai")
}

/// `title` is that of the log's dialect.
pub(crate) fn read<'a>(
    row: &ParsedRow<'a>,
    title: &'static str,
    extent: Extent,
) -> Result<Reading<'a>, ReadError> {
    let about = row.fields.object(LOG_KEY);
    let hidden = if extent == Extent::Live { "history" } else { "live" };
    let mut assembly = Assembly::default();
    for (index, Item { fields: entry, .. }) in row.required_items()?.iter().enumerate() {
        if entry.raw("only") != Some(hidden) {
            assembly.add(entry).ok_or_else(|| {
                ReadError::new(format!(
                    "message {index} is in a form that is not known; leave its run out"
                ))
            })?;
        }
    }
    let Assembly { messages, has_items, .. } = assembly;
    let responses =
        messages.iter().filter(|message| message.role == Role::Assistant || message.is_answer());
    let last_activity = responses.filter_map(Message::time).max();
    let conversation = Conversation {
        tools: row.fields.first_of(&["tools"]).map(Json::text),
        messages,
        recorded: Recorded {
            model: about.string("model").map(String::from),
            ..Recorded::default()
        },
        ..Conversation::default()
    };
    let rules = Rules {
        results_may_lag: has_items,
        continues_stored_history: about.is_true("is_partial"),
        ..Rules::default()
    };
    let warnings =
        about.list("warnings").into_iter().filter_map(Json::string).map(String::from).collect();
    Ok(Reading {
        id: row.id(),
        warnings,
        last_activity,
        ..Reading::new(conversation, rules, ReadOnly(title))
    })
}

#[derive(Default)]
struct Assembly<'a> {
    messages: Vec<Message<'a>>,
    /// The id and the index of the latest response, if it has an id.
    open_response: Option<(&'a str, usize)>,
    /// The last message was an item of Responses, of which several make one response.
    follows_item: bool,
    has_items: bool,
}

impl<'a> Assembly<'a> {
    /// None if the message of `entry` is in no known form.
    fn add(&mut self, entry: &Object<'a>) -> Option<()> {
        let json = entry.get("message")?;
        let is_item = json.fields().get("role").is_none()
            && !matches!(
                json.fields().kind(),
                "" | "ai" | "human" | "tool" | "system" | "constructor"
            );
        let response = entry.get("response").map(|Json(id)| id);
        for mut message in message::read(json)? {
            message.is_meta |= entry.is_true("is_meta");
            let index = match self.response_continued(response, is_item) {
                Some(index) if message.role == Role::Assistant => {
                    self.messages[index].parts.append(&mut message.parts);
                    index
                }
                _ => {
                    self.messages.push(message);
                    self.messages.len() - 1
                }
            };
            let message = &mut self.messages[index];
            if message.role == Role::Assistant {
                self.open_response = response.map(|id| (id, index));
            }
            if entry.get("timestamp").is_some() {
                message.day = activity::day_in(entry);
                message.set_time(activity::time_in(entry));
            }
            message.set_bill(billing::bill_in(&entry.object("usage"), entry.raw("model")));
        }
        self.follows_item = is_item;
        self.has_items |= is_item;
        Some(())
    }

    /// The response that the next piece belongs to, given that piece's id.
    fn response_continued(&self, id: Option<&str>, is_item: bool) -> Option<usize> {
        match self.open_response {
            Some((open, index)) if id.is_some() => (id == Some(open)).then_some(index),
            _ if is_item || self.follows_item => {
                let last = self.messages.len().checked_sub(1)?;
                (self.messages[last].role == Role::Assistant).then_some(last)
            }
            _ => None,
        }
    }
}

/// The writer of a log with this title, which refuses.
pub(crate) struct ReadOnly(pub &'static str);

impl WriteBack for ReadOnly {
    fn write(&self, _: &Transcript<'_>, _: &Draft, _: &mut dyn Write) -> io::Result<()> {
        Err(io::Error::other(refusal(self.0)))
    }

    fn refusal(&self) -> Option<String> {
        Some(refusal(self.0))
    }
}
