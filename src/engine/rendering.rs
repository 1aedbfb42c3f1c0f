//! The size of a transcript as the chat template renders it.

use super::Engine;
use crate::chain::Conversion;
use crate::config::Arguments;
use crate::convert;
use crate::format::chat_row::{self, Layout};
use crate::format::{Hints, ReadError, Shape};
use crate::tokens::ChatTemplate;
use crate::transcript::{Conversation, Text, Transcript};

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
        let tools = tools_of(reading.conversation.tools.as_ref());
        let conversations = self.as_written(reading.format, bytes, shape).unwrap_or_else(|| {
            let flatten = |it: Conversation<'_>| {
                convert::flatten(
                    &Transcript::uncounted(it),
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
                has_objects: !self.has_string_arguments(),
                ..Layout::default()
            };
            chat_row::conversations(
                layout.write("", &flatten(reading.conversation)).as_bytes(),
                Hints::default(),
            )
        });
        self.longest(template, &conversations, tools.as_deref()).map(Some)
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
        self.longest(template, &written, tools_of(transcript.tools.as_ref()).as_deref()).map(Some)
    }

    fn as_written(&self, format: &str, bytes: &[u8], shape: Shape) -> Option<Vec<String>> {
        let is_chat_row = format == "openai" && shape == Shape::Row;
        is_chat_row
            .then(|| chat_row::conversations(bytes, self.hints()))
            .filter(|it| !it.is_empty())
    }

    /// The size by the template of a converted `line`, which has these `tools`.
    pub(super) fn size_of_line(
        &self,
        line: impl Fn() -> String,
        tools: Option<&str>,
    ) -> Result<Option<usize>, ReadError> {
        let size = |template| {
            self.longest(
                template,
                &chat_row::conversations(line().as_bytes(), Hints::default()),
                tools,
            )
        };
        self.extras.template.as_ref().map(size).transpose()
    }

    pub(super) fn has_string_arguments(&self) -> bool {
        self.config().arguments.unwrap_or_default() == Arguments::String
    }

    fn longest(
        &self,
        template: &ChatTemplate,
        conversations: &[String],
        tools: Option<&str>,
    ) -> Result<usize, ReadError> {
        let tools = tools.filter(|tools| *tools != "[]");
        conversations.iter().try_fold(0, |longest, messages| {
            let text = template.render(messages, tools).map_err(|message| {
                let message = crate::text::one_line(&message, 300);
                ReadError::new(format!("the chat template refuses it: {message}"))
            })?;
            Ok(self.counter.count_rendered(&text).max(longest))
        })
    }
}

fn tools_of(schemas: Option<&Text<'_>>) -> Option<String> {
    chat_row::function_tools(&schemas?.get()).0
}
