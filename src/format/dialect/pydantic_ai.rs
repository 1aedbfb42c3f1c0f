//! pydantic-ai's messages: requests and responses, each a list of parts. A request holds all that
//! was sent at once, so each of its parts is a message to us.

use super::Dialect;
use super::shared::{BARE_TEXT, Located, Site, Style, media, message_with, read_data, read_each};
use crate::format::container::parsed_row::is_request_or_response;
use crate::format::json::{Json, Object};
use crate::format::{ParsedRow, ReadError, Reading};
use crate::transcript::{
    Bond, Host, Part, PartKind, Role, Rules, Seal, Standing, Text, sealed_tokens,
};

const STYLE: Style = Style {
    user_message: |content| {
        format!(
            r#"{{"parts":[{{"content":{content},"part_kind":"user-prompt"}}],"kind":"request"}}"#
        )
    },
    text_type: BARE_TEXT,
    ..Style::chat(|items| items.iter().flat_map(|item| read_message(&item.fields)).collect())
};

pub(crate) struct PydanticAi;

impl Dialect for PydanticAi {
    fn detects(&self, row: &ParsedRow<'_>) -> bool {
        row.items()
            .and_then(<[_]>::first)
            .is_some_and(|first| is_request_or_response(&first.fields))
    }

    fn read<'a>(&self, row: &ParsedRow<'a>) -> Result<Reading<'a>, ReadError> {
        let items = row.required_items()?;
        if let Some(index) = items.iter().position(|item| !is_request_or_response(&item.fields)) {
            return Err(ReadError::new(format!(
                "message {index} is neither a request nor a response; fix or remove the row"
            )));
        }
        let mut reading = read_each(row, STYLE, Rules::default())?;
        // Every request repeats them, and the model is sent the latest.
        if let Some(instructions) =
            items.iter().rev().find_map(|item| item.fields.first_of(&["instructions"]))
        {
            reading.conversation.system = Some(said(Role::System, Some(instructions)).message);
        }
        Ok(reading)
    }
}

fn read_message<'a>(fields: &Object<'a>) -> Vec<Located<'a>> {
    if fields.raw("kind") == Some("response") {
        let mut response = message_with(Role::Assistant, fields.get("parts"), read_response_part);
        response.message.host = Host::Closed;
        return vec![response];
    }
    let mut messages = Vec::new();
    if let Some(list) = fields.get("parts") {
        for (element, part) in list.elements_with_fields() {
            let mut located = read_request_part(element, &part);
            located.site.own.push(Site::Element { list, element, string: None });
            messages.push(located);
        }
    }
    if messages.is_empty() {
        let mut empty = Located::new(Role::Other);
        empty.message.is_ignored = true;
        messages.push(empty);
    }
    messages
}

fn read_request_part<'a>(element: Json<'a>, part: &Object<'a>) -> Located<'a> {
    let content = part.get("content");
    match part.raw("part_kind").unwrap_or_default() {
        "system-prompt" => said(Role::System, content),
        "user-prompt" => said(Role::User, content),
        "tool-return" => read_result(part),
        "retry-prompt" if part.get("tool_name").is_some() => read_result(part),
        kind @ ("retry-prompt" | "retry-feedback" | "compaction" | "speech") => {
            let mut note = Located::new(Role::User);
            note.push(
                Part::fixed(PartKind::Text, part.text(&["content", "transcript"])),
                Site::Fixed,
            );
            note.message.is_meta = kind != "speech";
            note
        }
        // A change of tools, settings or instructions, which later requests rest on.
        _ => {
            let mut change = Located::new(Role::Other);
            let mut part = Part::new(PartKind::Other, element.text());
            part.standing = Standing::Needed;
            change.push(part, Site::Fixed);
            change
        }
    }
}

