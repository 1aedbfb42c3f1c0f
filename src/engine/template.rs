//! The size of a transcript as the chat template renders it, and what the template leaves out.

use super::open::{ChatRow, Form, Opened, Stored};
use super::setup::Engine;
use crate::chain::Conversion;
use crate::convert;
use crate::format::chat_row::{self, Layout, Written};
use crate::format::{Hints, ReadError, Shape};
use crate::text::one_line;
use crate::tokens::{Chat, ChatTemplate, Habits};
use crate::transcript::{Conversation, Draft, Message, PartKind, Rules, Text, Transcript};

pub(super) const GARBLES_STRINGS: &str = "the chat template is written for arguments that are objects, and refuses or garbles strings; use --arguments object";
const DROPS_CALLS: &str = "the chat template renders no tool calls, so a model learns none; give one that does with --chat-template";
const DROPS_REASONING: &str = "the chat template renders no reasoning, so a model learns none; give one that does with --chat-template";
const FORGETS_REASONING: &str = "the chat template leaves out the reasoning of earlier responses, so a model does not learn it; use --to openai --split";
/// These are about the settings more than about any one transcript.
pub(crate) const WARNINGS: [&str; 4] =
    [GARBLES_STRINGS, DROPS_CALLS, DROPS_REASONING, FORGETS_REASONING];

/// An OpenAI row is rendered as it is, and any other transcript as `--to openai` would write it.
pub(super) struct Renderer<'e> {
    engine: &'e Engine,
    template: &'e ChatTemplate,
}

impl<'e> Renderer<'e> {
    pub fn of(engine: &'e Engine) -> Option<Self> {
        Some(Self { engine, template: engine.template.as_ref()? })
    }

    /// The size of what `draft` makes of `opened`.
    pub fn size(&self, opened: &Opened<'_>, draft: &Draft) -> Result<usize, ReadError> {
        let transcript = &opened.transcript;
        match &opened.form {
            Form::Stored(stored) if draft.is_unchanged() => {
                self.size_of_bytes(opened, stored, stored.source.bytes())
            }
            Form::Stored(stored) if stored.write_back.refusal().is_none() => {
                let mut edited = Vec::new();
                let written = stored.write_back.write(transcript, draft, &mut edited);
                written.map_err(|error| ReadError::new(error.to_string()))?;
                self.size_of_bytes(opened, stored, &edited)
            }
            Form::ChatRow(row) => self.size_of_row(row, &draft.to_messages(transcript)),
            Form::Stored(_) | Form::Messages => {
                let conversation = Conversation {
                    system: transcript.system.clone(),
                    tools: transcript.tools.clone(),
                    messages: draft.to_messages(transcript),
                    ..Conversation::default()
                };
                self.size_as_converted(conversation, opened.rules)
            }
        }
    }

    pub fn size_of_row(&self, row: &ChatRow, messages: &[Message<'_>]) -> Result<usize, ReadError> {
        self.size_of_line(&row.layout.write("", messages), row.tools.as_deref())
    }

    /// `bytes` are those of `opened`, or an edit of them.
    fn size_of_bytes(
        &self,
        opened: &Opened<'_>,
        stored: &Stored<'_>,
        bytes: &[u8],
    ) -> Result<usize, ReadError> {
        let shape = stored.source.shape;
        if opened.origin.format == Some("openai")
            && shape == Shape::Row
            && let Some(written) = chat_row::written(bytes, self.engine.hints())
        {
            return self.longest(&written, schemas(opened.transcript.tools.as_ref()).as_deref());
        }
        let reading = self.engine.read(bytes, shape)?;
        self.size_as_converted(reading.conversation, reading.rules)
    }

    fn size_as_converted(
        &self,
        conversation: Conversation<'_>,
        rules: Rules,
    ) -> Result<usize, ReadError> {
        let notes = &mut Conversion::default();
        let tools = schemas(conversation.tools.as_ref());
        let layout = Layout {
            answers: convert::flatten_answers(&conversation, rules, notes),
            has_objects: self.engine.writes_objects(),
            ..Layout::default()
        };
        let messages = convert::flatten(&Transcript::uncounted(conversation), rules, notes);
        self.size_of_line(&layout.write("", &messages), tools.as_deref())
    }

    fn size_of_line(&self, line: &str, tools: Option<&str>) -> Result<usize, ReadError> {
        match chat_row::written(line.as_bytes(), Hints::default()) {
            Some(written) => self.longest(&written, tools),
            None => Ok(0),
        }
    }

    /// A row that compares answers has a conversation for each. The `tools` are for a row that has
    /// none of its own.
    fn longest(&self, row: &Written, tools: Option<&str>) -> Result<usize, ReadError> {
        let tools = row.tools.as_deref().or(tools);
        let mut longest = 0;
        for messages in &row.conversations {
            let chat = Chat { messages, tools, variables: row.variables.as_deref() };
            let text = self.template.render(chat).map_err(|message| {
                ReadError::new(format!("the chat template refuses it: {}", one_line(&message, 300)))
            })?;
            longest = longest.max(self.engine.counter.count_rendered(&text));
        }
        Ok(longest)
    }
}

/// `tools` in OpenAI's form.
pub(super) fn schemas(tools: Option<&Text<'_>>) -> Option<String> {
    chat_row::function_tools(&tools?.get()).0
}

pub(super) fn has_calls(messages: &[Message<'_>]) -> bool {
    messages.iter().any(|message| chat_row::calls(message).next().is_some())
}

/// Adds to `warnings` what a template with these `habits` would leave out of a row of `messages`.
pub(super) fn warn_of_losses(habits: Habits, messages: &[Message<'_>], warnings: &mut Vec<String>) {
    let has_reasoning = || messages.iter().any(|message| message.has(PartKind::Reasoning));
    let losses = [
        (DROPS_CALLS, habits.drops_calls && has_calls(messages)),
        (DROPS_REASONING, habits.drops_all_reasoning && has_reasoning()),
        (FORGETS_REASONING, convert::first_to_hide_reasoning(messages, habits).is_some()),
    ];
    for (warning, applies) in losses {
        if applies && !warnings.iter().any(|earlier| earlier == warning) {
            warnings.push(warning.to_owned());
        }
    }
}
