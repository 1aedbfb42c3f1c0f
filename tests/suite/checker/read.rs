//! A second reader of the dataset formats, written from their specifications.

use std::sync::{Arc, LazyLock};

use tcompact::TokenCounter;

use super::json::Json;

const IMAGE_TOKENS: usize = 1_600;

pub fn count(text: &str) -> usize {
    static COUNTER: LazyLock<Arc<dyn TokenCounter>> =
        LazyLock::new(|| tcompact::load_counter("o200k_base").unwrap());
    COUNTER.count(text)
}

#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub enum Role {
    #[default]
    System,
    User,
    Assistant,
    Tool,
    Exit,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Output {
    pub ids: Vec<String>,
    pub text: String,
    pub tokens: usize,
}

#[derive(Default)]
pub struct Message<'a> {
    /// More than one only in Responses, where a response is a run of items.
    pub items: Vec<Json<'a>>,
    pub role: Role,
    pub prose: Vec<String>,
    /// Ids and arguments.
    pub calls: Vec<(String, String)>,
    pub outputs: Vec<Output>,
    pub thoughts: Vec<String>,
    pub signed_thoughts: Vec<String>,
    /// Images, reasoning, and content of unknown types.
    pub other_parts: usize,
    pub has_text_before_output: bool,
    /// As a provider sees it, even where the rest of the row makes it a call or an output.
    pub is_empty: bool,
    /// Without the overhead.
    pub tokens: usize,
}

pub struct Chat<'a> {
    /// The row's bytes around its lists of messages.
    pub shell: String,
    pub messages: Vec<Message<'a>>,
    pub alternates: bool,
    pub has_text_tools: bool,
    system: Option<Message<'a>>,
    tool_tokens: usize,
}

impl<'a> Chat<'a> {
    pub fn read(source: &'a str) -> Self {
        let row = Json::new(source);
        let request = row.get("responses_create_params").or(row.get("request"));
        let lists = match (&request, row.get("response")) {
            (Some(request), Some(response)) => vec![request.get("input"), response.get("output")],
            _ if source.trim_start().starts_with('[') => vec![Some(row.clone())],
            _ => vec![["messages", "conversations", "history"].iter().find_map(|key| row.get(key))],
        };
        let is_responses = request.is_some();
        let mut shell = source.to_owned();
        let mut messages: Vec<Message> = Vec::new();
        for list in lists.into_iter().flatten() {
            let start = shell.find(list.raw).unwrap();
            shell.replace_range(start..start + list.raw.len(), "[]");
            for item in list.items().unwrap() {
                let role = role_of(&item);
                let goes_on = |last: &Message| last.role == role && role == Role::Assistant;
                if !(is_responses && messages.last().is_some_and(goes_on)) {
                    messages.push(Message { role, ..Message::default() });
                }
                messages.last_mut().unwrap().add_item(item);
            }
        }
        let request = request.unwrap_or(row.clone());
        let filled = |key: &&str| request.get(key).filter(|it| !["[]", "\"\""].contains(&it.raw));
        let system = ["system", "system_prompt", "instructions"].iter().find_map(filled);
        let system = system.map(|content| {
            let mut message = Message::default();
            message.add_content(&content);
            message
        });
        let tool_tokens = filled(&"tools").map_or(0, |tools| count(&tools.text()));
        let alternates = row.get("conversations").is_some();
        for message in &mut messages {
            let parts = message.calls.len() + message.outputs.len() + message.other_parts;
            message.is_empty = parts == 0 && message.prose.concat().trim().is_empty();
        }
        let has_text_tools = mark_text_tools(&mut messages);
        Self { shell, messages, alternates, has_text_tools, system, tool_tokens }
    }

    pub fn tokens(&self, overhead: usize) -> usize {
        let messages = self.system.iter().chain(&self.messages);
        self.tool_tokens + messages.map(|message| message.tokens + overhead).sum::<usize>()
    }
}

