//! The Agent Trajectory Interchange Format: numbered steps, of which an agent's holds a response
//! and the results of its calls.

use super::Dialect;
use super::shared::{Located, Place, Site, Style, call_in, read_content, read_each, read_output};
use crate::format::json::{Json, Object, Splices};
use crate::format::{Item, ParsedRow, ReadError, Reading};
use crate::transcript::{CallSyntax, Part, PartKind, Role, Rules, Seal};

const STYLE: Style = Style {
    user_message: |message| format!(r#"{{"step_id":0,"source":"user","message":{message}}}"#),
    retouch: Some(renumbered),
    ..Style::chat(|items| items.iter().flat_map(|step| read_step(&step.fields)).collect())
};

pub(crate) struct Atif;

impl Dialect for Atif {
    fn detects(&self, row: &ParsedRow<'_>) -> bool {
        let is_step = |Item { fields, .. }: &Item<'_>| {
            fields.get("step_id").is_some()
                && matches!(fields.raw("source"), Some("system" | "user" | "agent"))
        };
        row.items().is_some_and(|steps| !steps.is_empty() && steps.iter().all(is_step))
    }

    fn read<'a>(&self, row: &ParsedRow<'a>) -> Result<Reading<'a>, ReadError> {
        let mut reading = read_each(row, STYLE, Rules::default())?;
        let tools = row.request().object("agent").first_of(&["tool_definitions"]);
        reading.conversation.tools = tools.map(Json::text);
        Ok(reading)
    }
}

fn renumbered(step: &str, place: Place) -> Option<String> {
    let id = Json(step).fields().get("step_id")?;
    Splices::applied(step, |splices| splices.replace(id.0, place.number.to_string())).ok()
}

fn read_step<'a>(step: &Object<'a>) -> Vec<Located<'a>> {
    let mut said = Located::new(match step.raw("source") {
        Some("agent") => Role::Assistant,
        Some("system") => Role::System,
        _ => Role::User,
    });
    if let Some(reasoning) = step.first_of(&["reasoning_content"]) {
        said.push(Part::reasoning(reasoning.text(), Seal::None), Site::String(reasoning));
    }
    read_content(&mut said, step.get("message"));
    for call in step.objects("tool_calls") {
        said.push(call_in(&call, ["tool_call_id", "function_name", "arguments"]), Site::Fixed);
    }
    let results: Vec<_> = step.object("observation").objects("results").collect();
    if said.message.role != Role::Assistant {
        for content in results.iter().filter_map(|result| result.first_of(&["content"])) {
            said.push(Part::new(PartKind::Other, content.text()), Site::Fixed);
        }
    } else if !results.is_empty() {
        return with_results(said, &results);
    } else if said
        .message
        .parts
        .iter()
        .all(|part| part.kind == PartKind::Text && part.text.is_blank())
    {
        // Some converters write a step for each event of a stream. No model was sent this one.
        said = Located::new(Role::Other);
        said.message.is_ignored = true;
    }
    vec![said]
}

fn with_results<'a>(mut response: Located<'a>, results: &[Object<'a>]) -> Vec<Located<'a>> {
    let parts = &mut response.message.parts;
    // With no call to name, the command is written in the message.
    if parts.iter().all(|part| part.kind != PartKind::Call)
        && let Some(text) = parts.iter_mut().rfind(|part| part.kind == PartKind::Text)
    {
        text.kind = PartKind::Call;
        text.syntax = CallSyntax::Prose;
    }
    let calls: Vec<_> = parts.iter().flat_map(|part| part.ids.iter().cloned()).collect();
    let read = |result: &Object<'a>| {
        let mut located = Located::new(Role::Tool);
        let ids = match result.id(&["source_call_id"]) {
            Some(id) => vec![id],
            // One screen of a terminal answers all the keys that were sent to it.
            None if results.len() == 1 => calls.clone(),
            None => Vec::new(),
        };
        read_output(&mut located, PartKind::Result, ids, result.get("content"), None);
        located
    };
    [response].into_iter().chain(results.iter().map(read)).collect()
}
