//! Where each part of a message stands in the source. A reader builds a [`Located`] message; its
//! [`MessageSite`] is for the writer, which spells what it adds in a [`Style`].

use crate::format::Item;
use crate::format::json::{Json, Object};
use crate::text::escapes;
use crate::transcript::{Host, Message, Part, PartKind, Role};

/// Where one part is written.
#[derive(Clone, Copy)]
pub(crate) enum Site<'a> {
    /// Nothing ever edits it.
    Fixed,
    String(Json<'a>),
    /// An element of `list`, with the string that holds its text, if any does.
    Element {
        list: Json<'a>,
        element: Json<'a>,
        string: Option<Json<'a>>,
    },
    /// A tool's output that is a string or a list of elements, and a bookkeeping copy of it.
    Output {
        content: Json<'a>,
        copy: Option<Json<'a>>,
    },
    /// An output that is two elements of `list`: a heading, and one that holds this `string`.
    Headed {
        list: Json<'a>,
        heading: Json<'a>,
        string: Json<'a>,
    },
    /// A shell's output: a list of objects, each with two streams and an outcome.
    Streams(Json<'a>),
    /// An output that is a list, of which `text_of` finds the elements that are its text.
    Pieces {
        list: Json<'a>,
        text_of: for<'e> fn(Json<'e>) -> Option<Json<'e>>,
    },
    /// An output that is JSON and no string, and whose new text is JSON too.
    Data(Json<'a>),
}

#[derive(Default)]
pub(crate) struct MessageSite<'a> {
    pub parts: Vec<Site<'a>>,
    /// The content, if it is a list.
    pub list: Option<Json<'a>>,
    /// What goes with a message that shares its item: elements are removed, and strings emptied.
    pub own: Vec<Site<'a>>,
}

/// A message and the sites of its parts.
pub(crate) struct Located<'a> {
    pub message: Message<'a>,
    pub site: MessageSite<'a>,
}

impl<'a> Located<'a> {
    pub fn new(role: Role) -> Self {
        Self { message: Message::of(role, Vec::new(), Host::Closed), site: MessageSite::default() }
    }

    /// Notes which of several people or agents wrote it. A name that only repeats the role is none.
    pub fn note_speaker(&mut self, fields: &Object<'a>) {
        let roles = ["", "user", "human", "assistant", "ai"];
        let name = fields
            .string("name")
            .filter(|name| !roles.iter().any(|role| role.eq_ignore_ascii_case(name)));
        if matches!(self.message.role, Role::User | Role::Assistant) {
            self.message.set_speaker(name.as_deref());
        }
    }

    pub fn push(&mut self, part: Part<'a>, site: Site<'a>) {
        // Most messages have one part, and a list would start with room for four.
        if self.site.parts.is_empty() {
            self.message.parts.reserve_exact(1);
            self.site.parts.reserve_exact(1);
        }
        self.message.parts.push(part);
        self.site.parts.push(site);
    }

    /// Says that the content is `list`, which can take more text.
    pub fn set_list(&mut self, list: Json<'a>) {
        self.message.host = Host::List;
        self.site.list = Some(list);
    }

    /// For reasoning that is written twice. A provider may read either copy, so neither is cut.
    pub fn keep_reasoning_whole(&mut self) {
        let reasoning =
            self.message.parts.iter_mut().filter(|part| part.kind == PartKind::Reasoning);
        reasoning.for_each(|part| part.is_fixed = true);
    }

    /// Notes whether the result that was added last is marked as a failure.
    pub fn note_failure(&mut self, is_error: bool) {
        if let Some(result) = self.message.parts.last_mut() {
            result.is_error = is_error;
        }
    }
}

/// The text type of a dialect whose texts are strings with no element around them.
pub(crate) const BARE_TEXT: &str = "string";

/// A content element with `text`, whose `type` is `kind` if that is not empty.
pub(crate) fn text_element(kind: &str, text: &str) -> String {
    match kind {
        BARE_TEXT => escapes::quote(text),
        "" => format!(r#"{{"text":{}}}"#, escapes::quote(text)),
        _ => format!(r#"{{"type":"{kind}","text":{}}}"#, escapes::quote(text)),
    }
}

/// The strings in a shell's output that have any text.
pub(crate) fn streams(list: Json<'_>) -> Vec<Json<'_>> {
    let entries = list.elements_with_fields();
    let all = entries
        .flat_map(|(_, entry)| ["stdout", "stderr"].map(|key| entry.first_of(&[key])))
        .flatten();
    all.filter(|stream| stream.is_string()).collect()
}

/// The string that holds the text of a text element.
pub(crate) fn text_of_element(element: Json<'_>) -> Option<Json<'_>> {
    text_in(element, &element.fields())
}

pub(crate) fn text_in<'a>(element: Json<'a>, fields: &Object<'a>) -> Option<Json<'a>> {
    let string = match fields.kind() {
        "text" | "input_text" | "output_text" | "summary_text" | "reasoning_text" => {
            fields.get("text")
        }
        "refusal" => fields.get("refusal"),
        _ => Some(element),
    };
    string.filter(|string| string.is_string())
}

/// How a dialect spells what we add, and finds what we change.
#[derive(Clone, Copy)]
pub(crate) struct Style {
    /// Reads the items of one message, or one item that holds several. Few messages are edited, so
    /// those are read again and no sites are kept for the others.
    pub locate: for<'a> fn(&[Item<'a>]) -> Vec<Located<'a>>,
    /// A user message whose content is this JSON.
    pub user_message: fn(&str) -> String,
    /// The `type` of a text element; empty where elements have none.
    pub text_type: &'static str,
    /// Mends what else an item says of itself, given its JSON as it would be written.
    pub retouch: Option<fn(&str, Place) -> Option<String>>,
}

/// Where an item of the output stands.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    /// From 1.
    pub number: usize,
    /// It is new, or not as it was.
    pub is_edited: bool,
}

impl Style {
    /// The style of messages with a `role` and a `content`.
    pub const fn chat(locate: for<'a> fn(&[Item<'a>]) -> Vec<Located<'a>>) -> Self {
        let user_message = |content: &str| format!(r#"{{"role":"user","content":{content}}}"#);
        Self { locate, user_message, text_type: "text", retouch: None }
    }
}