fn holds_results(item: &Json) -> bool {
    item.list("content").first().is_some_and(|first| first.text_of("type") == "tool_result")
}

fn role_of(item: &Json) -> Role {
    match &*(item.text_of("role") + &item.text_of("from")) {
        "system" | "developer" => Role::System,
        "user" | "human" => Role::User,
        "assistant" | "gpt" | "function_call" => Role::Assistant,
        "tool" | "observation" => Role::Tool,
        "" if item.text_of("type").ends_with("_output") => Role::Tool,
        "" => Role::Assistant,
        _ => Role::Exit,
    }
}

/// Turns calls in tags or fences into calls, and the user text after them into outputs.
fn mark_text_tools(messages: &mut [Message]) -> bool {
    if messages.iter().any(|message| !message.calls.is_empty()) {
        return false;
    }
    let is_harness = |message: &Message| {
        let text = message.prose.concat();
        ["<returncode>", "OBSERVATION:", "EXECUTION RESULT"].iter().any(|it| text.starts_with(it))
            || text == "…"
            || (text.len() < 100 && text.contains(" cut]"))
    };
    let is_tagged = |text: &str| text.contains("</function>") || text.contains("</tool_call>");
    // A result that follows no call, as an orphan does, says nothing of the fences.
    let has_harness = messages.windows(2).any(|pair| {
        let text = pair[0].prose.concat();
        let may_call =
            pair[0].role == Role::Assistant && (is_tagged(&text) || text.contains("```"));
        may_call && pair[1].role == Role::User && is_harness(&pair[1])
    });
    let has_call = |message: &Message| {
        let text = message.prose.concat();
        message.role == Role::Assistant && (is_tagged(&text) || has_harness && text.contains("```"))
    };
    // With no call anywhere, text that looks like an output is something that a person pasted.
    let is_run = messages.windows(2).any(|pair| has_call(&pair[0]) && pair[1].role == Role::User);
    // Where at least half of the answers to calls have a wrapper, one without is a prompt.
    let is_wrapped = |message: &Message| {
        is_harness(message)
            && !message.prose.concat().contains(" cut]")
            && message.prose.concat() != "…"
    };
    let replies = || {
        messages
            .windows(2)
            .filter(|pair| has_call(&pair[0]) && pair[1].role == Role::User)
            .map(|pair| &pair[1])
    };
    let is_bare = |message: &Message| {
        let text = message.prose.concat();
        let is_complaint = text.starts_with("Please always provide EXACTLY ONE");
        let is_patch = text.starts_with("diff --git ");
        !is_harness(message) && !is_complaint && !is_patch && !text.trim().is_empty()
    };
    let bare = replies().filter(|reply| is_bare(reply)).count();
    let have_wrapper = replies().any(is_wrapped) && 2 * bare <= replies().count();
    let mut found = false;
    for index in 0..messages.len() {
        let reply = messages.get(index + 1).filter(|next| next.role == Role::User);
        if have_wrapper && reply.is_some_and(is_bare) {
            continue;
        }
        let is_answered = is_run && has_harness && messages.get(index + 1).is_some_and(is_harness);
        let is_call = has_call(&messages[index]) || is_answered;
        if messages[index].role == Role::Assistant && is_call {
            found = true;
            messages[index].calls.push((String::new(), "{}".to_owned()));
            if let Some(next) = messages.get_mut(index + 1).filter(|next| next.role == Role::User) {
                let texts = next.prose.drain(..);
                let output = |text: String| Output { ids: Vec::new(), tokens: count(&text), text };
                next.outputs = texts.map(output).collect();
            }
        }
    }
    found
}

