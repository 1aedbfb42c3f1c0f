//! One logged message, in whichever dialect its application spoke. A log may mix them: LiteLLM
//! keeps a request to Anthropic as it was, and its response as OpenAI's.

use crate::format::dialect::shared::{Located, Site, media, message_with, read_result, role_named};
use crate::format::dialect::{self, Dialect, openai, responses};
use crate::format::json::{Json, Object};
use crate::format::{Item, ParsedRow};
use crate::transcript::{Message, Part, PartKind, Role, Seal, Text};

/// The dialects that one message is enough to tell, and that OpenAI's reader would misread.
const DIALECTS: [&dyn Dialect; 5] = [
    &dialect::langchain::LangChain,
    &dialect::vercel::UiMessages,
    &dialect::vercel::ModelMessages,
    &dialect::gemini::Gemini,
    &dialect::bedrock::Bedrock,
];

/// The messages that `json` holds, if it is in a known form.
pub(super) fn read(json: Json<'_>) -> Option<Vec<Message<'_>>> {
    let item = Item::of(json);
    let fields = &item.fields;
    let row = ParsedRow::of_item(item.clone());
    let mut messages = if is_open_telemetry(fields) {
        vec![message_with(role_named(&fields.role()), fields.get("parts"), read_part).message]
    } else if let Some(dialect) = DIALECTS.iter().find(|dialect| dialect.detects(&row)) {
        dialect.read(&row).ok()?.conversation.messages
    } else if let Some(role) = fields.string("role") {
        vec![openai::read_message(&role, fields).message]
    } else if !fields.kind().is_empty() {
        responses::read_items([&item].into_iter()).map(|(located, _)| located.message).collect()
    } else {
        return None;
    };
    for message in &mut messages {
        if message.has(PartKind::Result)
            && message.parts.iter().all(|part| part.kind == PartKind::Result)
        {
            message.role = Role::Tool;
        }
    }
    Some(messages)
}

fn is_open_telemetry(message: &Object<'_>) -> bool {
    message.objects("parts").any(|part| match part.kind() {
        "text" | "reasoning" | "thinking" => part.get("text").is_none(),
        kind => ["tool_call", "tool_call_response", "blob", "uri"].contains(&kind),
    })
}

/// A part as the conventions of OpenTelemetry have it.
fn read_part<'a>(located: &mut Located<'a>, _list: Json<'a>, element: Json<'a>) {
    let fields = element.fields();
    let part = match fields.kind() {
        "text" => Part::new(PartKind::Text, fields.text(&["content"])),
        "reasoning" | "thinking" => Part::reasoning(fields.text(&["content"]), Seal::None),
        "tool_call" => {
            let arguments = fields.first_of(&["arguments"]).map_or(Text::Json("{}"), Json::text);
            Part::call(fields.id(&["id"]), fields.text(&["name"]), arguments)
        }
        "tool_call_response" => {
            return read_result(
                located,
                fields.id(&["id"]),
                fields.any_of(&["response", "result"]),
            );
        }
        "blob" | "uri" | "file" if fields.raw("modality") == Some("image") => media::image(&fields),
        "blob" | "uri" | "file" => media::file(&fields),
        _ => Part::new(PartKind::Other, element.text()),
    };
    located.push(part, Site::Fixed);
}
