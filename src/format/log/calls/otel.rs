//! OpenTelemetry's GenAI spans and events: OTLP's JSON, or what an SDK prints. The messages are in
//! `gen_ai.input.messages`, or by earlier conventions in an event or in attributes of their own.

use std::collections::{BTreeMap, VecDeque};

use super::call::{Call, opened, usage_of};
use super::joiner::Joiner;
use crate::format::container::records::Record;
use crate::format::json::{Json, Object};
use crate::format::log::reader::{Found, LogDialect, LogReader};
use crate::text::escapes::quote;

const SPAN_KEYS: [&str; 2] = ["spanId", "span_id"];
const TIME_KEYS: [&str; 7] = [
    "startTimeUnixNano",
    "start_time",
    "startTime",
    "timeUnixNano",
    "timestamp",
    "observedTimeUnixNano",
    "observed_timestamp",
];
/// The operations that are one call to a model. An agent's span sums several up.
const CALLS: [&str; 3] = ["chat", "text_completion", "generate_content"];
/// Steps in the names of OpenInference's attributes that stand for nothing in a message.
const WRAPPERS: [&str; 3] = ["message", "tool_call", "message_content"];
const DEEPEST: usize = 64;

pub(crate) const OTEL: LogDialect = LogDialect {
    title: "an OpenTelemetry trace",
    advice: "turn on the capture of content, as OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT does, and export the spans and logs that then have it",
    wrote_record: |record| {
        record.first_of(&["resourceSpans", "resourceLogs"]).is_some()
            || (record.get("attributes").is_some()
                && record.get("messages").is_none()
                && id_in(record, &SPAN_KEYS).is_some())
    },
    reader: || Box::<Reader>::default(),
};

/// The plain JSON of each attribute, by its name.
type Attributes = BTreeMap<String, String>;

#[derive(Default)]
struct Reader {
    joiner: Joiner,
    /// By span, the calls whose messages come an event at a time, until their response does.
    open: BTreeMap<String, Call>,
    open_bytes: usize,
}

impl LogReader for Reader {
    fn add(&mut self, Record { line, fields, .. }: &Record<'_>, found: &mut Found) {
        let within = |[resources, scopes, own]: [&'static str; 3]| {
            fields
                .objects(resources)
                .flat_map(move |resource| resource.objects(scopes))
                .flat_map(move |scope| scope.objects(own))
        };
        let spans = within(["resourceSpans", "scopeSpans", "spans"]);
        let events = within(["resourceLogs", "scopeLogs", "logRecords"]);
        let mut calls = Vec::new();
        let mut signals = Vec::from_iter(spans.chain(events));
        if signals.is_empty() {
            signals.push(fields.clone());
        }
        for signal in signals {
            let attributes = attributes_of(&signal);
            if role_of_event(&signal, &attributes).is_some() {
                calls.extend(self.add_event(*line, &signal, &attributes));
            } else {
                calls.push(call_of(*line, &signal, attributes));
            }
        }
        self.joiner.add(calls, found);
    }

    fn held(&self) -> usize {
        self.joiner.held() + self.open_bytes
    }

    fn finish(&mut self, found: &mut Found) {
        for call in std::mem::take(&mut self.open).into_values() {
            self.joiner.add(vec![Call { has_failed: true, ..call }], found);
        }
        std::mem::take(&mut self.joiner).finish(found);
    }
}

impl Reader {
    /// Gives the call that `event` completes, if it does.
    fn add_event(
        &mut self,
        line: usize,
        event: &Object<'_>,
        attributes: &Attributes,
    ) -> Option<Call> {
        let span = id_in(event, &SPAN_KEYS).unwrap_or_default();
        let mut call =
            self.open.remove(&span).unwrap_or_else(|| call_of(line, event, Attributes::new()));
        if call.lines.last() != Some(&line) {
            call.lines.push(line);
        }
        let known = call.input.len();
        if add_message(&mut call, event, attributes) {
            self.open_bytes -= call.input.iter().map(String::len).sum::<usize>();
            return Some(call);
        }
        self.open_bytes += call.input[known..].iter().map(String::len).sum::<usize>();
        self.open.insert(span, call);
        None
    }
}

fn id_in(signal: &Object<'_>, keys: &[&str]) -> Option<String> {
    signal.id(keys).or_else(|| signal.object("context").id(keys)).map(String::from)
}

fn attributes_of(signal: &Object<'_>) -> Attributes {
    let mut attributes = Attributes::new();
    for pair in signal.objects("attributes") {
        attributes.extend(
            pair.string("key").map(|key| (key.into_owned(), plain(&pair.object("value"), DEEPEST))),
        );
    }
    attributes.extend(
        signal
            .object("attributes")
            .members()
            .map(|(key, value)| (key.to_owned(), value.0.to_owned())),
    );
    attributes
}

