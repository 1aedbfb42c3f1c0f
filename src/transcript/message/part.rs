//! A [`Part`] is one piece of a message, with its token count.

use std::borrow::Cow;
use std::ops::Range;

use crate::text::arguments::{self, Argument};
use crate::text::calls;
use crate::text::shorten::data::Data;
use crate::tokens::{Detail, Family, Stated, TokenCounter, UNKNOWN_MEDIA_TOKENS, media_tokens};
use crate::transcript::Text;

/// A string of this many bytes of base64 is data.
const LEAST_BLOB: usize = 256;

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

/// How a part is bound to others, beyond a call and its one result.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub(crate) enum Bond {
    #[default]
    None,
    /// It starts work on the provider's side, which a later part with its id ends.
    Opens,
    Closes,
    /// It refers to such work, and does not need it.
    Follows,
    /// It is a result that leaves its call open for more.
    Interim,
}

/// Whether later requests depend on a part, and why. One that they depend on is never removed.
#[derive(Clone, Copy, Debug, Default, Eq, Ord, PartialEq, PartialOrd)]
pub(crate) enum Standing {
    #[default]
    None,
    /// It declares tools, changes a setting, or is sealed history.
    Needed,
    /// It is the provider's own summary, and the provider ignores all that came before it.
    Summary,
}

/// What may take the place of an output when it is shortened.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub(crate) enum Form {
    #[default]
    Text,
    /// JSON of the same shape.
    Data,
    /// The same, and its reader checks it against a schema.
    CheckedData,
}

/// An image or a file.
#[derive(Clone, Debug)]
pub(crate) struct Media<'a> {
    /// Base64, a URL, or nothing.
    pub data: Text<'a>,
    pub stated: Stated,
    pub detail: Detail,
    /// Whose format it is in. That vendor's formula counts it, unless a model is named.
    pub vendor: Family,
}