impl<'a> Message<'a> {
    pub fn raw(&self) -> Vec<&'a str> {
        self.items.iter().map(|item| item.raw).collect()
    }

    pub fn text(&self) -> String {
        self.prose.iter().chain(self.outputs.iter().map(|output| &output.text)).cloned().collect()
    }

    fn add_item(&mut self, item: Json<'a>) {
        let content = ["content", "value", "output"].iter().find_map(|key| item.get(key));
        match &*item.text_of("type") {
            _ if matches!(self.role, Role::Tool | Role::Exit) && !holds_results(&item) => {
                let single = item.get("tool_call_id").or(item.get("call_id"));
                let ids = single.map_or_else(|| item.list("tool_call_ids"), |id| vec![id]);
                self.add_output(ids.iter().map(Json::text).collect(), content);
            }
            _ if item.text_of("from") == "function_call" => {
                self.add_call(String::new(), "", item.text_of("value"));
            }
            "function_call" => self.add_call(
                item.text_of("call_id"),
                &item.text_of("name"),
                item.text_of("arguments"),
            ),
            "reasoning" => {
                self.other_parts += 1;
                for part in item.list("summary").iter().chain(&item.list("content")) {
                    self.tokens += count(&part.text_of("text"));
                    self.thoughts.push(part.text_of("text"));
                }
            }
            _ => content.iter().for_each(|content| self.add_content(content)),
        }
        for call in item.list("tool_calls") {
            let function = call.get("function").unwrap_or(call.clone());
            let name = function.text_of("name") + &function.text_of("tool_name");
            self.add_call(call.text_of("id"), &name, function.text_of("arguments"));
        }
        let thoughts = ["reasoning_content", "reasoning"].map(|key| item.text_of(key));
        if let Some(thought) = thoughts.iter().find(|thought| !thought.is_empty()) {
            self.other_parts += 1;
            self.tokens += count(thought);
            self.thoughts.push(thought.clone());
        }
        self.items.push(item);
    }

    fn add_content(&mut self, content: &Json) {
        let Some(parts) = content.items() else { return self.add_prose(content.text()) };
        for part in parts {
            match &*part.text_of("type") {
                "text" | "input_text" | "output_text" => self.add_prose(part.text_of("text")),
                "tool_use" => {
                    self.add_call(part.text_of("id"), &part.text_of("name"), part.text_of("input"));
                }
                "tool_result" => {
                    self.add_output(vec![part.text_of("tool_use_id")], part.get("content"));
                }
                kind => {
                    let is_signed = part.get("signature").is_some() || kind == "redacted_thinking";
                    self.signed_thoughts.extend(is_signed.then(|| part.text_of("thinking")));
                    self.other_parts += 1;
                    self.tokens += size_of_part(&part);
                }
            }
        }
    }

    fn add_prose(&mut self, text: String) {
        self.tokens += count(&text);
        self.prose.push(text);
    }

    fn add_call(&mut self, id: String, name: &str, arguments: String) {
        self.tokens += count(name) + count(&arguments);
        self.calls.push((id, arguments));
    }

    fn add_output(&mut self, ids: Vec<String>, content: Option<Json>) {
        let (text, tokens) = match content.as_ref().and_then(Json::items) {
            Some(parts) => {
                let texts: Vec<_> = parts.iter().filter_map(|part| part.get("text")).collect();
                let texts: Vec<_> = texts.iter().map(Json::text).collect();
                (texts.join("\n"), parts.iter().map(size_of_part).sum())
            }
            None => {
                let text = content.map(|content| content.text()).unwrap_or_default();
                let tokens = count(&text);
                (text, tokens)
            }
        };
        self.has_text_before_output |= !self.prose.is_empty();
        self.tokens += tokens;
        self.outputs.push(Output { ids, text, tokens });
    }
}

fn size_of_part(part: &Json) -> usize {
    match &*part.text_of("type") {
        "text" | "input_text" => count(&part.text_of("text")),
        "thinking" | "redacted_thinking" => count(&part.text_of("thinking")),
        "image" | "image_url" | "input_image" => IMAGE_TOKENS,
        _ => count(&part.text()),
    }
}
