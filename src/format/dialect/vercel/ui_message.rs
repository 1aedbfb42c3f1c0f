//! `UIMessage`: one assistant message holds all the steps of a reply, each call with its result.
//! A step is read as a response and a message of results. No new message can stand between two
//! steps, so a block joins a prompt, as where roles alternate.

use super::model_message::read_value;
use crate::format::dialect::Dialect;
use crate::format::dialect::shared::{
    Located, Place, Site, Style, media, message_of, read_content, read_content_with, read_each,
    read_element, role_named,
};
use crate::format::json::{Json, Object, Splices};
use crate::format::{ParsedRow, ReadError, Reading};
use crate::transcript::{Form, Part, Role, Rules, Seal, Text};

const STYLE: Style = Style {
    user_message: |content| {
        let key = if content.starts_with('[') { "parts" } else { "content" };
        format!(r#"{{"id":"{}","role":"user","{key}":{content}}}"#, id_of(content))
    },
    retouch: Some(with_copies_renewed),
    ..Style::chat(|items| items.iter().flat_map(|item| read_message(&item.fields)).collect())
};

pub(crate) struct UiMessages;

impl Dialect for UiMessages {
    fn detects(&self, row: &ParsedRow<'_>) -> bool {
        let is_text = |part: &Object<'_>| part.kind() == "text" && part.get("text").is_some();
        // OpenTelemetry's parts have types too.
        let is_foreign = |part: &Object<'_>| {
            part.kind().starts_with("tool_") || (part.kind() == "text" && !is_text(part))
        };
        let has_parts = row.any_element_of("parts", |part| is_text(part) || is_tool(part));
        (row.any_item_has("toolInvocations")
            || has_parts && !row.any_element_of("parts", is_foreign))
            && row.any_item_has("role")
            && !row.any_item_has("tool_calls")
    }

    fn read<'a>(&self, row: &ParsedRow<'a>) -> Result<Reading<'a>, ReadError> {
        let mut style = STYLE;
        if row.any_item_has("parts") && row.any_item_has("content") {
            style.user_message = |content| match content.starts_with('[') {
                true => format!(
                    r#"{{"id":"{}","role":"user","content":"","parts":{content}}}"#,
                    id_of(content)
                ),
                false => (STYLE.user_message)(content),
            };
        }
        read_each(row, style, Rules { alternates: true, ..Rules::default() })
    }
}

fn id_of(content: &str) -> String {
    format!("tcompact-{}", &blake3::hash(content.as_bytes()).to_hex()[..16])
}

fn is_tool(part: &Object<'_>) -> bool {
    part.kind().starts_with("tool-") || part.kind() == "dynamic-tool"
}

/// Whether a part is only for the interface.
fn is_unsent(part: &Object<'_>) -> bool {
    ["step-start", "data-", "source"].iter().any(|start| part.kind().starts_with(start))
}

fn read_message<'a>(fields: &Object<'a>) -> Vec<Located<'a>> {
    let role = role_named(&fields.role());
    let parts = fields.first_of(&["parts"]);
    if role == Role::Assistant {
        let mut steps = Steps::default();
        match parts {
            Some(parts) => steps.read_parts(parts),
            None => steps.read_fields(fields),
        }
        return steps.finish();
    }
    let mut located = Located::new(role);
    read_content_with(&mut located, parts.or(fields.get("content")), |located, list, element| {
        if !is_unsent(&element.fields()) {
            read_element(located, list, element);
        }
    });
    for file in fields.objects("experimental_attachments") {
        located.push(media::file(&file), Site::Fixed);
    }
    vec![located]
}

/// The steps of one assistant message.
struct Steps<'a> {
    done: Vec<Located<'a>>,
    response: Located<'a>,
    results: Located<'a>,
}

impl Default for Steps<'_> {
    fn default() -> Self {
        let (response, results) = (Located::new(Role::Assistant), Located::new(Role::Tool));
        Self { done: Vec::new(), response, results }
    }
}

impl<'a> Steps<'a> {
    fn read_parts(&mut self, list: Json<'a>) {
        let mut waiting = Vec::new();
        let mut has_started = false;
        for (element, part) in list.elements_with_fields() {
            waiting.push(Site::Element { list, element, string: None });
            if is_unsent(&part) {
                has_started |= part.kind() == "step-start";
                continue;
            }
            if part.kind() == "steering-message" {
                self.read_steering(&part, std::mem::take(&mut waiting));
                continue;
            }
            if std::mem::take(&mut has_started) || !is_tool(&part) {
                self.start_next();
            }
            self.response.site.own.append(&mut waiting);
            match part.get("toolInvocation") {
                Some(invocation) => self.read_tool(&invocation.fields()),
                None if is_tool(&part) => self.read_tool(&part),
                None => read_element(&mut self.response, list, element),
            }
        }
        // What follows the last step goes with it.
        let is_empty = self.response.message.parts.is_empty();
        let last = self.done.last_mut().filter(|_| is_empty).unwrap_or(&mut self.response);
        last.site.own.append(&mut waiting);
    }

