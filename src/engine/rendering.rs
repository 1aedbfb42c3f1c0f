//! The size of a transcript as the chat template renders it, and what the template leaves out.

use super::Engine;
use crate::chain::Conversion;
use crate::convert;
use crate::format::chat_row::{self, Layout, Written};
use crate::format::{Hints, ReadError, Shape};
use crate::tokens::{Chat, ChatTemplate};
use crate::transcript::{Conversation, Message, PartKind, Transcript};

pub(super) const GARBLES_STRINGS: &str = "the chat template is written for arguments that are objects, and refuses or garbles strings; use --arguments object";
pub(super) const DROPS_CALLS: &str = "the chat template renders no tool calls, so a model learns none; give one that does with --chat-template";
pub(super) const DROPS_REASONING: &str = "the chat template renders no reasoning, so a model learns none; give one that does with --chat-template";
pub(super) const FORGETS_REASONING: &str = "the chat template leaves out the reasoning of earlier responses, so a model does not learn it; use --to openai --split";

impl Engine {
    /// The size of a transcript by the template, if there is one. An OpenAI row is rendered as it
    /// is, and any other as `--to openai` would write it.
    pub(super) fn rendered_size(
        &self,
        bytes: &[u8],
        shape: Shape,
    ) -> Result<Option<usize>, ReadError> {
        let Some(template) = &self.extras.template else { return Ok(None) };
        let reading = self.read(bytes, shape)?;
        let tools = reading
            .conversation
            .tools
            .as_ref()
            .and_then(|tools| chat_row::function_tools(&tools.get()).0);
        if let Some(written) = self.as_written(reading.format, bytes, shape) {
            return self.longest(template, &written, tools.as_deref()).map(Some);
        }
        let flatten = |conversation: Conversation<'_>| {
            convert::flatten(
                &Transcript::uncounted(conversation),
                reading.rules,
                &mut Conversion::default(),
            )
        };
        let answers = reading.conversation.answers.iter().cloned();
        let answers = answers.map(|(name, messages)| {
            (name, flatten(Conversation { messages, ..Conversation::default() }))
        });
        let layout = Layout {
            answers: answers.collect(),
            has_objects: self.extras.has_objects,
            ..Layout::default()
        };
        let messages = flatten(reading.conversation);
        self.size_of_line(|| layout.write("", &messages), tools.as_deref())
    }

    /// The same for `transcript`, which was read in `format`, or for an edit of it. That spares an
    /// OpenAI row a second reading.
    pub(super) fn rendered_size_of(
        &self,
        (transcript, format): (&Transcript<'_>, &str),
        bytes: &[u8],
        shape: Shape,
    ) -> Result<Option<usize>, ReadError> {
        let Some(template) = &self.extras.template else { return Ok(None) };
        let Some(written) = self.as_written(format, bytes, shape) else {
            return self.rendered_size(bytes, shape);
        };
        let tools =
            transcript.tools.as_ref().and_then(|tools| chat_row::function_tools(&tools.get()).0);
        self.longest(template, &written, tools.as_deref()).map(Some)
    }

    fn as_written(&self, format: &str, bytes: &[u8], shape: Shape) -> Option<Written> {
        let is_chat_row = format == "openai" && shape == Shape::Row;
        is_chat_row.then(|| chat_row::written(bytes, self.hints()))?
    }

    /// The size by the template of a converted `line`, which has these `tools`.
    pub(super) fn size_of_line(
        &self,
        line: impl Fn() -> String,
        tools: Option<&str>,
    ) -> Result<Option<usize>, ReadError> {
        let Some(template) = &self.extras.template else { return Ok(None) };
        let Some(written) = chat_row::written(line().as_bytes(), Hints::default()) else {
            return Ok(Some(0));
        };
        self.longest(template, &written, tools).map(Some)
    }

    /// The `tools` are for a row that has none of its own.
    fn longest(
        &self,
        template: &ChatTemplate,
        row: &Written,
        tools: Option<&str>,
    ) -> Result<usize, ReadError> {
        let mut longest = 0;
        for messages in &row.conversations {
            let chat = Chat {
                messages,
                tools: row.tools.as_deref().or(tools),
                variables: row.variables.as_deref(),
            };
            let text = template.render(chat).map_err(|message| {
                ReadError::new(format!(
                    "the chat template refuses it: {}",
                    crate::text::one_line(&message, 300)
                ))
            })?;
            longest = longest.max(self.counter.count_rendered(&text));
        }
        Ok(longest)
    }

    /// Adds to `warnings` what the template would leave out of a row of `messages`.
    pub(super) fn warn_of_template(&self, messages: &[Message<'_>], warnings: &mut Vec<String>) {
        let habits = self.extras.habits;
        let has_calls = || messages.iter().any(|message| chat_row::calls(message).next().is_some());
        let has_reasoning = || messages.iter().any(|message| message.has(PartKind::Reasoning));
        let losses = [
            (DROPS_CALLS, habits.drops_calls && has_calls()),
            (DROPS_REASONING, habits.drops_all_reasoning && has_reasoning()),
            (FORGETS_REASONING, convert::first_to_hide_reasoning(messages, habits).is_some()),
        ];
        for (warning, applies) in losses {
            if applies && !warnings.iter().any(|earlier| earlier == warning) {
                warnings.push(warning.to_owned());
            }
        }
    }
}
