//! Writing neutral messages as a plain OpenAI chat row, whatever format they came from.

mod fields;

use std::borrow::Cow;

pub(crate) use fields::{Selection, kept_fields, selection};
use serde_json::json;

use super::Hints;
use super::container::parsed_row::ParsedRow;
use super::dialect::shared::labels;
use super::json::Json;
use crate::text::escapes::{minify, quote};
use crate::transcript::{Answer, CallSyntax, Message, Part, PartKind, Role, Transcript};

/// All that the rows of one transcript have in common.
#[derive(Default)]
pub(crate) struct Layout {
    /// A completion follows its prompt, whose own responses are masked. Answers that are compared
    /// or labelled stay apart from it, under the keys that TRL reads.
    pub answers: Vec<Answer<'static>>,
    /// A label says whether its completion is good or bad.
    pub is_labelled: bool,
    /// Other members of the row, each after a comma.
    pub fields: String,
    /// Arguments that are an object are written as one, and not as a string.
    pub has_objects: bool,
}

impl Layout {
    /// One line of JSON, without its line end. A tool message must hold one result, and a call
    /// must have an id.
    pub fn write(&self, id: &str, messages: &[Message<'_>]) -> String {
        let list = |all: &[Message<'_>]| {
            Vec::from_iter(all.iter().map(|message| write_message(message, self.has_objects)))
                .join(",")
        };
        let lists = match &*self.answers {
            [] => format!(r#""messages":[{}]"#, list(messages)),
            [("completion", completion)] if !self.is_labelled => {
                let mut all = messages.to_vec();
                let responses = all.iter_mut().filter(|message| {
                    message.role() == Role::Assistant && message.mask().is_none()
                });
                responses.for_each(|response| response.set_mask(Some(labels::OFF)));
                all.extend_from_slice(completion);
                format!(r#""messages":[{}]"#, list(&all))
            }
            answers => {
                let answers =
                    answers.iter().map(|(name, answer)| format!(r#","{name}":[{}]"#, list(answer)));
                format!(r#""prompt":[{}]{}"#, list(messages), String::from_iter(answers))
            }
        };
        format!(r#"{{"id":{},{lists}{}}}"#, quote(id), self.fields)
    }
}

/// What a trainer takes from an OpenAI row, each as JSON.
pub(crate) struct Written {
    /// Its list of messages, or one such list for each answer.
    pub conversations: Vec<String>,
    pub tools: Option<String>,
    /// What it passes to the template beside them.
    pub variables: Option<String>,
}

/// None if the messages and answers of `row` are not all written as messages.
pub(crate) fn written(row: &[u8], hints: Hints<'_>) -> Option<Written> {
    let row = ParsedRow::parse_at(row, hints.messages_path).ok()?;
    let prompt = row.items()?;
    let mut calls = prompt.iter().flat_map(|item| item.fields.list("tool_calls"));
    if calls.any(Json::is_string) {
        return None;
    }
    let with = |answer: &[Json<'_>]| {
        let all = prompt.iter().map(|item| item.json).chain(answer.iter().copied());
        let is_written = answer.iter().all(|message| message.fields().get("role").is_some());
        is_written.then(|| format!("[{}]", Vec::from_iter(all.map(|message| message.0)).join(",")))
    };
    let answers = row.answers().iter().map(|answer| with(&answer.items));
    let conversations =
        answers.chain(row.answers().is_empty().then(|| with(&[]))).collect::<Option<_>>()?;
    // A column of tools is often a string of JSON.
    let json = |key| {
        Some(row.request().first_of(&[key])?.text().laid_out().into_owned())
            .filter(|json| json != "[]")
    };
    Some(Written { conversations, tools: json("tools"), variables: json("chat_template_kwargs") })
}

/// The size of `message` once it is written, when its texts have become one.
pub(crate) fn written_size(message: &Message<'_>, transcript: &Transcript<'_>) -> usize {
    let counter = transcript.counter();
    let calls: usize = calls(message).map(Part::tokens).sum();
    let texts = [content(message), reasoning(message)];
    transcript.overhead
        + message.tool_overhead(counter)
        + calls
        + texts.iter().map(|text| counter.count(text)).sum::<usize>()
}

/// Whether a trainer is told to pass `message` over.
pub(crate) fn is_masked(message: &Message<'_>) -> bool {
    message.mask().is_some_and(labels::is_off)
}

/// The calls of `message` that are not written as text.
pub(crate) fn calls<'m, 'a>(message: &'m Message<'a>) -> impl Iterator<Item = &'m Part<'a>> {
    message.parts().iter().filter(|part| is_call(part))
}

/// The name and the arguments of each call in JSON that holds both, as ShareGPT's does.
pub(crate) fn open_envelope(envelope: &str) -> Option<Vec<(String, String)>> {
    let json = Json::parse(envelope.as_bytes()).ok()?;
    let calls = if json.is_array() { json.elements() } else { vec![json] };
    let open = |call: Json<'_>| {
        let fields = call.fields();
        let arguments = fields.get("arguments").or_else(|| fields.get("parameters"));
        let arguments =
            arguments.map_or("{}".into(), |value| value.string().unwrap_or(value.0.into()));
        Some((fields.string("name")?.into_owned(), arguments.into_owned()))
    };
    calls.into_iter().map(open).collect::<Option<Vec<_>>>().filter(|calls| !calls.is_empty())
}

fn write_message(message: &Message<'_>, has_objects: bool) -> String {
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
    let calls: Vec<String> = calls(message).map(|call| write_call(call, has_objects)).collect();
    if !calls.is_empty() {
        add("tool_calls", &format!("[{}]", calls.join(",")));
    }
    if message.role() == Role::Tool {
        add("tool_call_id", &json!(message.parts().iter().find_map(Part::call_id)).to_string());
    }
    written + message.mask().unwrap_or("") + "}"
}

fn write_call(call: &Part<'_>, has_objects: bool) -> String {
    let id = quote(call.call_id().unwrap_or_default());
    let name = quote(&call.name.get());
    let text = call.text();
    let is_object =
        has_objects && Json::parse(text.as_bytes()).is_ok_and(|json| json.0.starts_with('{'));
    let arguments = if is_object { minify(&text) } else { quote(&text) };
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

/// Tool schemas in OpenAI's form, and how many entries were not functions and are left out.
pub(crate) fn function_tools<'t>(tools: &'t str) -> (Option<String>, usize) {
    let list =
        Json::parse(tools.as_bytes()).ok().map(|json| json.fields().get("tools").unwrap_or(json));
    let Some(list) = list.filter(|list| list.is_array()) else {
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

fn function_tool(tool: Json<'_>) -> Option<String> {
    let outer = tool.fields();
    let function = match outer.first_of(&["function"]) {
        Some(function) => function.0.to_owned(),
        None => {
            let mut members = vec![format!(r#""name":{}"#, outer.first_of(&["name"])?.0)];
            members.extend(
                outer.get("description").map(|text| format!(r#""description":{}"#, text.0)),
            );
            let schemas = [
                "parameters",
                "input_schema",
                "inputSchema",
                "parametersJsonSchema",
                "parameters_json_schema",
            ];
            let schema = outer.any_of(&schemas);
            let schema = schema.map(|schema| schema.fields().get("json").unwrap_or(schema));
            members.extend(schema.map(|schema| format!(r#""parameters":{}"#, schema.0)));
            format!("{{{}}}", members.join(","))
        }
    };
    Some(format!(r#"{{"type":"function","function":{function}}}"#))
}
