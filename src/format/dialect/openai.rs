//! OpenAI Chat Completions, and the dialects that agents write of it: flat calls, a list of
//! call ids, legacy function calls, reasoning fields and a closing `exit` message.

use super::Dialect;
use super::shared::{
    ListReader, Located, Site, Style, media, read_content, read_output, role_named,
};
use crate::format::json::{Json, Object};
use crate::format::{Item, ParsedRow, ReadError, Reading};
use crate::transcript::{CallSyntax, Part, PartKind, Role, Rules, Seal, Standing, Text};

const STYLE: Style = Style::chat(locate);
const REASONING_KEYS: [&str; 3] = ["reasoning_content", "reasoning", "thinking"];
/// The lists in which gateways pass on another provider's reasoning.
const REASONING_LISTS: [&str; 2] = ["thinking_blocks", "reasoning_details"];

pub(crate) struct OpenAi;

impl Dialect for OpenAi {
    fn detects(&self, row: &ParsedRow<'_>) -> bool {
        let is_empty_chat = row.fields.get("messages").is_some_and(Json::is_array)
            && row.items().is_some_and(<[_]>::is_empty);
        // Gemini's messages have a role too, and their text under `parts`.
        let has_content =
            ["content", "tool_calls", "function_call"].iter().any(|key| row.any_item_has(key));
        is_empty_chat || (row.any_item_has("role") && has_content)
    }

    fn read<'a>(&self, row: &ParsedRow<'a>) -> Result<Reading<'a>, ReadError> {
        read_chat(row)
    }
}

/// Reads a list of messages that each have a `role` and a `content`.
pub(crate) fn read_chat<'a>(row: &ParsedRow<'a>) -> Result<Reading<'a>, ReadError> {
    let items = row.required_items()?;
    let mut reader = ListReader::new(row, row.lists());
    for (index, item) in items.iter().enumerate() {
        let role = item.fields.string("role").ok_or_else(|| {
            ReadError::new(format!("message {index} has no role; give it one, or remove the row"))
        })?;
        reader.push(read_message(&role, &item.fields), 1);
    }
    Ok(reader.finish(row.request(), STYLE, Rules::default()))
}

fn locate<'a>(items: &[Item<'a>]) -> Vec<Located<'a>> {
    let read = |Item { fields, .. }: &Item<'a>| {
        read_message(&fields.string("role").unwrap_or_default(), fields)
    };
    items.iter().map(read).collect()
}

pub(crate) fn read_message<'a>(role_name: &str, fields: &Object<'a>) -> Located<'a> {
    let role = role_named(role_name);
    let mut located = Located::new(role);
    let content = fields.get("content");
    located.note_speaker(fields);
    match role {
        Role::Tool => {
            let listed = fields.list("tool_call_ids");
            let ids = match fields.id(&["tool_call_id"]) {
                Some(id) => vec![id],
                None => listed.into_iter().filter_map(Json::scalar).collect(),
            };
            let copy = fields.object("extra").get("raw_output");
            read_output(&mut located, PartKind::Result, ids, content, copy);
            let has_failed = fields.is_true("is_error") || fields.raw("status") == Some("error");
            located.note_failure(has_failed);
        }
        Role::Other if role_name.eq_ignore_ascii_case("exit") => {
            read_output(&mut located, PartKind::Submission, Vec::new(), content, None);
        }
        Role::Assistant => read_response(&mut located, fields),
        Role::System => read_system(&mut located, fields),
        _ => {
            read_content(&mut located, content);
            // Where tools are written as text, this message may prove to be a result.
            let copy = fields.object("extra").get("raw_output");
            if let ([site @ Site::String(_)], Some(content), Some(_)) =
                (&mut *located.site.parts, content, copy)
            {
                *site = Site::Output { content, copy };
            }
        }
    }
    located
}

fn read_system<'a>(located: &mut Located<'a>, fields: &Object<'a>) {
    read_content(located, fields.get("content"));
    // It was for one turn, so it need not outlive that turn.
    located.message.is_meta = fields.raw("clear_at") == Some("next_user_message");
    if let Some(settings) = fields.first_of(&["output_config"]) {
        let mut part = Part::new(PartKind::Other, settings.text());
        part.standing = Standing::Needed;
        located.push(part, Site::Fixed);
    }
}

