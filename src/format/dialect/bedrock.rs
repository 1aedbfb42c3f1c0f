//! Amazon Bedrock's Converse API: each element of content is an object with one key, which says
//! what it is. Roles must alternate.

use super::Dialect;
use super::shared::content::{read_content_with, role_named};
use super::shared::list_reader::read_each;
use super::shared::site::{Located, Site};
use super::shared::style::Style;
use crate::format::container::row::{Item, Row};
use crate::format::json::{Json, Object};
use crate::format::{ReadError, Reading};
use crate::transcript::{Part, PartKind, Role, Rules, Seal, Text};

const STYLE: Style = Style { text_type: "", ..Style::chat(locate) };
const KEYS: [&str; 6] = ["text", "toolUse", "toolResult", "reasoningContent", "image", "document"];

pub(in crate::format) struct Bedrock;

impl Dialect for Bedrock {
    fn name(&self) -> &'static str {
        "bedrock"
    }

    fn title(&self) -> &'static str {
        "Bedrock Converse"
    }

    fn detects(&self, row: &Row<'_>) -> bool {
        let is_own =
            |it: &Object<'_>| it.kind().is_empty() && KEYS.iter().any(|key| it.get(key).is_some());
        row.any_element_of("content", is_own)
            && row.any_item_has("role")
            && !row.any_item_has("tool_calls")
            && !row.any_element_of("content", |element| !element.kind().is_empty())
    }

    fn read<'a>(&self, row: &Row<'a>) -> Result<Reading<'a>, ReadError> {
        let rules = Rules { alternates: true, refuses_same_role: true, ..Rules::default() };
        let mut reading = read_each(self.name(), row, STYLE, rules)?;
        let (request, conversation) = (row.request(), &mut reading.conversation);
        let system = request.first_of(&["system", "system_prompt"]);
        conversation.system = system.map(|system| read_message(Role::System, Some(system)).message);
        let tools = request.object("toolConfig").first_of(&["tools"]).map(Json::text);
        conversation.tools = tools.or(conversation.tools.take());
        Ok(reading)
    }
}

fn locate<'a>(items: &[Item<'a>]) -> Vec<Located<'a>> {
    let read = |Item { fields, .. }: &Item<'a>| {
        read_message(role_named(&fields.role()), fields.get("content"))
    };
    items.iter().map(read).collect()
}

fn read_message(role: Role, content: Option<Json<'_>>) -> Located<'_> {
    let mut located = Located::new(role);
    read_content_with(&mut located, content, read_element);
    located
}

fn read_element<'a>(located: &mut Located<'a>, list: Json<'a>, element: Json<'a>) {
    let fields = element.fields();
    let string = fields.get("text").filter(|text| text.escaped().is_some());
    let part = if let Some(string) = string {
        Part::new(PartKind::Text, string.text())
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
        return located.push_element(part, list, element, own.get("text"));
    } else if fields.get("cachePoint").is_some() {
        return;
    } else {
        attachment(element)
    };
    located.push_element(part, list, element, string);
}

fn read_result<'a>(located: &mut Located<'a>, fields: &Object<'a>) {
    let list = fields.first_of(&["content"]);
    let elements = list.map(Json::elements).unwrap_or_default();
    let texts = elements.iter().copied().filter_map(text_of).map(Json::text);
    let mut part = Part::result(fields.id(&["toolUseId"]), Text::Pieces(texts.collect()));
    part.attachments =
        elements.into_iter().filter(|it| text_of(*it).is_none()).map(attachment).collect();
    part.is_error = fields.raw("status") == Some("error");
    located.push(part, list.map_or(Site::Fixed, |list| Site::Pieces { list, text_of }));
}

fn text_of(element: Json<'_>) -> Option<Json<'_>> {
    let fields = element.fields();
    fields.get("text").or(fields.get("json"))
}

fn attachment(element: Json<'_>) -> Part<'_> {
    let has = |key: &str| element.fields().get(key).is_some();
    let is_text =
        element.fields().object("document").object("source").first_of(&["text", "content"]);
    match ["document", "video", "audio"].into_iter().any(has) && is_text.is_none() {
        true => Part::media(),
        false if has("image") => Part::new(PartKind::Image, Text::default()),
        false => Part::new(PartKind::Other, element.text()),
    }
}
