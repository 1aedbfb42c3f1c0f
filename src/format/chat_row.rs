//! Writing neutral messages as a plain OpenAI chat row, whatever format they came from.

use std::borrow::Cow;

use serde_json::json;

use super::container::row::Row;
use super::dialect::shared::labels;
use super::json::Json;
use crate::text::escapes::{minify, quote};
use crate::transcript::{Answer, CallSyntax, Message, Part, PartKind, Role, Transcript};

/// The fields of a row that some dialect reads as its id or as part of the conversation.
const READ_FIELDS: &[&str] = &[
    "id",
    "instance_id",
    "conversation_id",
    "session_id",
    "system",
    "system_prompt",
    "systemInstruction",
    "system_instruction",
    "instructions",
    "tools",
    "toolConfig",
    "functions",
    "input",
    "output",
    "responses_create_params",
    "request",
    "body",
    "response",
    "previous_response_id",
];

/// One line of JSON, without its line end. A tool message must hold one result, and a call must
/// have an id. `labels` are members of the row, each after a comma.
///
/// A completion follows its prompt, whose own responses are masked. Answers that are compared
/// stay apart from it, under the keys that TRL reads.
pub(crate) fn write(
    id: &str,
    messages: &[Message<'_>],
    answers: &[Answer<'_>],
    tools: Option<&str>,
    labels: &str,
) -> String {
    let list =
        |messages: &[Message<'_>]| Vec::from_iter(messages.iter().map(write_message)).join(",");
    let lists = match answers {
        [] => format!(r#""messages":[{}]"#, list(messages)),
        [("completion", completion)] => {
            let mut all = messages.to_vec();
            let responses =
                all.iter_mut().filter(|it| it.role() == Role::Assistant && it.mask().is_none());
            responses.for_each(|response| response.set_mask(Some(r#","weight":0"#)));
            all.extend_from_slice(completion);
            format!(r#""messages":[{}]"#, list(&all))
        }
        _ => {
            let answers =
                answers.iter().map(|(name, answer)| format!(r#","{name}":[{}]"#, list(answer)));
            format!(r#""prompt":[{}]{}"#, list(messages), String::from_iter(answers))
        }
    };
    let tools = tools.map(|tools| format!(r#","tools":{tools}"#)).unwrap_or_default();
    format!(r#"{{"id":{},{lists}{tools}{labels}}}"#, quote(id))
}

/// The size of `message` once it is written, when its texts have become one.
pub(crate) fn written_size(message: &Message<'_>, transcript: &Transcript<'_>) -> usize {
    let counter = transcript.counter();
    let calls: usize = calls(message).map(Part::tokens).sum();
    let texts = [content(message), reasoning(message)];
    transcript.overhead + calls + texts.iter().map(|text| counter.count(text)).sum::<usize>()
}

/// The calls of `message` that are not written as text.
pub(crate) fn calls<'m, 'a>(message: &'m Message<'a>) -> impl Iterator<Item = &'m Part<'a>> {
    message.parts().iter().filter(|part| is_call(part))
}

/// Tool schemas in OpenAI's form, and how many entries were not functions and are left out.
pub(crate) fn function_tools<'t>(tools: &'t str) -> (Option<String>, usize) {
    let Some(list) = Json::parse(tools.as_bytes()).ok().filter(|list| list.is_array()) else {
        return (None, 1);
    };
    // Gemini groups its functions, and Bedrock wraps each.
    let unwrapped = |entry: Json<'t>| {
        let fields = entry.fields();
        let group = fields.first_of(&["functionDeclarations", "function_declarations"]);
        group.map_or_else(|| vec![fields.get("toolSpec").unwrap_or(entry)], Json::elements)
    };
    let entries = Vec::from_iter(list.elements().into_iter().flat_map(unwrapped));
    let functions: Vec<String> = entries.iter().copied().filter_map(function_tool).collect();
    let written = (!functions.is_empty()).then(|| minify(&format!("[{}]", functions.join(","))));
    (written, entries.len() - functions.len())
}

/// The name and the arguments of each call in JSON that holds both, as ShareGPT's does.
pub(crate) fn open_envelope(envelope: &str) -> Option<Vec<(String, String)>> {
    let json = Json::parse(envelope.as_bytes()).ok()?;
    let calls = if json.is_array() { json.elements() } else { vec![json] };
    let open = |call: Json<'_>| {
        let fields = call.fields();
        let arguments = fields.get("arguments").or_else(|| fields.get("parameters"));
        let arguments = arguments.map_or("{}".into(), |it| it.string().unwrap_or(it.0.into()));
        Some((fields.string("name")?.into_owned(), arguments.into_owned()))
    };
    calls.into_iter().map(open).collect::<Option<Vec<_>>>().filter(|calls| !calls.is_empty())
}

/// The labels of a row, and how many other fields, such as a reward, no converted row has.
pub(crate) fn labels_and_unread_fields(row: &[u8], path: Option<&str>) -> (String, usize) {
    let Ok(row) = Row::parse_at(row, path) else { return Default::default() };
    let is_read = |&(key, value): &(&str, Json<'_>)| {
        READ_FIELDS.contains(&key)
            || labels::ROW_LABELS.contains(&key)
            || row.has_messages_in(value)
    };
    (labels::of_row(&row.fields), row.fields.members().filter(|it| !is_read(it)).count())
}

fn function_tool(tool: Json<'_>) -> Option<String> {
    let outer = tool.fields();
    let function = match outer.first_of(&["function"]) {
        Some(function) => function.0.to_owned(),
        None => {
            let mut members = vec![format!(r#""name":{}"#, outer.first_of(&["name"])?.0)];
            members.extend(outer.get("description").map(|it| format!(r#""description":{}"#, it.0)));
            let schemas = [
                "parameters",
                "input_schema",
                "inputSchema",
                "parametersJsonSchema",
                "parameters_json_schema",
            ];
            let schema = schemas.iter().find_map(|key| outer.get(key));
            let schema = schema.map(|schema| schema.fields().get("json").unwrap_or(schema));
            members.extend(schema.map(|schema| format!(r#""parameters":{}"#, schema.0)));
            format!("{{{}}}", members.join(","))
        }
    };
    Some(format!(r#"{{"type":"function","function":{function}}}"#))
}

fn write_message(message: &Message<'_>) -> String {
    let role = match message.role() {
        Role::System => "system",
        Role::Assistant => "assistant",
        Role::Tool => "tool",
        Role::User | Role::Other => "user",
    };
    // Always a string, since templates add it to others and loaders want one type a column.
    let mut written = format!(r#"{{"role":"{role}","content":{}"#, quote(&content(message)));
    let mut add = |key: &str, value: &str| written.extend([",\"", key, "\":", value]);
    if let Some(reasoning) = Some(reasoning(message)).filter(|text| !text.is_empty()) {
        add("reasoning_content", &quote(&reasoning));
    }
    let calls: Vec<String> = calls(message).map(write_call).collect();
    if !calls.is_empty() {
        add("tool_calls", &format!("[{}]", calls.join(",")));
    }
    if message.role() == Role::Tool {
        add("tool_call_id", &json!(message.parts().iter().find_map(Part::call_id)).to_string());
    }
    written + message.mask().unwrap_or("") + "}"
}

fn write_call(call: &Part<'_>) -> String {
    let id = quote(call.call_id().unwrap_or_default());
    let (name, arguments) = (quote(&call.name.get()), quote(&call.text()));
    format!(
        r#"{{"id":{id},"type":"function","function":{{"name":{name},"arguments":{arguments}}}}}"#
    )
}

fn is_call(part: &Part<'_>) -> bool {
    part.kind() == PartKind::Call && part.syntax != CallSyntax::Prose
}

fn content(message: &Message<'_>) -> String {
    joined(message, |part| !is_call(part) && part.kind() != PartKind::Reasoning)
}

fn reasoning(message: &Message<'_>) -> String {
    joined(message, |part| part.kind() == PartKind::Reasoning)
}

fn joined(message: &Message<'_>, is_wanted: fn(&Part<'_>) -> bool) -> String {
    let texts = message.parts().iter().filter(|part| is_wanted(part)).map(Part::text);
    texts.filter(|text| !text.is_empty()).collect::<Vec<Cow<'_, str>>>().join("\n\n")
}
