//! A [`Message`] is a role and a list of [`Part`]s, each with its token count.

use std::borrow::Cow;
use std::ops::Range;

use super::Text;
use crate::text::arguments::{self, Argument};
use crate::text::calls;
use crate::tokens::TokenCounter;

/// What one image counts as: about the most that providers charge at their usual resolution.
const IMAGE_TOKENS: usize = 1_600;

/// Who a message is from.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub enum Role {
    /// System or developer instructions.
    System,
    /// A person, or a harness that writes in the user role.
    User,
    /// The model.
    Assistant,
    /// A tool's result.
    Tool,
    /// A role that no provider knows, such as `exit`.
    Other,
}

/// What a part of a message is.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub enum PartKind {
    /// Prose. In a user message it may hold blocks.
    Text,
    /// A tool call. Its text is the arguments, or the whole message if the call is written as text.
    Call,
    /// A tool's output.
    Result,
    /// The answer that closes a run.
    Submission,
    /// The model's reasoning.
    Reasoning,
    /// An image, which has no text.
    Image,
    /// Content of an unknown type. Its text is its JSON.
    Other,
}

/// The address of a part in a transcript.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub struct PartId {
    /// The index of the message.
    pub message: usize,
    /// The index of the part in that message.
    pub part: usize,
}

/// How a call's text is written.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub(crate) enum CallSyntax {
    /// JSON arguments.
    #[default]
    Arguments,
    /// Input of any form, such as a patch.
    Free,
    /// JSON that holds both the name and the arguments.
    Envelope,
    /// Prose with the call inside it.
    Prose,
}

/// What a provider does to check reasoning that is sent back.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub(crate) enum Seal {
    #[default]
    None,
    /// Its signature covers all that came before, so an earlier edit invalidates it.
    Signed,
    /// It must stay as it is, with the item that follows it.
    Encrypted,
}

/// How text can be added to a message.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub(crate) enum Host {
    #[default]
    Closed,
    /// Its content is one string, which is its first part.
    String,
    /// Its content is a list, which can take another part.
    List,
}

/// A piece of a message.
#[derive(Clone, Debug)]
pub struct Part<'a> {
    pub(crate) kind: PartKind,
    pub(crate) text: Text<'a>,
    pub(crate) name: Text<'a>,
    /// A call's id, or the ids of the calls that a result answers.
    pub(crate) ids: Vec<Cow<'a, str>>,
    pub(crate) syntax: CallSyntax,
    pub(crate) seal: Seal,
    /// The images and unknown content inside a result.
    pub(crate) attachments: Vec<Part<'a>>,
    /// The call that a result answers.
    pub(crate) call: Option<PartId>,
    /// The format marks this result as a failure.
    pub(crate) is_error: bool,
    /// Where in the text earlier compactions wrote.
    pub(crate) ours: Vec<Range<usize>>,
    tokens: usize,
}

impl<'a> Part<'a> {
    pub(crate) fn new(kind: PartKind, text: Text<'a>) -> Self {
        Self {
            kind,
            text,
            name: Text::default(),
            ids: Vec::new(),
            syntax: CallSyntax::default(),
            seal: Seal::default(),
            attachments: Vec::new(),
            call: None,
            is_error: false,
            ours: Vec::new(),
            tokens: 0,
        }
    }

    pub(crate) fn call(id: Option<Cow<'a, str>>, name: Text<'a>, arguments: Text<'a>) -> Self {
        Self { ids: id.into_iter().collect(), name, ..Self::new(PartKind::Call, arguments) }
    }

    pub(crate) fn reasoning(text: Text<'a>, seal: Seal) -> Self {
        Self { seal, ..Self::new(PartKind::Reasoning, text) }
    }

    /// What this part is.
    pub fn kind(&self) -> PartKind {
        self.kind
    }

    /// The part's text, decoded on each call.
    pub fn text(&self) -> Cow<'_, str> {
        self.text.get()
    }

    /// The id of a call, or of the call that a result answers.
    pub fn call_id(&self) -> Option<&str> {
        self.ids.first().map(AsRef::as_ref)
    }

    /// The tools that a call uses: one, unless the call is written as text.
    pub fn tool_names(&self) -> Vec<String> {
        match (self.kind, self.syntax) {
            (PartKind::Call, CallSyntax::Arguments | CallSyntax::Free) => {
                vec![self.name.get().into_owned()]
            }
            (PartKind::Call, _) => {
                calls::tool_names(&self.text()).into_iter().map(str::to_owned).collect()
            }
            _ => Vec::new(),
        }
    }

    /// A call's arguments as names and decoded values, however the call is written.
    pub(crate) fn arguments(&self) -> Vec<Argument> {
        match (self.kind, self.syntax) {
            (PartKind::Call, CallSyntax::Prose) => arguments::of_prose(&self.text()),
            (PartKind::Call, CallSyntax::Envelope) => arguments::of_envelope(&self.text()),
            (PartKind::Call, _) => arguments::of(&self.text()),
            _ => Vec::new(),
        }
    }

    /// What the model said in this part, apart from any call.
    pub(crate) fn prose(&self) -> Cow<'_, str> {
        match (self.kind, self.syntax) {
            (PartKind::Text, _) => self.own_text(),
            (PartKind::Call, CallSyntax::Prose) => {
                calls::split_at_call(&self.text()).0.to_owned().into()
            }
            _ => Cow::Borrowed(""),
        }
    }

    /// About the size of [`Self::prose`].
    pub(crate) fn prose_tokens(&self) -> usize {
        match (self.kind, self.syntax) {
            (PartKind::Text, _) => self.tokens,
            (PartKind::Call, CallSyntax::Prose) => self.prose().len() / 4,
            _ => 0,
        }
    }

    /// The part's size, with any images inside it.
    pub fn tokens(&self) -> usize {
        self.tokens
    }

    pub(crate) fn attachment_tokens(&self) -> usize {
        self.attachments.iter().map(Self::tokens).sum()
    }

    /// The text without the blocks and markers of earlier compactions.
    pub(crate) fn own_text(&self) -> Cow<'_, str> {
        let text = self.text();
        if self.ours.is_empty() {
            return text;
        }
        let starts = std::iter::once(0).chain(self.ours.iter().map(|range| range.end));
        let ends = self.ours.iter().map(|range| range.start).chain([text.len()]);
        let pieces = starts.zip(ends).filter_map(|(start, end)| text.get(start..end));
        let pieces = pieces.map(|piece| piece.strip_prefix("\n\n").unwrap_or(piece));
        let pieces = pieces.map(|piece| piece.strip_suffix("\n\n").unwrap_or(piece));
        Cow::Owned(pieces.filter(|piece| !piece.is_empty()).collect::<Vec<_>>().join("\n\n"))
    }

    /// Whether a person could have typed some of this text.
    pub(crate) fn is_typed(&self) -> bool {
        super::prompt::is_typed(&self.own_text())
    }

    pub(crate) fn holds_only_blocks(&self) -> bool {
        !self.ours.is_empty() && self.own_text().trim().is_empty()
    }

    fn count(&mut self, counter: &dyn TokenCounter) {
        for attachment in &mut self.attachments {
            attachment.count(counter);
        }
        self.tokens = match self.kind {
            PartKind::Image => IMAGE_TOKENS,
            _ => self.text.count(counter) + self.name.count(counter) + self.attachment_tokens(),
        };
    }
}

