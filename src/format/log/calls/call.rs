//! One call to a model, from its request and its response in any API's spelling.

use std::borrow::Cow;

use super::streamed;
use crate::format::json::{Json, Object};
use crate::format::log::run::chat_message;

const SYSTEM_KEYS: [&str; 4] =
    ["system", "instructions", "systemInstruction", "system_instruction"];
pub(super) const INPUT_KEYS: [&str; 3] = ["messages", "input", "contents"];
/// Claude Code opens its system prompt with this, and changes the rest of that text in each call.
const BILLING_HEADER: &str = "x-anthropic-billing-header";
/// How many envelopes may stand around a request or a response.
const DEEPEST: usize = 3;

/// Messages, tools, the usage and the time are JSON.
#[derive(Default)]
pub(super) struct Call {
    /// Most calls are on one line, but some are an event for each message.
    pub lines: Vec<usize>,
    /// The id of its trace, or its own.
    pub id: Option<String>,
    /// Calls of different sessions are never joined.
    pub session: Option<String>,
    pub time: Option<String>,
    pub model: Option<String>,
    pub usage: Option<String>,
    pub tools: Option<String>,
    pub input: Vec<String>,
    pub output: Vec<String>,
    /// The id under which the provider stores the history up to and with this response.
    pub stored_as: Option<String>,
    /// That of the stored history which `input` follows.
    pub follows: Option<String>,
    pub has_failed: bool,
    /// It has a response, in a form that is not known.
    pub is_unread: bool,
}

/// The JSON in `value`, if it is a string that holds an object or a list. Otherwise itself.
pub(super) fn opened(value: Json<'_>) -> Cow<'_, str> {
    let holds_json = value.escaped().is_some_and(|raw| raw.starts_with(['{', '[']));
    match value.string().filter(|_| holds_json) {
        Some(text) if Json::parse(text.as_bytes()).is_ok() => text.trim_end().to_owned().into(),
        _ => value.0.into(),
    }
}

/// A usage in which `input` includes what was `cached`.
pub(super) fn usage_of(input: usize, cached: usize, output: usize) -> Option<String> {
    (input > 0).then(|| {
        format!(
            r#"{{"input_tokens":{input},"cached_input_tokens":{cached},"output_tokens":{output}}}"#
        )
    })
}

impl Call {
    /// Adds a whole request, its messages, one message or a prompt.
    pub fn add_request(&mut self, request: Json<'_>) {
        self.add_request_within(request, DEEPEST);
    }

    fn add_request_within(&mut self, request: Json<'_>, depth: usize) {
        let request = opened(request);
        let request = Json(&request);
        let fields = request.fields();
        if request.is_string() {
            self.input.push(chat_message("user", request.0));
        } else if request.is_array() {
            self.input.extend(request.elements().iter().map(|message| message.0.to_owned()));
        } else if fields.get("role").is_some() {
            self.input.push(request.0.to_owned());
        } else if depth > 0 {
            self.add_settings(&fields);
            if let Some(inner) = fields.first_of(&INPUT_KEYS).or(fields.first_of(&["body"])) {
                self.add_request_within(inner, depth - 1);
            }
        }
    }

    /// Takes what a request has beside its messages.
    pub fn add_settings(&mut self, request: &Object<'_>) {
        if let Some(system) = request.first_of(&SYSTEM_KEYS) {
            self.add_system(system);
        }
        if let Some(tools) = request.first_of(&["tools", "functions"]) {
            self.tools = Some(opened(tools).into_owned());
        }
        self.note_model(request.get("model"));
        if let Some(conversation) = request.get("conversation") {
            let id = conversation.fields().get("id").unwrap_or(conversation);
            self.stored_as = id.string().map(String::from);
            self.follows.clone_from(&self.stored_as);
        } else if let Some(previous) = request.id(&["previous_response_id"]) {
            self.follows = Some(previous.into_owned());
        }
    }

    fn add_system(&mut self, system: Json<'_>) {
        let is_said = |block: &Json<'_>| {
            !block.fields().raw("text").is_some_and(|text| text.starts_with(BILLING_HEADER))
        };
        self.input.push(if let Some(Json(parts)) = system.fields().get("parts") {
            format!(r#"{{"role":"system","parts":{parts}}}"#)
        } else if system.is_array() {
            let blocks = system.elements().into_iter().filter(is_said).map(|block| block.0);
            chat_message("system", &format!("[{}]", Vec::from_iter(blocks).join(",")))
        } else {
            chat_message("system", system.0)
        });
    }

    pub fn note_model(&mut self, model: Option<Json<'_>>) {
        if let Some(model) = model.and_then(Json::string).filter(|model| !model.is_empty()) {
            self.model = Some(model.into_owned());
        }
    }

    /// Adds a whole response, its stream, its messages or its text.
    pub fn add_response(&mut self, response: Json<'_>) {
        let is_known = self.add_response_within(response, DEEPEST);
        self.is_unread = !is_known && !self.has_failed;
    }

    /// Returns whether it is in a known form.
    fn add_response_within(&mut self, logged: Json<'_>, depth: usize) -> bool {
        let json = opened(logged);
        let json = streamed::assembled(Json(&json)).map_or(json.clone(), Cow::Owned);
        let response = Json(&json);
        let fields = response.fields();
        self.note_model(
            fields
                .first_of(&["model", "modelVersion"])
                .filter(|_| fields.first_of(&["usage", "usageMetadata"]).is_some()),
        );
        if let Some(usage) = fields.first_of(&["usage", "usageMetadata"]) {
            self.usage = Some(usage.0.to_owned());
        }
        if let Some(time) = fields.first_of(&["created", "created_at"]) {
            self.time.get_or_insert_with(|| time.0.to_owned());
        }
        let is_message = |item: &Object<'_>| {
            item.get("role").is_some()
                || item.first_of(&["call_id", "summary"]).and(item.get("type")).is_some()
        };
        let first_choice = |key, inner| fields.objects(key).next()?.get(inner);
        if let Some(message) =
            first_choice("choices", "message").or_else(|| first_choice("candidates", "content"))
        {
            self.add_message(message);
        } else if let Some(items) = fields.get("output").filter(|output| output.is_array()) {
            self.output.extend(items.elements().iter().map(|item| item.0.to_owned()));
            self.stored_as = self.stored_as.take().or(fields.id(&["id"]).map(String::from));
        } else if is_message(&fields) || fields.get("tool_calls").is_some() {
            self.add_message(response);
        } else if response.elements_with_fields().any(|(_, item)| is_message(&item)) {
            self.output.extend(response.elements().iter().map(|item| item.0.to_owned()));
        } else if response
            .elements_with_fields()
            .any(|(_, block)| matches!(block.kind(), "text" | "tool_use"))
        {
            self.output.push(chat_message("assistant", response.0));
        } else if fields.get("error").is_some() {
            self.has_failed = true;
        } else if let Some(body) = fields.first_of(&["body", "body_raw"]).filter(|_| depth > 0) {
            return self.add_response_within(body, depth - 1);
        } else if response.is_string() && !self.has_failed {
            self.output.push(chat_message("assistant", response.0));
        } else {
            return response.is_empty();
        }
        true
    }

    /// Adds a message that may leave its role unsaid.
    fn add_message(&mut self, message: Json<'_>) {
        let fields = message.fields();
        self.output.push(match message.0.strip_suffix('}') {
            Some(members) if !fields.is_empty() && fields.first_of(&["role", "type"]).is_none() => {
                format!(r#"{members},"role":"assistant"}}"#)
            }
            _ => message.0.to_owned(),
        });
    }
}
