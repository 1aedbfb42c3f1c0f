//! `ModelMessage`, which version 4 calls `CoreMessage`: calls and results are elements of content.

use std::borrow::Cow;

use crate::format::dialect::Dialect;
use crate::format::dialect::shared::{
    Located, Site, Style, message_with, read_data, read_each, read_element, read_result, role_named,
};
use crate::format::json::{Json, Object};
use crate::format::{ParsedRow, ReadError, Reading};
use crate::transcript::{Bond, Part, PartKind, Role, Rules, Text};

const STYLE: Style =
    Style::chat(|items| items.iter().map(|item| read_message(&item.fields)).collect());

pub(crate) struct ModelMessages;

impl Dialect for ModelMessages {
    fn detects(&self, row: &ParsedRow<'_>) -> bool {
        row.any_element_of("content", |element| {
            let is_tool = matches!(element.kind(), "tool-call" | "tool-result")
                && element.get("toolCallId").is_some();
            is_tool || element.get("mediaType").is_some()
        })
    }

    fn read<'a>(&self, row: &ParsedRow<'a>) -> Result<Reading<'a>, ReadError> {
        read_each(row, STYLE, Rules::default())
    }
}

fn read_message<'a>(fields: &Object<'a>) -> Located<'a> {
    message_with(role_named(&fields.role()), fields.get("content"), read_part)
}

fn read_part<'a>(located: &mut Located<'a>, list: Json<'a>, element: Json<'a>) {
    let fields = element.fields();
    let id = fields.id(&["toolCallId"]);
    let bond = match fields.kind() {
        "tool-call" if fields.is_true("providerExecuted") => Bond::Opens,
        "tool-result" if located.message.role == Role::Assistant => Bond::Closes,
        "tool-call" => {
            let input =
                fields.get("input").or(fields.get("args")).map_or(Text::Json("{}"), Json::text);
            return located.push(Part::call(id, fields.text(&["toolName"]), input), Site::Fixed);
        }
        "tool-result" => return read_output(located, &fields),
        _ => return read_element(located, list, element),
    };
    let mut part = Part::new(PartKind::Other, element.text());
    part.bond = bond;
    part.ids = id.into_iter().collect();
    located.push(part, Site::Fixed);
}

fn read_output<'a>(located: &mut Located<'a>, result: &Object<'a>) {
    let (id, output) = (result.id(&["toolCallId"]), result.get("output"));
    let fields = output.map(Json::fields).unwrap_or_default();
    let is_error = result.is_true("isError") || fields.kind().starts_with("error");
    match fields.kind() {
        "text" | "error-text" | "content" => read_result(located, id, fields.get("value")),
        "execution-denied" => read_result(located, id, fields.get("reason")),
        "json" | "error-json" => match fields.get("value") {
            Some(value) => read_data(located, Part::result(id, Text::default()), value),
            None => read_result(located, id, None),
        },
        _ => {
            read_value(located, id, output.or(result.get("result")));
            keep_with_copy(located, result);
        }
    }
    located.note_failure(is_error);
}

/// Adds a result that is whatever its tool returned.
pub(super) fn read_value<'a>(
    located: &mut Located<'a>,
    id: Option<Cow<'a, str>>,
    value: Option<Json<'a>>,
) {
    let result = Part::result(id, Text::default());
    match value {
        // The application will send such an output as content, and its images as images.
        Some(value) if has_media(value) => {
            read_result(located, result.ids.first().cloned(), Some(value))
        }
        Some(value) => read_data(located, result, value),
        None => located.push(result, Site::Fixed),
    }
}

fn has_media(value: Json<'_>) -> bool {
    let is_media =
        |part: &Object<'_>| ["image", "media"].iter().any(|start| part.kind().starts_with(start));
    value.elements_with_fields().any(|(_, part)| is_media(&part) && part.get("data").is_some())
}

/// Version 4 may have an output a second time, as content. Providers differ in which they send, so
/// neither is cut, and the larger counts.
fn keep_with_copy<'a>(located: &mut Located<'a>, result: &Object<'a>) {
    let Some(copy) = result.first_of(&["experimental_content", "content"]) else { return };
    let mut as_content = Located::new(Role::Tool);
    read_result(&mut as_content, None, Some(copy));
    if let Some((own, copy)) = located.message.parts.last_mut().zip(as_content.message.parts.pop())
    {
        own.is_fixed = true;
        if copy.text().len() > own.text().len() {
            own.text = copy.text;
        }
        own.attachments = copy.attachments;
    }
}