/// The JSON that a typed `value` of OTLP stands for.
fn plain(value: &Object<'_>, depth: usize) -> String {
    let Some((kind, inner)) = value.members().next().filter(|_| depth > 0) else {
        return "null".to_owned();
    };
    let values = inner.fields().objects("values");
    match kind {
        "arrayValue" => {
            format!("[{}]", Vec::from_iter(values.map(|value| plain(&value, depth - 1))).join(","))
        }
        "kvlistValue" => {
            let member = |pair: Object<'_>| {
                Some(format!(
                    "\"{}\":{}",
                    pair.raw("key")?,
                    plain(&pair.object("value"), depth - 1)
                ))
            };
            format!("{{{}}}", Vec::from_iter(values.filter_map(member)).join(","))
        }
        _ => inner.0.to_owned(),
    }
}

/// The call that a span or an event describes. It has no input if there is none.
fn call_of(line: usize, signal: &Object<'_>, mut attributes: Attributes) -> Call {
    let mut call = Call {
        lines: vec![line],
        id: id_in(signal, &["traceId", "trace_id"]),
        time: time_of(signal),
        ..Call::default()
    };
    let operation = attributes.get("gen_ai.operation.name");
    if operation.is_some_and(|name| !CALLS.contains(&name.trim_matches('"'))) {
        return call;
    }
    for event in signal.objects("events").chain(signal.objects("span_events")) {
        let own = attributes_of(&event);
        if role_of_event(&event, &own).is_some() {
            add_message(&mut call, &event, &own);
        } else {
            attributes.extend(own);
        }
    }
    let get =
        |keys: &[&str]| keys.iter().find_map(|key| attributes.get(*key)).map(|json| Json(json));
    if let Some(input) = get(&["gen_ai.input.messages"]) {
        call.input.clear();
        call.output.clear();
        call.input.extend(get(&["gen_ai.system_instructions"]).map(system_message));
        let input = opened(input);
        if Json(&input).is_array() {
            call.input.extend(with_call_ids(Json(&input)));
        } else {
            // A limit on the length of attributes leaves a string, for which the run is refused.
            call.input.push(input.into_owned());
        }
        let output = get(&["gen_ai.output.messages"]).map(opened).unwrap_or_default();
        call.output.extend(Json(&output).elements().first().map(|first| first.0.to_owned()));
        call.is_unread = Json(&output).is_string();
    } else if call.input.is_empty() {
        let numbered = |prefixes: [&'static str; 2]| {
            prefixes.into_iter().flat_map(|prefix| numbered(&attributes, prefix))
        };
        call.input.extend(numbered(["gen_ai.prompt.", "llm.input_messages."]));
        call.output.extend(numbered(["gen_ai.completion.", "llm.output_messages."]).next());
    }
    call.tools = get(&["gen_ai.tool.definitions"]).map(|tools| opened(tools).into_owned());
    call.session =
        get(&["gen_ai.conversation.id", "session.id"]).and_then(Json::scalar).map(String::from);
    call.note_model(get(&["gen_ai.response.model", "gen_ai.request.model", "llm.model_name"]));
    call.has_failed = get(&["error.type"]).is_some();
    let count =
        |keys: &[&str]| get(keys).and_then(|count| count.scalar()?.parse().ok()).unwrap_or(0);
    call.usage = usage_of(
        count(&[
            "gen_ai.usage.input_tokens",
            "gen_ai.usage.prompt_tokens",
            "llm.token_count.prompt",
        ]),
        count(&[
            "gen_ai.usage.cache_read.input_tokens",
            "gen_ai.usage.cache_read_input_tokens",
            "llm.token_count.prompt_details.cache_read",
        ]),
        count(&[
            "gen_ai.usage.output_tokens",
            "gen_ai.usage.completion_tokens",
            "llm.token_count.completion",
        ]),
    );
    call
}

/// As JSON. A count of nanoseconds is cut to the milliseconds.
fn time_of(signal: &Object<'_>) -> Option<String> {
    let time = signal.first_of(&TIME_KEYS)?;
    let digits = time.0.trim_matches('"');
    let is_count = digits.len() > 13
        && !digits.starts_with('0')
        && digits.bytes().all(|byte| byte.is_ascii_digit());
    Some(if is_count { &digits[..13] } else { time.0 }.to_owned())
}

