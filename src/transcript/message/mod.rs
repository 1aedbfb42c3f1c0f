//! A [`Message`] is a role and a list of [`Part`]s.

pub(super) mod part;
pub(super) mod text;

use std::borrow::Cow;
use std::num::NonZeroU32;

use jiff::Timestamp;
use jiff::civil::Date;

use super::{CallSyntax, Part, PartId, PartKind, Seal, Standing, Text};
use crate::tokens::{Family, TokenCounter};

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
    /// The format says that a harness wrote it, and no person or model.
    pub(crate) is_meta: bool,
    /// The provider's own summary has taken its place, so it has no parts and no size.
    pub(crate) is_ignored: bool,
    /// It is written inside the message before it, so no new message can stand between the two.
    pub(crate) shares_item: bool,
    /// The day on which it was written, if the format says.
    pub(crate) day: Option<Date>,
    /// The same in Unix seconds, which take a quarter of the room of a timestamp.
    seconds: Option<NonZeroU32>,
    /// Boxed, since few messages have any and a transcript can have very many.
    notes: Option<Box<Notes>>,
    pub(super) is_prompt: bool,
    tokens: u32,
}

/// What a format says of a message beside its role and its parts.
#[derive(Clone, Debug, Default)]
struct Notes {
    speaker: Option<String>,
    mask: Option<String>,
    bill: Option<Bill>,
}

/// What the provider charged for the request that a response answers, in its own tokens.
#[derive(Clone, Debug, Default)]
pub(crate) struct Bill {
    pub model: Option<String>,
    /// The whole request, with what was read from the cache or written to it.
    pub input: usize,
    /// What was read from the cache.
    pub cached: usize,
    /// The response, with any reasoning that it does not show.
    pub output: usize,
    /// The request was written to a cache that lasts an hour.
    pub has_hour_cache: bool,
}

impl<'a> Message<'a> {
    /// A message with no parts yet.
    pub fn new(role: Role) -> Self {
        Self::of(role, Vec::new(), Host::List)
    }

    pub(crate) const fn of(role: Role, parts: Vec<Part<'a>>, host: Host) -> Self {
        Self {
            role,
            parts,
            host,
            is_meta: false,
            is_ignored: false,
            shares_item: false,
            day: None,
            seconds: None,
            notes: None,
            is_prompt: false,
            tokens: 0,
        }
    }

