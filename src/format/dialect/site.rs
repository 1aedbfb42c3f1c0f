//! Where each part of a message stands in the source, and how a draft's change to it is spliced
//! in. A reader builds a [`Located`] message; its [`MessageSite`] is kept for the writer.

use crate::format::json::splice::{ElementEdit, Splices};
use crate::format::json::{Json, Object};
use crate::text::escapes;
use crate::transcript::{Change, Host, Message, MessageEdit, Part, Replacement, Role};

/// Where one part is written.
#[derive(Clone, Copy)]
pub(in crate::format) enum Site<'a> {
    /// Nothing ever edits it.
    Fixed,
    String(Json<'a>),
    /// An element of `list`, with the string that holds its text, if any does.
    Element {
        list: Json<'a>,
        element: Json<'a>,
        string: Option<Json<'a>>,
    },
    /// A tool's output, of any JSON type, and a bookkeeping copy of it.
    Output {
        content: Json<'a>,
        copy: Option<Json<'a>>,
    },
    /// A shell's output: a list of objects, each with two streams and an outcome.
    Streams(Json<'a>),
}

#[derive(Default)]
pub(in crate::format) struct MessageSite<'a> {
    pub parts: Vec<Site<'a>>,
    /// The content, if it is a list.
    pub list: Option<Json<'a>>,
}

/// A message and the sites of its parts.
pub(in crate::format) struct Located<'a> {
    pub message: Message<'a>,
    pub site: MessageSite<'a>,
}

impl<'a> Located<'a> {
    pub fn new(role: Role) -> Self {
        Self { message: Message::of(role, Vec::new(), Host::Closed), site: MessageSite::default() }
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

    /// Notes whether the result that was added last is marked as a failure.
    pub fn note_failure(&mut self, is_error: bool) {
        self.message.parts.last_mut().into_iter().for_each(|result| result.is_error = is_error);
    }
}

/// A content element with `text`, whose `type` is `kind`.
pub(in crate::format) fn text_element(kind: &str, text: &str) -> String {
    format!(r#"{{"type":"{kind}","text":{}}}"#, escapes::quote(text))
}

/// The strings in a shell's output that have any text.
pub(in crate::format) fn streams(list: Json<'_>) -> Vec<Json<'_>> {
    let entries = list.elements_with_fields();
    let all =
        entries.flat_map(|(_, it)| ["stdout", "stderr"].map(|key| it.first_of(&[key]))).flatten();
    all.filter(|stream| stream.escaped().is_some()).collect()
}

impl MessageSite<'_> {
    /// Splices in the changes to a message that stays. New text elements have the type `kind`.
    pub fn write(
        &self,
        message: &Message<'_>,
        edit: &MessageEdit,
        kind: &str,
        splices: &mut Splices<'_>,
    ) {
        let mut removed = Vec::new();
        for (&index, change) in &edit.parts {
            let (Some(&site), Some(part)) = (self.parts.get(index), message.parts().get(index))
            else {
                continue;
            };
            match (site, change) {
                (
                    Site::String(string) | Site::Element { string: Some(string), .. },
                    Change::Rewrite(new),
                ) => {
                    splices.set_string(string, &new.text);
                }
                (Site::Output { content, copy }, Change::Rewrite(new)) => {
                    write_output(content, new, kind, splices);
                    if let Some(copy) = copy {
                        write_copy(copy, &part.text(), &new.text, splices);
                    }
                }
                (Site::Streams(list), Change::Rewrite(new)) => {
                    for (nth, stream) in streams(list).into_iter().enumerate() {
                        splices.set_string(stream, if nth == 0 { &new.text } else { "" });
                    }
                }
                (Site::Element { list, element, .. }, Change::Remove) => {
                    removed.push((list, element))
                }
                (Site::Element { element, .. }, Change::Marker(marker)) => {
                    splices.replace(element.0, text_element(kind, marker));
                }
                _ => {}
            }
        }
        let is_content = |list: &Json<'_>| self.list.is_some_and(|own| same(own, *list));
        let (in_content, elsewhere): (Vec<_>, Vec<_>) =
            removed.into_iter().partition(|(list, _)| is_content(list));
        for group in elsewhere.chunk_by(|(left, _), (right, _)| same(*left, *right)) {
            edit_list(group[0].0, group, None, splices);
        }
        let Some(list) = self.list else { return };
        let element = |text: &String| text_element(kind, text);
        let mut first = edit.prepended.as_ref().map(element);
        let mut last = edit.appended.as_ref().map(element);
        if list.is_empty() {
            last = [first.take(), last]
                .into_iter()
                .flatten()
                .reduce(|first, last| first + "," + &last);
        }
        if first.is_some() || !in_content.is_empty() {
            edit_list(list, &in_content, first, splices);
        }
        if let Some(last) = last {
            splices.append_element(list, &last, !list.is_empty());
        }
    }
}

fn same(left: Json<'_>, right: Json<'_>) -> bool {
    std::ptr::eq(left.0, right.0)
}

fn edit_list(
    list: Json<'_>,
    removed: &[(Json<'_>, Json<'_>)],
    mut first: Option<String>,
    splices: &mut Splices<'_>,
) {
    let elements = list.elements();
    let edits = elements.iter().map(|&element| ElementEdit {
        inserted_before: first.take(),
        is_removed: removed.iter().any(|&(_, gone)| same(gone, element)),
    });
    splices.edit_array(&elements, edits);
}

/// An output that was a list keeps its first text element, with any marks on it, for the new text.
fn write_output(content: Json<'_>, new: &Replacement, kind: &str, splices: &mut Splices<'_>) {
    if !super::content::is_part_list(content) {
        return splices.set_string(content, &new.text);
    }
    let elements = content.elements();
    let strings: Vec<_> = elements.iter().map(|&element| text_of_element(element)).collect();
    let first_text = strings.iter().position(Option::is_some);
    let mut new_element = first_text.is_none().then(|| text_element(kind, &new.text));
    let edits = strings.iter().enumerate().map(|(index, string)| ElementEdit {
        inserted_before: new_element.take(),
        is_removed: Some(index) != first_text && (string.is_some() || new.drops_attachments),
    });
    splices.edit_array(&elements, edits);
    if let Some(&string) = strings.iter().flatten().next() {
        splices.set_string(string, &new.text);
    }
}

/// The copy gets the new text, less whatever the harness wrapped around it in the output.
fn write_copy(copy: Json<'_>, old_output: &str, new_output: &str, splices: &mut Splices<'_>) {
    let Some(old) = copy.string() else { return };
    let (opening, closing) = old_output.split_once(&*old).unwrap_or(("", ""));
    let new = new_output.strip_prefix(opening).unwrap_or(new_output);
    let new = new.strip_suffix(closing).unwrap_or(new);
    if new.len() < old.len() {
        splices.set_string(copy, new);
    }
}

/// The string that holds the text of a text element.
pub(in crate::format) fn text_of_element(element: Json<'_>) -> Option<Json<'_>> {
    text_in(element, &element.fields())
}

pub(super) fn text_in<'a>(element: Json<'a>, fields: &Object<'a>) -> Option<Json<'a>> {
    let string = match fields.kind() {
        "text" | "input_text" | "output_text" | "summary_text" | "reasoning_text" => {
            fields.get("text")
        }
        "refusal" => fields.get("refusal"),
        _ => Some(element),
    };
    string.filter(|string| string.escaped().is_some())
}