fn system_message(instructions: Json<'_>) -> String {
    let instructions = opened(instructions);
    let key = if instructions.starts_with('[') { "parts" } else { "content" };
    format!(r#"{{"role":"system","{key}":{instructions}}}"#)
}

/// The messages of `input`. Some instrumentations of the Responses API give an earlier call the id
/// of its item, while its result names that of the call.
fn with_call_ids(input: Json<'_>) -> Vec<String> {
    let mut messages: Vec<String> = Vec::new();
    let mut misnamed = VecDeque::new();
    for (message, fields) in input.elements_with_fields() {
        messages.push(message.0.to_owned());
        for part in fields.objects("parts") {
            match (part.kind(), part.get("id")) {
                ("tool_call", Some(Json(id))) if id.starts_with("\"fc_") => {
                    misnamed.push_back((messages.len() - 1, id))
                }
                ("tool_call_response", Some(Json(id))) if id.starts_with("\"call_") => {
                    if let Some((index, wrong)) = misnamed.pop_front() {
                        messages[index] = messages[index].replace(wrong, id);
                    }
                }
                _ => {}
            }
        }
    }
    messages
}

/// The role in the name of an event that is one message, or `choice` for a response.
fn role_of_event(event: &Object<'_>, attributes: &Attributes) -> Option<&'static str> {
    let name = event.first_of(&["eventName", "event_name", "name"]).map(|name| name.0);
    let name = attributes.get("event.name").map(String::as_str).or(name)?;
    let role = name.trim_matches('"').strip_prefix("gen_ai.")?.trim_end_matches(".message");
    ["system", "developer", "user", "assistant", "tool", "choice"]
        .into_iter()
        .find(|known| *known == role)
}

/// Adds the message that `event` is to `call`. Returns whether it is the response.
fn add_message(call: &mut Call, event: &Object<'_>, attributes: &Attributes) -> bool {
    let role = role_of_event(event, attributes).unwrap_or_default();
    let body =
        match event.get("body").or(attributes.get("gen_ai.event.content").map(|json| Json(json))) {
            Some(body) if body.fields().first_of(&["kvlistValue", "stringValue"]).is_some() => {
                plain(&body.fields(), DEEPEST)
            }
            Some(body) => body.0.to_owned(),
            None => {
                let members = attributes
                    .iter()
                    .map(|(key, value)| format!("{}:{}", quote(key), opened(Json(value))));
                format!("{{{}}}", Vec::from_iter(members).join(","))
            }
        };
    let body = opened(Json(&body));
    let body = Json(&body).fields();
    let is_response = role == "choice";
    let message = body.get("message").filter(|_| is_response);
    let fields = message.map_or(body, Json::fields);
    let content = fields.get("content").or(message.filter(|_| fields.is_empty()));
    // Without the capture of content, events have only roles and ids.
    if content.is_some()
        || fields
            .objects("tool_calls")
            .any(|call| call.object("function").get("arguments").is_some())
    {
        let message = format!(
            r#"{{"role":"{}","content":{},"tool_calls":{},"tool_call_id":{}}}"#,
            if is_response { "assistant" } else { role },
            content.map_or("null", |content| content.0),
            fields.json("tool_calls"),
            fields.json("id"),
        );
        if is_response { call.output.push(message) } else { call.input.push(message) }
    }
    is_response
}

/// The messages in attributes such as `PREFIX.0.role` and `PREFIX.0.tool_calls.0.name`.
fn numbered(attributes: &Attributes, prefix: &str) -> Vec<String> {
    let mut paths = Vec::new();
    for (name, json) in attributes {
        if let Some(path) = name
            .strip_prefix(prefix)
            .filter(|path| path.starts_with(|first: char| first.is_ascii_digit()))
        {
            let steps = path.split('.').filter(|step| !WRAPPERS.contains(step)).take(DEEPEST);
            paths.push((
                steps.map(|step| if step == "contents" { "content" } else { step }).collect(),
                json.as_str(),
            ));
        }
    }
    Json(&nested(&paths, 0)).elements().iter().map(|message| message.0.to_owned()).collect()
}

/// The JSON that has each value at its path, of which `depth` steps have been taken.
fn nested(paths: &[(Vec<&str>, &str)], depth: usize) -> String {
    let mut members = Vec::new();
    for group in paths.chunk_by(|(one, _), (other, _)| one.get(depth) == other.get(depth)) {
        match group[0].0.get(depth) {
            Some(step) => {
                members.push((step.parse::<usize>().ok(), *step, nested(group, depth + 1)))
            }
            None => return group[0].1.to_owned(),
        }
    }
    members.sort();
    if members.iter().all(|(index, ..)| index.is_some()) {
        return format!(
            "[{}]",
            Vec::from_iter(members.into_iter().map(|(.., json)| json)).join(",")
        );
    }
    let members = members.iter().map(|(_, key, json)| format!("{}:{json}", quote(key)));
    format!("{{{}}}", Vec::from_iter(members).join(","))
}
