//! Langfuse's exports: traces with their observations, pages of its API, or an observation a
//! record. A generation is a call.

use super::call::{Call, opened, usage_of};
use super::joiner::Joiner;
use crate::format::container::records::Record;
use crate::format::json::{Json, Object};
use crate::format::log::reader::{Found, LogDialect, LogReader, NO_MESSAGES};
use crate::format::log::run::chat_message;
use crate::text::escapes::quote;

const TRACE_KEYS: [&str; 2] = ["traceId", "trace_id"];
const TIME_KEYS: [&str; 2] = ["startTime", "start_time"];
const SESSION_KEYS: [&str; 2] = ["sessionId", "session_id"];

pub(crate) const LANGFUSE: LogDialect = LogDialect {
    title: "a Langfuse export",
    advice: "export the observations, with their input and output",
    wrote_record: |record| {
        is_trace(record)
            || observations_in(record)
                .next()
                .is_some_and(|first| is_observation(&first) || is_trace(&first))
            || is_observation(record)
    },
    reader: || Box::<Reader>::default(),
};

fn is_observation(fields: &Object<'_>) -> bool {
    let kinds = [
        "GENERATION",
        "SPAN",
        "EVENT",
        "AGENT",
        "TOOL",
        "CHAIN",
        "RETRIEVER",
        "EVALUATOR",
        "EMBEDDING",
        "GUARDRAIL",
    ];
    kinds.contains(&fields.kind()) && fields.first_of(&TRACE_KEYS).is_some()
}

fn is_trace(fields: &Object<'_>) -> bool {
    fields.get("timestamp").and(fields.any_of(&["htmlPath", "bookmarked"])).is_some()
        && fields.get("messages").is_none()
}

fn observations_in<'a>(record: &Object<'a>) -> impl Iterator<Item = Object<'a>> {
    let own = record.first_of(&["observations", "data"]);
    let list = own.or_else(|| record.object("trace").get("observations"));
    list.into_iter().flat_map(Json::elements_with_fields).map(|(_, fields)| fields)
}

#[derive(Default)]
struct Reader(Joiner);

impl LogReader for Reader {
    fn add(&mut self, Record { line, fields, .. }: &Record<'_>, found: &mut Found) {
        let mut calls = Vec::new();
        let traces = [fields.clone()].into_iter().chain(fields.objects("data").filter(is_trace));
        for trace in traces {
            let session =
                trace.id(&SESSION_KEYS).or_else(|| trace.object("trace").id(&SESSION_KEYS));
            let generations = observations_in(&trace)
                .chain([trace.clone()])
                .filter(|observation| observation.kind() == "GENERATION");
            for generation in generations {
                let session = generation.id(&SESSION_KEYS).or(session.clone()).map(String::from);
                calls.push(Call { lines: vec![*line], session, ..call_of(&generation) });
            }
        }
        if calls.is_empty() {
            found.skip(*line, NO_MESSAGES);
        }
        self.0.add(calls, found);
    }

    fn held(&self) -> usize {
        self.0.held()
    }

    fn finish(&mut self, found: &mut Found) {
        std::mem::take(&mut self.0).finish(found);
    }
}

fn call_of(generation: &Object<'_>) -> Call {
    let mut call = Call {
        id: generation.id(&TRACE_KEYS).map(String::from),
        time: generation.first_of(&TIME_KEYS).map(|time| time.0.to_owned()),
        has_failed: generation.raw("level") == Some("ERROR"),
        ..Call::default()
    };
    if let Some(input) = generation.first_of(&["input"]) {
        call.add_request(input);
    }
    take_out_tools(&mut call);
    if let Some(output) = generation.first_of(&["output"]) {
        call.add_response(output);
        // What a model wrote as JSON is stored as that JSON.
        if std::mem::take(&mut call.is_unread) {
            let text = output.string().unwrap_or_else(|| output.text().get().into_owned().into());
            call.output.push(chat_message("assistant", &quote(&text)));
        }
    }
    call.note_model(generation.first_of(&["model", "provided_model_name", "providedModelName"]));
    if let Some(usage) = generation.first_of(&["usageDetails", "usage_details", "usage"]) {
        call.usage = usage_in(&Json(&opened(usage)).fields()).or(call.usage.take());
    }
    call
}

/// The integration with LangChain lists a request's tools after its messages.
fn take_out_tools(call: &mut Call) {
    let mut tools = Vec::new();
    while let Some(last) = call.input.last().map(|last| Json(last).fields())
        && last.raw("role") == Some("tool")
        && last.get("tool_call_id").is_none()
        && let Some(schema) = last
            .get("content")
            .filter(|schema| schema.fields().first_of(&["function", "input_schema"]).is_some())
    {
        tools.push(schema.0.to_owned());
        call.input.pop();
    }
    if !tools.is_empty() {
        tools.reverse();
        call.tools = Some(format!("[{}]", tools.join(",")));
    }
}

/// Langfuse counts each token under one key, and adds up those that say `input` or `output`.
fn usage_in(details: &Object<'_>) -> Option<String> {
    let sum = |words: &[&str]| {
        let named =
            details.members().filter(|(key, _)| words.iter().any(|word| key.contains(word)));
        named.filter_map(|(_, count)| count.scalar()?.parse().ok()).fold(0, usize::saturating_add)
    };
    usage_of(sum(&["input"]), sum(&["cache_read", "cached"]), sum(&["output"]))
}
