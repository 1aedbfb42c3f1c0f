//! Logs of API calls, as gateways and proxies write them: a request and its response in each record.

use super::call::{Call, INPUT_KEYS, opened};
use super::joiner::Joiner;
use super::streamed;
use crate::format::container::records::Record;
use crate::format::json::{Json, Object};
use crate::format::log::reader::{Found, LogDialect, LogReader};

const REQUEST_KEYS: [&str; 5] =
    ["request", "request_body", "requestBody", "proxy_server_request", "body"];
const RESPONSE_KEYS: [&str; 4] = ["response", "response_body", "responseBody", "response_obj"];
const TIME_KEYS: [&str; 6] = ["startTime", "start_time", "timestamp", "created_at", "time", "ts"];

pub(crate) const API_CALLS: LogDialect = LogDialect {
    title: "a log of API calls",
    advice: "have the gateway log the messages of its chat calls",
    wrote_record,
    reader: || Box::<Reader>::default(),
};

/// A dataset may have a `response` too, so it must be the API's own, an error, or beside a request.
fn wrote_record(record: &Object<'_>) -> bool {
    let has_response = record.members().any(|(key, _)| RESPONSE_KEYS.contains(&key));
    let is_exchange = has_response || record.get("request").is_some();
    if !is_exchange || record.get("responses_create_params").is_some() {
        return false;
    } else if record.get("call_type").is_some() {
        return true;
    }
    let request = request_of(record).map(body_of);
    let is_apart = request.is_some();
    let request =
        request.as_deref().map_or_else(|| record.clone(), |request| Json(request).fields());
    let response = record.first_of(&RESPONSE_KEYS).map(body_of).unwrap_or_default();
    let fields = Json(&response).fields();
    let names_model = request.get("model").is_some();
    let is_of_chat = fields.first_of(&["choices", "candidates"]).is_some();
    let is_of_anthropic = fields.get("content").is_some()
        && (names_model || fields.kind() == "message" || fields.get("stop_reason").is_some());
    // A dataset in this format has such a pair, with no more than the two lists.
    let is_of_responses =
        fields.get("output").is_some() && (names_model || fields.raw("object") == Some("response"));
    let is_any_response = is_apart && request.get("messages").is_some() && !response.is_empty();
    request.first_of(&INPUT_KEYS).is_some()
        && (is_of_chat
            || is_of_anthropic
            || is_of_responses
            || is_any_response
            || streamed::is_stream(Json(&response))
            || (names_model && (fields.get("error").is_some() || has_failed(record))))
}

/// The request, unless the record has its messages at the top.
fn request_of<'a>(record: &Object<'a>) -> Option<Json<'a>> {
    record.first_of(&REQUEST_KEYS).filter(|_| record.first_of(&INPUT_KEYS).is_none())
}

/// What stands inside any HTTP envelope or quotes.
fn body_of(logged: Json<'_>) -> std::borrow::Cow<'_, str> {
    opened(logged.fields().first_of(&["body", "body_raw"]).unwrap_or(logged))
}

fn has_failed(record: &Object<'_>) -> bool {
    let is_bad = |holder: &Object<'_>| {
        ["status", "status_code"].iter().any(|key| holder.number(key) >= Some(400))
    };
    record.first_of(&["error", "error_str", "exception"]).is_some_and(|error| error.0 != "false")
        || record.raw("status") == Some("failure")
        || is_bad(record)
        || is_bad(&record.object("response"))
}

#[derive(Default)]
struct Reader(Joiner);

impl LogReader for Reader {
    fn add(&mut self, Record { line, fields, .. }: &Record<'_>, found: &mut Found) {
        let mut call =
            Call { lines: vec![*line], has_failed: has_failed(fields), ..Call::default() };
        call.id = fields.id(&["id", "request_id", "custom_id"]).map(String::from);
        call.time = fields.first_of(&TIME_KEYS).map(|time| time.0.to_owned());
        call.usage = fields.first_of(&["usage"]).map(|usage| usage.0.to_owned());
        // LiteLLM logs embeddings, images and speech in the same way.
        let kind = fields.raw("call_type").unwrap_or("completion");
        let is_chat = ["completion", "responses", "messages", "generate_content", "pass_through"]
            .iter()
            .any(|word| kind.contains(word));
        if let Some(request) = request_of(fields).filter(|_| is_chat) {
            call.add_request(request);
        } else if let Some(messages) = fields.first_of(&INPUT_KEYS).filter(|_| is_chat) {
            call.add_settings(&fields.object("model_parameters"));
            call.add_settings(fields);
            call.add_request(messages);
        }
        if let Some(response) = fields.first_of(&RESPONSE_KEYS) {
            call.add_response(response);
        }
        self.0.add(vec![call], found);
    }

    fn held(&self) -> usize {
        self.0.held()
    }

    fn finish(&mut self, found: &mut Found) {
        std::mem::take(&mut self.0).finish(found);
    }
}