/// One message of a conversation.
///
/// ```
/// use tcompact::{Message, Role};
///
/// let call = Message::new(Role::Assistant).with_call("c1", "bash", r#"{"command":"ls"}"#);
/// let result = Message::new(Role::Tool).with_result("c1", "Cargo.toml\nsrc");
/// assert_eq!(call.parts()[0].call_id(), result.parts()[0].call_id());
/// ```
#[derive(Clone, Debug)]
pub struct Message<'a> {
    pub(crate) role: Role,
    pub(crate) parts: Vec<Part<'a>>,
    pub(crate) host: Host,
    /// The format says that no person typed it.
    pub(crate) is_meta: bool,
    /// Who of several people typed it.
    pub(crate) speaker: Option<Box<str>>,
    pub(super) is_prompt: bool,
    tokens: usize,
}

impl<'a> Message<'a> {
    /// A message with no parts yet.
    pub fn new(role: Role) -> Self {
        Self::of(role, Vec::new(), Host::List)
    }

    pub(crate) const fn of(role: Role, parts: Vec<Part<'a>>, host: Host) -> Self {
        Self { role, parts, host, is_meta: false, speaker: None, is_prompt: false, tokens: 0 }
    }

    /// Adds prose.
    pub fn with_text(self, text: impl Into<Cow<'a, str>>) -> Self {
        self.with(Part::new(PartKind::Text, Text::Plain(text.into())))
    }

    /// Adds reasoning that has no signature.
    pub fn with_reasoning(self, text: impl Into<Cow<'a, str>>) -> Self {
        self.with(Part::reasoning(Text::Plain(text.into()), Seal::None))
    }

    /// Adds a tool call, whose `arguments` are JSON.
    pub fn with_call(
        self,
        id: impl Into<Cow<'a, str>>,
        name: impl Into<Cow<'a, str>>,
        arguments: impl Into<Cow<'a, str>>,
    ) -> Self {
        let (name, arguments) = (Text::Plain(name.into()), Text::Plain(arguments.into()));
        self.with(Part::call(Some(id.into()), name, arguments))
    }

    /// Adds the output of the call with this `id`.
    pub fn with_result(self, id: impl Into<Cow<'a, str>>, output: impl Into<Cow<'a, str>>) -> Self {
        let result = Part::new(PartKind::Result, Text::Plain(output.into()));
        self.with(Part { ids: vec![id.into()], ..result })
    }

    fn with(mut self, part: Part<'a>) -> Self {
        self.parts.push(part);
        self
    }

    /// Who the message is from.
    pub fn role(&self) -> Role {
        self.role
    }

    /// The parts, in order.
    pub fn parts(&self) -> &[Part<'a>] {
        &self.parts
    }

    /// The size of the parts and the overhead; 0 until the message is in a transcript.
    pub fn tokens(&self) -> usize {
        self.tokens
    }

    /// Whether a person typed this message, as opposed to a harness or a tool.
    pub fn is_prompt(&self) -> bool {
        self.is_prompt
    }

    /// What the person typed, without harness notes or blocks.
    pub(crate) fn prompt_text(&self) -> String {
        super::prompt::typed_texts(self).collect::<Vec<_>>().join("\n")
    }

    pub(crate) fn has(&self, kind: PartKind) -> bool {
        self.parts.iter().any(|part| part.kind == kind)
    }

    /// Whether the message answers a call, in whichever role.
    pub(crate) fn is_answer(&self) -> bool {
        self.role == Role::Tool
            || self.has(PartKind::Result)
            || (self.role == Role::User && self.has(PartKind::Submission))
    }

    pub(super) fn count(&mut self, counter: &dyn TokenCounter, overhead: usize) {
        for part in &mut self.parts {
            part.ours.clear();
            part.count(counter);
        }
        self.tokens = overhead + self.parts.iter().map(Part::tokens).sum::<usize>();
    }
}