    /// This message with other `parts`.
    pub(crate) fn with_parts<'b>(&self, parts: Vec<Part<'b>>) -> Message<'b> {
        let Self { role, host, is_meta, is_ignored, day, seconds, .. } = *self;
        let notes = self.notes.clone();
        Message { is_meta, is_ignored, day, seconds, notes, ..Message::of(role, parts, host) }
    }

    pub(crate) fn into_owned(mut self) -> Message<'static> {
        let parts = std::mem::take(&mut self.parts);
        self.with_parts(parts.into_iter().map(Part::into_owned).collect())
    }

    /// When it was written, if the format says.
    pub(crate) fn time(&self) -> Option<Timestamp> {
        Timestamp::from_second(self.seconds?.get().into()).ok()
    }

    pub(crate) fn set_time(&mut self, time: Option<Timestamp>) {
        self.seconds = time.and_then(|time| NonZeroU32::new(time.as_second().try_into().ok()?));
    }

    /// What the request that it answers was charged, if the format says.
    pub(crate) fn bill(&self) -> Option<&Bill> {
        self.notes.as_ref()?.bill.as_ref()
    }

    /// Gives it `bill`, if that is one.
    pub(crate) fn set_bill(&mut self, bill: Option<Bill>) {
        if bill.is_some() {
            self.notes.get_or_insert_default().bill = bill;
        }
    }

    /// Who of several people or agents wrote it.
    pub(crate) fn speaker(&self) -> Option<&str> {
        self.notes.as_ref()?.speaker.as_deref()
    }

    pub(crate) fn set_speaker(&mut self, speaker: Option<&str>) {
        if let Some(speaker) = speaker {
            self.notes.get_or_insert_default().speaker = Some(speaker.to_owned());
        }
    }

    /// The members of its JSON that tell a trainer whether to learn from it, each after a comma.
    pub(crate) fn mask(&self) -> Option<&str> {
        self.notes.as_ref()?.mask.as_deref()
    }

    /// Gives it `mask`, if that is one.
    pub(crate) fn set_mask(&mut self, mask: Option<&str>) {
        if let Some(mask) = mask {
            self.notes.get_or_insert_default().mask = Some(mask.to_owned());
        }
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
        self.with(Part::result(Some(id.into()), Text::Plain(output.into())))
    }

    fn with(mut self, part: Part<'a>) -> Self {
        self.parts.push(part);
        self.tokens = 0;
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

    /// All the text that it was read from: its parts' texts, names and ids.
    pub(crate) fn all_texts(&self) -> Vec<Cow<'_, str>> {
        let mut texts = Vec::new();
        let attachments = self.parts.iter().flat_map(|part| &part.attachments);
        for Part { text, name, ids, .. } in self.parts.iter().chain(attachments) {
            texts.extend([text.get(), name.get()]);
            texts.extend(ids.iter().map(|id| Cow::Borrowed(id.as_ref())));
        }
        texts
    }

    /// The size of the parts and the overhead; 0 until the message is in a transcript or a result,
    /// and again once it is added to.
    pub fn tokens(&self) -> usize {
        self.tokens as usize
    }

    /// Whether a person typed this message, as opposed to a harness or a tool.
    pub fn is_prompt(&self) -> bool {
        self.is_prompt
    }

    /// The parts, each with the address that it has if this is the message at `index`.
    pub(crate) fn parts_at(&self, index: usize) -> impl Iterator<Item = (PartId, &Part<'a>)> {
        let parts = self.parts.iter().enumerate();
        parts.map(move |(nth, part)| (PartId { message: index, part: nth }, part))
    }

    pub(crate) fn has(&self, kind: PartKind) -> bool {
        self.parts.iter().any(|part| part.kind == kind)
    }

    /// The highest standing among its parts.
    pub(crate) fn standing(&self) -> Standing {
        self.parts.iter().map(|part| part.standing).max().unwrap_or_default()
    }

    /// Whether chat templates give the message a place in the alternation.
    pub(crate) fn takes_a_side(&self) -> bool {
        !matches!(self.role, Role::System | Role::Other)
    }

    /// Whether the message answers a call, in whichever role.
    pub(crate) fn is_answer(&self) -> bool {
        self.role == Role::Tool
            || self.has(PartKind::Result)
            || (self.role == Role::User && self.has(PartKind::Submission))
    }

    /// The tokens that the provider writes around its calls and results. Those that are written as
    /// text have none.
    pub(crate) fn tool_overhead(&self, counter: &dyn TokenCounter) -> usize {
        let overhead = counter.tool_overhead();
        let of_part = |part: &Part<'_>| match part.kind {
            PartKind::Call if part.syntax != CallSyntax::Prose => overhead.call,
            PartKind::Result if !part.ids.is_empty() => overhead.result,
            _ => 0,
        };
        self.parts.iter().map(of_part).fold(0, usize::saturating_add)
    }

    /// What it counts as beside its parts.
    pub(crate) fn overhead(&self) -> usize {
        self.tokens().saturating_sub(self.parts.iter().map(Part::tokens).sum())
    }

    pub(crate) fn count(&mut self, counter: &dyn TokenCounter, family: Family, overhead: usize) {
        let overhead =
            if self.is_ignored { 0 } else { overhead.saturating_add(self.tool_overhead(counter)) };
        for part in &mut self.parts {
            part.ours = Box::default();
            part.count(counter, family);
        }
        let tokens = overhead.saturating_add(self.parts.iter().map(Part::tokens).sum());
        self.tokens = u32::try_from(tokens).unwrap_or(u32::MAX);
    }
}

impl PartId {
    /// The part of `messages` that has this address.
    pub(crate) fn in_messages<'m, 'a>(self, messages: &'m [Message<'a>]) -> Option<&'m Part<'a>> {
        messages.get(self.message)?.parts.get(self.part)
    }
}