/// A piece of a message.
#[derive(Clone, Debug)]
pub struct Part<'a> {
    pub(crate) kind: PartKind,
    pub(crate) text: Text<'a>,
    pub(crate) name: Text<'a>,
    /// A call's id, or the ids of the calls that a result answers.
    pub(crate) ids: Box<[Cow<'a, str>]>,
    pub(crate) syntax: CallSyntax,
    pub(crate) seal: Seal,
    pub(crate) bond: Bond,
    pub(crate) standing: Standing,
    /// Its text cannot be changed, since no other would be valid in its place.
    pub(crate) is_fixed: bool,
    pub(crate) form: Form,
    /// What it counts as in place of its text, if it is sealed. Otherwise 0.
    pub(crate) allowance: u16,
    pub(crate) media: Option<Box<Media<'a>>>,
    /// The images and unknown content inside a result.
    pub(crate) attachments: Box<[Part<'a>]>,
    /// The call that a result answers.
    pub(crate) call: Option<PartId>,
    /// It goes on from the text before it, with nothing between them. After a result, it is what the
    /// harness adds to each.
    pub(crate) runs_on: bool,
    /// The format marks this result as a failure.
    pub(crate) is_error: bool,
    /// The ranges of its text that are blocks or markers of earlier compactions.
    pub(crate) ours: Box<[Range<usize>]>,
    /// Narrow, since a transcript can have very many parts.
    tokens: u32,
}

impl<'a> Part<'a> {
    pub(crate) fn new(kind: PartKind, text: Text<'a>) -> Self {
        Self {
            kind,
            text,
            name: Text::default(),
            ids: Box::default(),
            syntax: CallSyntax::default(),
            seal: Seal::default(),
            bond: Bond::default(),
            standing: Standing::default(),
            is_fixed: false,
            form: Form::default(),
            allowance: 0,
            media: None,
            attachments: Box::default(),
            call: None,
            runs_on: false,
            is_error: false,
            ours: Box::default(),
            tokens: 0,
        }
    }

    /// A part whose text must stay as it is.
    pub(crate) fn fixed(kind: PartKind, text: Text<'a>) -> Self {
        Self { is_fixed: true, ..Self::new(kind, text) }
    }

    pub(crate) fn call(id: Option<Cow<'a, str>>, name: Text<'a>, arguments: Text<'a>) -> Self {
        Self { ids: id.into_iter().collect(), name, ..Self::new(PartKind::Call, arguments) }
    }

    pub(crate) fn result(id: Option<Cow<'a, str>>, output: Text<'a>) -> Self {
        Self { ids: id.into_iter().collect(), ..Self::new(PartKind::Result, output) }
    }

    /// This part with a copy of all that it borrows.
    pub(crate) fn into_owned(self) -> Part<'static> {
        Part {
            text: self.text.into_owned(),
            name: self.name.into_owned(),
            ids: self.ids.into_iter().map(|id| id.into_owned().into()).collect(),
            attachments: self.attachments.into_iter().map(Part::into_owned).collect(),
            kind: self.kind,
            syntax: self.syntax,
            seal: self.seal,
            bond: self.bond,
            standing: self.standing,
            is_fixed: self.is_fixed,
            form: self.form,
            allowance: self.allowance,
            media: self.media.map(|media| {
                let Media { data, stated, detail, vendor } = *media;
                Box::new(Media { data: data.into_owned(), stated, detail, vendor })
            }),
            call: self.call,
            runs_on: self.runs_on,
            is_error: self.is_error,
            ours: self.ours,
            tokens: self.tokens,
        }
    }

    pub(crate) fn reasoning(text: Text<'a>, seal: Seal) -> Self {
        Self { seal, ..Self::new(PartKind::Reasoning, text) }
    }

    /// What this part is.
    pub fn kind(&self) -> PartKind {
        self.kind
    }

    /// The part's text, which may be decoded on each call.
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
            (PartKind::Text, _) => self.tokens(),
            (PartKind::Call, CallSyntax::Prose) => self.prose().len() / 4,
            _ => 0,
        }
    }

    /// The part's size, with any images inside it.
    pub fn tokens(&self) -> usize {
        self.tokens as usize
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
        let pieces = self.own_ranges(text.len()).filter_map(|range| text.get(range));
        let pieces = pieces.map(|piece| piece.strip_prefix("\n\n").unwrap_or(piece));
        let pieces = pieces.map(|piece| piece.strip_suffix("\n\n").unwrap_or(piece));
        Cow::Owned(pieces.filter(|piece| !piece.is_empty()).collect::<Vec<_>>().join("\n\n"))
    }

    /// What stands before, between and after the blocks and markers in its text of `length` bytes.
    pub(crate) fn own_ranges(&self, length: usize) -> impl Iterator<Item = Range<usize>> {
        let starts = std::iter::once(0).chain(self.ours.iter().map(|ours| ours.end));
        let ends = self.ours.iter().map(|ours| ours.start).chain([length]);
        starts.zip(ends).map(|(start, end)| start..end)
    }

    pub(crate) fn holds_only_blocks(&self) -> bool {
        !self.ours.is_empty() && self.own_text().trim().is_empty()
    }

    /// Its `text` as a value to cut inside, if no plain text may take its place.
    pub(crate) fn data<'t>(&self, text: &'t str, turn: usize) -> Option<Data<'t>> {
        let is_checked = self.form == Form::CheckedData;
        (self.form != Form::Text).then_some(Data { json: text, is_checked, turn })
    }

    pub(super) fn count(&mut self, counter: &dyn TokenCounter, family: Family) {
        for attachment in &mut self.attachments {
            attachment.count(counter, family);
        }
        let tokens = match (self.kind, &self.media) {
            (_, Some(media)) => {
                let family = if family == Family::Unknown { media.vendor } else { family };
                media_tokens(&media.data.get(), media.stated, media.detail, family, counter)
            }
            _ if self.allowance > 0 => self.allowance.into(),
            (PartKind::Other, _) => count_without_blobs(&self.text(), counter),
            _ => self.text.count(counter) + self.name.count(counter) + self.attachment_tokens(),
        };
        self.tokens = u32::try_from(tokens).unwrap_or(u32::MAX);
    }
}

/// The allowance for sealed content of this many bytes.
pub(crate) fn sealed_tokens(bytes: usize) -> u16 {
    (bytes / 4).clamp(1, UNKNOWN_MEDIA_TOKENS) as u16
}

/// The size of `json`, in which each long string of base64 is sealed content and no text.
fn count_without_blobs(json: &str, counter: &dyn TokenCounter) -> usize {
    let is_blob = |string: &&str| {
        let data = string.strip_prefix("data:").and_then(|url| Some(url.split_once(',')?.1));
        let is_digit = |byte: u8| byte.is_ascii_alphanumeric() || b"+/=_-\\".contains(&byte);
        string.len() >= LEAST_BLOB && data.unwrap_or(string).bytes().all(is_digit)
    };
    let blobs = json.split('"').filter(is_blob).map(|blob| usize::from(sealed_tokens(blob.len())));
    let rest = json.split('"').map(|string| if is_blob(&string) { "" } else { string });
    blobs.sum::<usize>() + counter.count(&rest.collect::<Vec<_>>().join("\""))
}