fn read_response<'a>(located: &mut Located<'a>, fields: &Object<'a>) {
    // Gateways write the same reasoning under several keys; the model saw it once.
    if let Some(reasoning) = fields.first_of(&REASONING_KEYS) {
        if reasoning.is_string() {
            located.push(Part::reasoning(reasoning.text(), Seal::None), Site::String(reasoning));
        } else {
            located.push(Part::reasoning(reasoning.text(), Seal::Encrypted), Site::Fixed);
        }
    }
    read_content(located, fields.get("content"));
    if let Some(refusal) = fields.get("refusal").filter(|refusal| refusal.is_string()) {
        located.push(Part::new(PartKind::Text, refusal.text()), Site::String(refusal));
    }
    let mut calls = match fields.get("tool_calls") {
        Some(call) if !call.is_array() => vec![call],
        _ => fields.list("tool_calls"),
    };
    calls.extend(fields.get("function_call"));
    for call in calls.into_iter().filter(|call| !call.is_empty()) {
        match call.string() {
            Some(json) => {
                read_quoted_calls(&json).for_each(|call| located.push(call, Site::Fixed));
            }
            None => located.push(read_call(call), Site::Fixed),
        }
    }
    if let Some(audio) = fields.first_of(&["audio"]).map(Json::fields) {
        let mut spoken = match audio.first_of(&["transcript"]) {
            Some(words) => Part::new(PartKind::Text, words.text()),
            None => media::file(&audio),
        };
        spoken.is_fixed = true;
        located.push(spoken, Site::Fixed);
    }
    for list in REASONING_LISTS.iter().filter_map(|key| fields.get(key)) {
        read_reasoning_list(located, list);
    }
    if located.message.has(PartKind::Reasoning) {
        let holders = [fields, &fields.object("provider_specific_fields")];
        let keys = REASONING_KEYS.iter().chain(&REASONING_LISTS);
        let copies =
            keys.flat_map(|key| holders.iter().filter_map(|holder| holder.first_of(&[key])));
        if copies.count() > 1 {
            located.keep_reasoning_whole();
        }
    }
}

pub(super) fn read_call(call: Json<'_>) -> Part<'_> {
    let outer = call.fields();
    let inner = outer.first_of(&["function", "custom"]).map(Json::fields);
    let function = inner.as_ref().unwrap_or(&outer);
    let name = function.text(&["name", "tool_name"]);
    let arguments = function.any_of(&["arguments", "args", "parameters"]);
    let (text, syntax) = match (arguments, function.get("input")) {
        (Some(arguments), _) => (arguments.text(), CallSyntax::Arguments),
        (None, Some(input)) => (input.text(), CallSyntax::Free),
        (None, None) if function.first_of(&["name", "tool_name"]).is_some() => {
            (Text::default(), CallSyntax::Free)
        }
        (None, None) => (call.text(), CallSyntax::Free),
    };
    let mut part = Part::call(outer.id(&["id"]), name, text);
    part.syntax = syntax;
    part
}

/// The call, or the list of calls, that was saved as the string `json`.
fn read_quoted_calls(json: &str) -> impl Iterator<Item = Part<'static>> {
    let json = Json(json.trim());
    let calls = if json.is_array() { json.elements() } else { vec![json] };
    calls.into_iter().map(|call| read_call(call).into_owned())
}

/// Reasoning that a gateway passes through from another provider, perhaps with a signature.
fn read_reasoning_list<'a>(located: &mut Located<'a>, list: Json<'a>) {
    let reasoning = located.message.parts.iter().filter(|part| part.kind == PartKind::Reasoning);
    let counted: String = reasoning.map(Part::text).collect();
    let may_be_removed = !located.message.parts.is_empty();
    for element in list.elements() {
        let fields = element.fields();
        let is_signed =
            fields.first_of(&["signature"]).is_some() || fields.kind() == "redacted_thinking";
        let seal = if is_signed && may_be_removed { Seal::Signed } else { Seal::Encrypted };
        let own = fields.text(&["thinking", "text", "summary"]);
        let text = if counted.contains(own.get().trim()) { Text::default() } else { own };
        located.push(Part::reasoning(text, seal), Site::Element { list, element, string: None });
    }
}
