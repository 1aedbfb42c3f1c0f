//! The `content` of a message: a string, or a list of typed elements. The dialects spell the
//! types differently but never use one name for two things, so one reader serves them all, and
//! a count cannot depend on which dialect was detected.

pub(crate) mod media;
pub(crate) mod provider_items;

use std::borrow::Cow;

use super::site::{Located, Site, text_in};
use crate::format::json::{Json, Object};
use crate::transcript::{Bond, Form, Host, Part, PartKind, Role, Seal, Standing, Text};

/// The role that `name` stands for, in any letter case.
pub(crate) fn role_named(name: &str) -> Role {
    match name.trim().to_ascii_lowercase().as_str() {
        "system" | "developer" => Role::System,
        "user" | "human" => Role::User,
        "assistant" | "gpt" | "model" | "ai" | "bot" | "function_call" => Role::Assistant,
        "tool" | "function" | "observation" | "ipython" | "environment" | "function_response"
        | "tool_response" => Role::Tool,
        _ => Role::Other,
    }
}

/// A message that has only `content`.
pub(crate) fn message_of(role: Role, content: Option<Json<'_>>) -> Located<'_> {
    message_with(role, content, read_element)
}

/// The same, for a dialect that reads the elements of a list in its own way.
pub(crate) fn message_with<'a>(
    role: Role,
    content: Option<Json<'a>>,
    read_element: impl FnMut(&mut Located<'a>, Json<'a>, Json<'a>),
) -> Located<'a> {
    let mut located = Located::new(role);
    read_content_with(&mut located, content, read_element);
    located
}

/// Adds the parts of `content` to a message.
pub(crate) fn read_content<'a>(located: &mut Located<'a>, content: Option<Json<'a>>) {
    read_content_with(located, content, read_element);
}

/// The same, for a dialect that reads the elements of a list in its own way.
pub(crate) fn read_content_with<'a>(
    located: &mut Located<'a>,
    content: Option<Json<'a>>,
    mut read_element: impl FnMut(&mut Located<'a>, Json<'a>, Json<'a>),
) {
    let Some(content) = content else { return };
    let is_first = located.message.parts.is_empty();
    if let Some(raw) = content.escaped() {
        located.push(Part::new(PartKind::Text, Text::Escaped(raw)), Site::String(content));
        located.message.host = if is_first { Host::String } else { Host::Closed };
    } else if content.is_array() {
        let first = located.message.parts.len();
        for element in content.elements() {
            read_element(located, content, element);
        }
        // Providers divide a reply at each citation, or as it was streamed.
        if located.message.role == Role::Assistant {
            let parts = &mut located.message.parts[first..];
            for later in 1..parts.len() {
                parts[later].runs_on = [&parts[later - 1], &parts[later]]
                    .iter()
                    .all(|part| part.kind == PartKind::Text);
            }
        }
        located.set_list(content);
    } else {
        located.push(Part::new(PartKind::Other, content.text()), Site::Fixed);
    }
}

/// Adds one element of `list` to a message.
pub(crate) fn read_element<'a>(located: &mut Located<'a>, list: Json<'a>, element: Json<'a>) {
    let fields = element.fields();
    let string = text_in(element, &fields);
    let part = match (string, fields.kind()) {
        (Some(string), _) => Part::new(PartKind::Text, string.text()),
        (_, "tool_use") => {
            let input = fields.get("input").map(Json::text).unwrap_or_default();
            Part::call(fields.id(&["id"]), fields.text(&["name"]), input)
        }
        (_, "tool_result") => {
            let ids = fields.id(&["tool_use_id"]).into_iter().collect();
            read_output(located, PartKind::Result, ids, fields.get("content"), None);
            if fields.raw("status") == Some("running")
                && let Some(result) = located.message.parts.last_mut()
            {
                result.bond = Bond::Interim;
            }
            let has_failed = fields.is_true("is_error") || fields.raw("status") == Some("failed");
            return located.note_failure(has_failed);
        }
        (_, "thinking") => {
            let is_signed = fields.first_of(&["signature"]).is_some();
            let seal = if is_signed { Seal::Signed } else { Seal::None };
            let string = fields.get("thinking");
            let part = Part::reasoning(string.map(Json::text).unwrap_or_default(), seal);
            return located.push(part, Site::Element { list, element, string });
        }
        (_, "reasoning") => {
            let (part, string) = read_reasoning(&fields);
            return located.push(part, Site::Element { list, element, string });
        }
        (_, "redacted_thinking" | "redacted-reasoning") => {
            Part::reasoning(Text::default(), Seal::Signed)
        }
        _ => provider_items::read(element, &fields),
    };
    located.push(part, Site::Element { list, element, string });
}

