//! LangChain's and LangGraph's messages, in each of the ways in which they are serialised.

use super::shared::{
    Located, Site, Style, read_content_with, read_each, read_element, read_result, role_named,
};
use super::{Dialect, openai};
use crate::format::json::{Json, Object};
use crate::format::{Item, ParsedRow, ReadError, Reading};
use crate::transcript::{Part, PartKind, Role, Rules, Seal, Standing};

const STYLE: Style =
    Style::chat(|items| items.iter().map(|item| read_message(&item.fields)).collect());
/// The elements of content in which providers repeat the calls of `tool_calls`.
const CALL_ELEMENTS: [&str; 6] = [
    "tool_use",
    "tool_call",
    "tool_call_chunk",
    "invalid_tool_call",
    "function_call",
    "functionCall",
];

#[derive(Clone, Copy, Eq, PartialEq)]
enum Spelling {
    /// From `dumpd`, or `toJSON` in JavaScript: the class in `id`, and the rest in `kwargs`.
    Constructor,
    /// From `messages_to_dict`: a `type`, and the rest in `data`.
    Stored,
    /// From `model_dump`: a `type` among the other fields.
    Flat,
    /// From tracing tools: a `role` among them.
    Role,
}

pub(crate) struct LangChain;

impl Dialect for LangChain {
    fn detects(&self, row: &ParsedRow<'_>) -> bool {
        let is_own = |Item { fields, .. }: &Item<'_>| match Spelling::of(fields) {
            Spelling::Role => fields.get("additional_kwargs").is_some(),
            Spelling::Constructor => role_of(fields) != Role::Other,
            _ => {
                matches!(fields.kind(), "human" | "ai") && body_of(fields).get("content").is_some()
            }
        };
        row.items().unwrap_or_default().iter().any(is_own)
    }

    fn read<'a>(&self, row: &ParsedRow<'a>) -> Result<Reading<'a>, ReadError> {
        let first = row.required_items()?.first().map(|first| Spelling::of(&first.fields));
        let user_message: fn(&str) -> String = match first {
            Some(Spelling::Constructor) => |content| {
                let class = r#"["langchain_core","messages","HumanMessage"]"#;
                format!(
                    r#"{{"lc":1,"type":"constructor","id":{class},"kwargs":{{"content":{content}}}}}"#
                )
            },
            Some(Spelling::Stored) => {
                |content| format!(r#"{{"type":"human","data":{{"content":{content}}}}}"#)
            }
            Some(Spelling::Flat) => |content| format!(r#"{{"type":"human","content":{content}}}"#),
            Some(Spelling::Role) | None => STYLE.user_message,
        };
        read_each(row, Style { user_message, ..STYLE }, Rules::default())
    }
}

impl Spelling {
    fn of(message: &Object<'_>) -> Self {
        match message.kind() {
            "constructor" => Self::Constructor,
            kind if kind != "chat" && message.get("role").is_some() => Self::Role,
            _ if message.get("data").is_some() => Self::Stored,
            _ => Self::Flat,
        }
    }
}

fn body_of<'a>(message: &Object<'a>) -> Object<'a> {
    match Spelling::of(message) {
        Spelling::Constructor => message.object("kwargs"),
        Spelling::Stored => message.object("data"),
        Spelling::Flat | Spelling::Role => message.clone(),
    }
}

fn role_of(message: &Object<'_>) -> Role {
    let class = message.get("id").and_then(|path| path.elements().pop()?.escaped());
    let kind =
        class.unwrap_or(message.kind()).trim_end_matches("Chunk").trim_end_matches("Message");
    role_named(body_of(message).raw("role").unwrap_or(kind))
}

fn read_message<'a>(message: &Object<'a>) -> Located<'a> {
    let mut located = Located::new(role_of(message));
    let body = body_of(message);
    located.note_speaker(&body);
    let (content, id) = (body.get("content"), body.id(&["tool_call_id"]));
    let is_schema = |content: &Json<'_>| id.is_none() && content.fields().kind() == "function";
    match (located.message.role, content.filter(is_schema)) {
        // Langfuse lists a request's tools after its messages.
        (Role::Tool, Some(schema)) => {
            let mut part = Part::new(PartKind::Other, schema.text());
            part.standing = Standing::Needed;
            located.message.role = Role::Other;
            located.push(part, Site::Fixed);
        }
        (Role::Tool, None) => {
            read_result(&mut located, id, content);
            located.note_failure(body.raw("status") == Some("error"));
        }
        _ => read_said(&mut located, &body),
    }
    located
}

fn read_said<'a>(located: &mut Located<'a>, body: &Object<'a>) {
    let extras = body.object("additional_kwargs");
    let lists = ["tool_calls", "invalid_tool_calls"].into_iter().filter_map(|key| body.get(key));
    let mut calls: Vec<Json<'a>> = lists.flat_map(Json::elements).collect();
    if calls.is_empty() {
        calls.extend(extras.list("tool_calls"));
        calls.extend(extras.first_of(&["function_call"]));
    }
    if let Some(reasoning) = extras.first_of(&["reasoning_content"]).filter(|text| text.is_string())
    {
        located.push(Part::reasoning(reasoning.text(), Seal::None), Site::String(reasoning));
    }
    read_content_with(located, body.get("content"), |located, list, element| {
        let kind = element.fields().kind();
        if calls.is_empty() && kind.ends_with("tool_call") && CALL_ELEMENTS.contains(&kind) {
            located.push(openai::read_call(element), Site::Fixed);
        } else if calls.is_empty() || !CALL_ELEMENTS.contains(&kind) {
            read_element(located, list, element);
        }
    });
    let parts = located.message.parts.iter().filter(|part| part.kind == PartKind::Reasoning);
    let others = ["reasoning", "reasoning_details", "thinking_blocks"];
    if extras.first_of(&["reasoning_content"]).is_some()
        && (parts.count() > 1 || extras.first_of(&others).is_some())
    {
        located.keep_reasoning_whole();
    }
    for call in calls {
        located.push(openai::read_call(call), Site::Fixed);
    }
}