/// A message whose `content` is a string, or a list of strings and files.
fn said(role: Role, content: Option<Json<'_>>) -> Located<'_> {
    message_with(role, content, |located, list, element| {
        let fields = element.fields();
        let (part, string) = match fields.raw("kind") {
            _ if element.is_string() => (Part::new(PartKind::Text, element.text()), Some(element)),
            Some("text-content") => {
                (Part::new(PartKind::Text, fields.text(&["content"])), fields.get("content"))
            }
            // Its text is made from a value beside it.
            Some("structured-content") => {
                (Part::fixed(PartKind::Text, fields.text(&["content"])), None)
            }
            Some("cache-point") => return,
            _ => (file_in(&fields).unwrap_or(Part::new(PartKind::Other, element.text())), None),
        };
        located.push(part, Site::Element { list, element, string });
    })
}

fn file_in<'a>(fields: &Object<'a>) -> Option<Part<'a>> {
    let is_image = fields.raw("media_type").is_some_and(|media| media.starts_with("image/"));
    match fields.raw("kind")? {
        "image-url" => Some(media::image(fields)),
        "binary" if is_image => Some(media::image(fields)),
        "binary" | "audio-url" | "video-url" | "document-url" | "uploaded-file" => {
            fields.get("media_type").or(fields.get("url")).map(|_| media::file(fields))
        }
        _ => None,
    }
}

fn read_result<'a>(part: &Object<'a>) -> Located<'a> {
    let mut located = Located::new(Role::Tool);
    let mut result = Part::result(part.id(&["tool_call_id"]), Text::default());
    let is_retry = part.raw("part_kind") == Some("retry-prompt");
    result.is_error = is_retry || part.raw("outcome").is_some_and(|outcome| outcome != "success");
    let content = part.get("content").unwrap_or(Json("null"));
    let values = if content.is_array() { content.elements() } else { vec![content] };
    result.attachments = values.iter().filter_map(|value| file_in(&value.fields())).collect();
    // These are checked against a schema when they are loaded.
    let is_typed = (is_retry && !content.is_string()) || part.get("tool_kind").is_some();
    if matches!(part.raw("tool_kind"), Some("tool-search" | "capability-load")) {
        result.standing = Standing::Needed;
    }
    if is_typed || !result.attachments.is_empty() || part.get("content").is_none() {
        let others = values.iter().filter(|value| file_in(&value.fields()).is_none());
        result.text = Text::Pieces(others.map(|value| value.text()).collect());
        result.is_fixed = true;
        located.push(result, Site::Fixed);
    } else {
        read_data(&mut located, result, content);
    }
    located
}

fn read_response_part<'a>(located: &mut Located<'a>, list: Json<'a>, element: Json<'a>) {
    let fields = element.fields();
    let content = fields.text(&["content"]);
    let id = fields.id(&["tool_call_id"]);
    let arguments = || fields.first_of(&["args"]).map_or(Text::Json("{}"), Json::text);
    let built_in = |bond: Bond, text: Text<'a>| {
        let mut part = Part::new(PartKind::Other, text);
        part.bond = bond;
        part.ids = id.clone().into_iter().collect();
        part
    };
    let part = match fields.raw("part_kind").unwrap_or_default() {
        // A citation points at places in the text.
        "text" if fields.first_of(&["citations"]).is_some() => Part::fixed(PartKind::Text, content),
        "text" => Part::new(PartKind::Text, content),
        "thinking" => Part::reasoning(content, seal_of(&fields)),
        "tool-call" => Part::call(id.clone(), fields.text(&["tool_name"]), arguments()),
        "builtin-tool-call" => built_in(Bond::Opens, arguments()),
        "builtin-tool-return" => built_in(Bond::Closes, content),
        "speech" => Part::fixed(PartKind::Text, fields.text(&["transcript"])),
        "file" => file_in(&fields.object("content")).unwrap_or(Part::new(PartKind::Other, content)),
        "compaction" => {
            let mut summary = Part::new(PartKind::Other, content);
            summary.standing = Standing::Needed;
            let sealed =
                fields.raw("encrypted_content").filter(|_| fields.get("content").is_none());
            summary.allowance = sealed.map_or(0, |sealed| sealed_tokens(sealed.len()));
            summary
        }
        _ => Part::new(PartKind::Other, element.text()),
    };
    let string = fields.get("content").filter(|content| content.is_string());
    located.push(part, Site::Element { list, element, string });
}

fn seal_of(thinking: &Object<'_>) -> Seal {
    match (thinking.raw("provider_name"), thinking.first_of(&["signature"])) {
        (Some("anthropic" | "bedrock") | None, Some(_)) => Seal::Signed,
        (_, Some(_)) => Seal::Encrypted,
        // OpenAI has the text a second time under this id.
        _ if thinking.raw("id").is_some_and(|id| id.starts_with("rs_")) => Seal::Encrypted,
        _ => Seal::None,
    }
}