/// Adds a tool's output to a message, as one part however many elements it has.
pub(crate) fn read_output<'a>(
    located: &mut Located<'a>,
    kind: PartKind,
    ids: Vec<Cow<'a, str>>,
    content: Option<Json<'a>>,
    copy: Option<Json<'a>>,
) {
    let mut part = Part::new(kind, Text::default());
    part.ids = ids.into();
    let Some(content) = content else { return located.push(part, Site::Fixed) };
    if is_part_list(content) {
        let mut pieces = Vec::new();
        let mut attachments = Vec::new();
        for element in content.elements() {
            let fields = element.fields();
            match text_in(element, &fields) {
                Some(string) => pieces.push(string.text()),
                None => attachments.push(provider_items::read(element, &fields)),
            }
        }
        part.text = Text::Pieces(pieces.into());
        part.attachments = attachments.into();
        if part.attachments.iter().any(|attached| attached.standing != Standing::None) {
            part.standing = Standing::Needed;
            part.is_fixed = true;
        }
    } else if !content.is_string() {
        return read_data(located, part, content);
    } else {
        part.text = content.text();
    }
    located.push(part, Site::Output { content, copy });
}

/// Adds `result`, whose output is the JSON `value`, whatever that resembles.
pub(crate) fn read_data<'a>(located: &mut Located<'a>, mut result: Part<'a>, value: Json<'a>) {
    result.text = value.text();
    if value.is_string() {
        return located.push(result, Site::String(value));
    }
    result.form = Form::Data;
    located.push(result, Site::Data(value));
}

/// The call whose id, name and arguments `fields` have under these keys.
pub(crate) fn call_in<'a>(fields: &Object<'a>, [id, name, arguments]: [&str; 3]) -> Part<'a> {
    let arguments = fields.get(arguments).map_or(Text::Json("{}"), Json::text);
    Part::call(fields.id(&[id]), fields.text(&[name]), arguments)
}

/// Adds the output of the call with this `id`, if it has one.
pub(crate) fn read_result<'a>(
    located: &mut Located<'a>,
    id: Option<Cow<'a, str>>,
    content: Option<Json<'a>>,
) {
    read_output(located, PartKind::Result, id.into_iter().collect(), content, None);
}

/// Whether an output is a list of content elements, and not just data that is an array.
pub(crate) fn is_part_list(content: Json<'_>) -> bool {
    content.elements_with_fields().any(|(element, fields)| match fields.kind() {
        "" => false,
        // A listing has entries of these types too.
        "file" | "document" | "data" | "custom" => {
            fields.first_of(&["source", "file", "data", "base64", "file_id", "document"]).is_some()
        }
        _ => is_known(element, &fields),
    })
}

/// Whether this reader knows what `element` is.
pub(crate) fn is_known(element: Json<'_>, fields: &Object<'_>) -> bool {
    matches!(
        fields.kind(),
        "tool_use"
            | "tool_result"
            | "thinking"
            | "redacted_thinking"
            | "reasoning"
            | "redacted-reasoning"
    ) || text_in(element, fields).is_some()
        || provider_items::is_known(fields)
}

/// Where frameworks put what a provider needs back, by itself or under that provider's name.
const EXTRAS: [&str; 3] = ["providerOptions", "providerMetadata", "extras"];
const SIGNED: [&str; 2] = ["signature", "redactedData"];
/// With one of these, the provider has the text a second time, or checks it.
const ENCRYPTED: [&str; 6] = [
    "encrypted_content",
    "reasoningEncryptedContent",
    "itemId",
    "thoughtSignature",
    "id",
    "reasoning_details",
];

/// An element of the type `reasoning`, in which frameworks carry any provider's, and the string
/// that holds its text.
fn read_reasoning<'a>(fields: &Object<'a>) -> (Part<'a>, Option<Json<'a>>) {
    let extras = EXTRAS.iter().map(|key| fields.object(key));
    let mut holders: Vec<Object<'a>> = extras.chain([fields.clone()]).collect();
    let by_provider = holders.iter().flat_map(Object::members).map(|(_, value)| value.fields());
    holders.extend(Vec::from_iter(by_provider));
    holders.extend(fields.objects("details"));
    let has = |keys: &[&str]| holders.iter().any(|holder| holder.first_of(keys).is_some());
    // Inspect keeps the sealed data where the text would be.
    let is_redacted = fields.is_true("redacted");
    let seal = if has(&SIGNED) {
        Seal::Signed
    } else if is_redacted || has(&ENCRYPTED) || fields.get("details").is_some() {
        Seal::Encrypted
    } else {
        Seal::None
    };
    let string = fields.first_of(if is_redacted { &["summary"] } else { &["text", "reasoning"] });
    let string = string.filter(|string| string.is_string());
    (Part::reasoning(string.map(Json::text).unwrap_or_default(), seal), string)
}