    /// A prompt that was typed between two steps. `own` are the elements that go with it.
    fn read_steering(&mut self, part: &Object<'a>, own: Vec<Site<'a>>) {
        self.start_next();
        if !self.response.message.parts.is_empty() {
            self.done.push(std::mem::replace(&mut self.response, Located::new(Role::Assistant)));
        }
        let mut prompt = message_of(Role::User, part.get("parts"));
        prompt.site.own = own;
        self.done.push(prompt);
    }

    /// Version 4 without `parts`. Where calls have a `step`, the text is the reply that follows
    /// them. Before the SDK wrote that, each message was one step, with its text first.
    fn read_fields(&mut self, fields: &Object<'a>) {
        let list = fields.get("toolInvocations");
        let calls = Vec::from_iter(list.into_iter().flat_map(Json::elements_with_fields));
        let has_steps = calls.iter().any(|(_, call)| call.get("step").is_some());
        if !has_steps {
            self.read_text(fields);
        }
        for step in
            calls.chunk_by(|(_, left), (_, right)| left.number("step") == right.number("step"))
        {
            self.start_next();
            for &(element, ref call) in step {
                if let Some(list) = list {
                    self.response.site.own.push(Site::Element { list, element, string: None });
                }
                self.read_tool(call);
            }
        }
        if has_steps && fields.first_of(&["content", "reasoning"]).is_some() {
            self.start_next();
            self.read_text(fields);
        }
    }

    fn read_text(&mut self, fields: &Object<'a>) {
        let [reasoning, content] = ["reasoning", "content"]
            .map(|key| fields.first_of(&[key]).filter(|text| text.is_string()));
        if let Some(reasoning) = reasoning {
            self.response
                .push(Part::reasoning(reasoning.text(), Seal::None), Site::String(reasoning));
        }
        read_content(&mut self.response, content);
        self.response.site.own.extend(reasoning.into_iter().chain(content).map(Site::String));
    }

    fn read_tool(&mut self, tool: &Object<'a>) {
        let id = tool.id(&["toolCallId"]);
        let typed = tool.kind().strip_prefix("tool-").filter(|_| tool.get("toolName").is_none());
        let name = typed.map_or_else(|| tool.text(&["toolName"]), Text::Escaped);
        let input = tool.any_of(&["input", "args", "rawInput"]);
        let call = Part::call(id.clone(), name, input.map_or(Text::Json("{}"), Json::text));
        self.response.push(call, Site::Fixed);
        let output = tool.any_of(&["output", "result", "errorText"]);
        let state = tool.raw("state").unwrap_or_default();
        let approval = tool.object("approval");
        let is_denied = state == "output-denied"
            || approval.get("approved").is_some_and(|flag| flag.0 == "false");
        if is_denied {
            read_value(&mut self.results, id, approval.get("reason"));
        } else if output.is_some() || state == "result" || state.starts_with("output-") {
            read_value(&mut self.results, id, output);
        } else {
            return;
        }
        self.results.note_failure(is_denied || state == "output-error");
        if let Some(result) = self.results.message.parts.last_mut() {
            // A provider checks the output of its own tool, and an approval may be signed.
            result.is_fixed |= is_denied || tool.is_true("providerExecuted");
            if result.form == Form::Data {
                result.form = Form::CheckedData;
            }
        }
    }

    /// What has no result yet is part of the same response as what follows.
    fn start_next(&mut self) {
        if !self.results.message.parts.is_empty() {
            let Self { mut done, response, results } = std::mem::take(self);
            done.extend([response, results]);
            self.done = done;
        }
    }

    fn finish(mut self) -> Vec<Located<'a>> {
        self.start_next();
        if self.done.is_empty() || !self.response.message.parts.is_empty() {
            self.done.push(self.response);
        }
        self.done
    }
}

/// Version 4 repeats a message's `parts` in older fields, which must follow an edit. Gives
/// `message` with each of those made again from its parts.
fn with_copies_renewed(message: &str, place: Place) -> Option<String> {
    let fields = place.is_edited.then(|| Json(message).fields())?;
    let parts = fields.first_of(&["parts"])?.elements_with_fields();
    let parts: Vec<Object<'_>> = parts.map(|(_, part)| part).collect();
    let values = |kind: &'static str, key: &'static str| {
        parts.iter().filter(move |part| part.kind() == kind).filter_map(move |part| part.get(key))
    };
    let renew = |splices: &mut Splices<'_>| {
        for (copy, kind) in [("content", "text"), ("reasoning", "reasoning")] {
            if let Some(copy) = fields.get(copy).filter(|copy| copy.is_string()) {
                splices.set_string(
                    copy,
                    &String::from_iter(values(kind, kind).filter_map(Json::string)),
                );
            }
        }
        if let Some(copy) = fields.first_of(&["toolInvocations"]) {
            let calls =
                Vec::from_iter(values("tool-invocation", "toolInvocation").map(|call| call.0));
            splices.replace(copy.0, format!("[{}]", calls.join(",")));
        }
    };
    Splices::applied(message, renew).ok()
}
