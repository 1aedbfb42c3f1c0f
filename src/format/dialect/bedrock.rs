//! Amazon Bedrock's Converse API: each element of content is an object with one key, which says
//! what it is. Roles must alternate.

use std::borrow::Cow;

use super::Dialect;
use super::shared::{Located, Site, Style, media, message_with, read_data, read_each, role_named};
use crate::format::json::{Json, Object};
use crate::format::{ParsedRow, ReadError, Reading};
use crate::transcript::{Bond, Part, PartKind, Role, Rules, Seal, Standing, Text};

const STYLE: Style = Style {
    text_type: "",
    ..Style::chat(|items| items.iter().map(|item| read_message(&item.fields)).collect())
};
const KEYS: [&str; 11] = [
    "text",
    "toolUse",
    "toolResult",
    "reasoningContent",
    "image",
    "document",
    "video",
    "audio",
    "guardContent",
    "citationsContent",
    "searchResult",
];

pub(crate) struct Bedrock;

impl Dialect for Bedrock {
    fn detects(&self, row: &ParsedRow<'_>) -> bool {
        let is_own = |element: &Object<'_>| {
            element.kind().is_empty() && KEYS.iter().any(|key| element.get(key).is_some())
        };
        row.any_element_of("content", is_own)
            && row.any_item_has("role")
            && !row.any_item_has("tool_calls")
            && !row.any_element_of("content", |element| !element.kind().is_empty())
    }

    fn read<'a>(&self, row: &ParsedRow<'a>) -> Result<Reading<'a>, ReadError> {
        let rules = Rules {
            alternates: true,
            refuses_same_role: true,
            places_system: true,
            ..Rules::default()
        };
        let mut reading = read_each(row, STYLE, rules)?;
        let request = row.request();
        let conversation = &mut reading.conversation;
        let system = request.first_of(&["system", "system_prompt"]);
        conversation.system =
            system.map(|system| message_with(Role::System, Some(system), read_element).message);
        let tools = request.object("toolConfig").first_of(&["tools"]).map(Json::text);
        conversation.tools = tools.or(conversation.tools.take());
        Ok(reading)
    }
}

fn read_message<'a>(fields: &Object<'a>) -> Located<'a> {
    message_with(role_named(&fields.role()), fields.get("content"), read_element)
}

fn read_element<'a>(located: &mut Located<'a>, list: Json<'a>, element: Json<'a>) {
    let fields = element.fields();
    let string = fields.get("text").filter(|text| text.is_string());
    let part = if let Some(string) = string {
        Part::new(PartKind::Text, string.text())
    } else if let Some((bond, id)) = server_work(&fields, located.message.role) {
        let mut part = Part::new(PartKind::Other, element.text());
        part.bond = bond;
        part.ids = id.into_iter().collect();
        part
    } else if let Some(call) = fields.get("toolUse").map(Json::fields) {
        let input = call.get("input").map(Json::text).unwrap_or_default();
        Part::call(call.id(&["toolUseId"]), call.text(&["name"]), input)
    } else if let Some(result) = fields.get("toolResult") {
        return read_result(located, &result.fields());
    } else if let Some(reasoning) = fields.get("reasoningContent").map(Json::fields) {
        let own = reasoning.object("reasoningText");
        let is_signed = own.first_of(&["signature"]).or(reasoning.get("redactedContent")).is_some();
        let seal = if is_signed { Seal::Signed } else { Seal::None };
        let part = Part::reasoning(own.text(&["text"]), seal);
        return located.push(part, Site::Element { list, element, string: own.get("text") });
    } else if let Some(text) = wrapped_text(&fields) {
        // Its wrapper says how it is checked or what it cites, so it is neither cut nor moved.
        Part::fixed(PartKind::Text, text)
    } else if fields.get("cachePoint").is_some() {
        return;
    } else {
        attachment(element)
    };
    located.push(part, Site::Element { list, element, string });
}

/// The call or the result of a tool that Bedrock runs itself, and its id.
fn server_work<'a>(element: &Object<'a>, role: Role) -> Option<(Bond, Option<Cow<'a, str>>)> {
    let call = element.object("toolUse");
    if call.raw("type") == Some("server_tool_use") {
        return Some((Bond::Opens, call.id(&["toolUseId"])));
    }
    let result = element.get("toolResult").filter(|_| role == Role::Assistant)?;
    Some((Bond::Closes, result.fields().id(&["toolUseId"])))
}

/// Words that a guardrail checks, or that cite a source.
fn wrapped_text<'a>(element: &Object<'a>) -> Option<Text<'a>> {
    if let Some(guarded) = element.object("guardContent").object("text").get("text") {
        return Some(guarded.text());
    }
    let cited = element.get("citationsContent")?.fields().first_of(&["content"])?;
    Some(Text::Pieces(
        cited.elements_with_fields().map(|(_, piece)| piece.text(&["text"])).collect(),
    ))
}

fn read_result<'a>(located: &mut Located<'a>, fields: &Object<'a>) {
    let list = fields.first_of(&["content"]);
    let elements = list.map(Json::elements).unwrap_or_default();
    let mut part = Part::result(fields.id(&["toolUseId"]), Text::default());
    part.is_error = fields.raw("status") == Some("error");
    part.attachments = elements
        .iter()
        .copied()
        .filter(|element| text_of(*element).is_none())
        .map(attachment)
        .collect();
    let values = Vec::from_iter(elements.iter().filter_map(|element| element.fields().get("json")));
    match (list, &*values, &*elements) {
        (_, &[value], [_]) => read_data(located, part, value),
        (Some(list), [_, ..], _) if part.attachments.is_empty() => read_data(located, part, list),
        _ => {
            part.text =
                Text::Pieces(elements.into_iter().filter_map(text_of).map(Json::text).collect());
            part.is_fixed = !values.is_empty();
            located.push(part, list.map_or(Site::Fixed, |list| Site::Pieces { list, text_of }));
        }
    }
}

fn text_of(element: Json<'_>) -> Option<Json<'_>> {
    let fields = element.fields();
    fields.get("text").or(fields.get("json"))
}

fn attachment(element: Json<'_>) -> Part<'_> {
    let fields = element.fields();
    let document = fields.object("document");
    let is_text = document.object("source").first_of(&["text", "content"]).is_some();
    let mut part = if fields.get("image").is_some() {
        media::image(&fields)
    } else if fields.object("guardContent").get("image").is_some() {
        media::image(&fields.object("guardContent"))
    } else if fields.first_of(&["document", "video", "audio"]).is_some() && !is_text {
        media::file(&fields)
    } else {
        Part::new(PartKind::Other, element.text())
    };
    part.name = document.text(&["name"]);
    if fields.first_of(&["toolAddition", "toolRemoval"]).is_some() {
        part.standing = Standing::Needed;
    }
    part
}
