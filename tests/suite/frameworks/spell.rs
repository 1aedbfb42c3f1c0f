//! A scripted conversation in each framework's own format.

use serde_json::{Value, json};

use super::Framework::{self, *};
use crate::script::{Call, Dialect, Step};

impl Framework {
    pub fn row(self, steps: &[Step]) -> Value {
        let mut list: Vec<Value> = Vec::new();
        for step in steps {
            let items = match step {
                Step::System(_) if matches!(self, Bedrock | Gemini) => Vec::new(),
                Step::System(text) => vec![self.said("system", text)],
                Step::Prompt(text) | Step::Picture(text) => vec![self.said("user", text)],
                Step::Response { thought, text, calls } => {
                    [self.response(thought.as_deref(), text, calls), self.results(calls)].concat()
                }
                Step::Orphan(text) => self.results(&[Call::new(9_999, text)]),
            };
            for mut item in items {
                let is_reply = |item: &Value| item["role"] == "assistant";
                match list.last_mut().filter(|last| is_reply(last) && is_reply(&item)) {
                    Some(last) if matches!(self, Ui4 | Ui5) => {
                        last["parts"]
                            .as_array_mut()
                            .unwrap()
                            .append(item["parts"].as_array_mut().unwrap());
                    }
                    _ => list.push(item),
                }
            }
        }
        for (index, item) in list.iter_mut().enumerate() {
            match self {
                Atif => item["step_id"] = json!(index + 1),
                Ui4 => (item["content"], item["toolInvocations"]) = super::view::copies_of(item),
                _ => {}
            }
        }
        let list = Value::from(list);
        match self {
            Atif => json!({"schema_version": "ATIF-v1.6", "agent": {"name": "a"}, "steps": list}),
            Gemini => json!({"contents": list}),
            Inspect => json!({"id": 1, "epoch": 1, "input": "", "target": "", "messages": list}),
            SweAgent => json!({"trajectory": list}),
            Quoted => json!({"body": {"messages": format!("{list:#}"), "n": 1}}),
            _ => json!({"messages": list}),
        }
    }

    fn said(self, role: &str, text: &str) -> Value {
        match self {
            Atif => json!({"source": role, "message": text}),
            Bedrock => json!({"role": role, "content": [{"text": text}]}),
            Gemini => json!({"role": role, "parts": [{"text": text}]}),
            LangChain => constructed(
                if role == "user" { "Human" } else { "System" },
                json!({"content": text}),
            ),
            SweAgent => json!({"role": role, "text": text}),
            Ui4 | Ui5 => {
                json!({"id": "m", "role": role, "parts": [{"type": "text", "text": text}]})
            }
            _ => json!({"role": role, "content": text}),
        }
    }

    fn response(self, thought: Option<&str>, text: &str, calls: &[Call]) -> Vec<Value> {
        let each = |write: fn(&Call) -> Value| Vec::from_iter(calls.iter().map(write));
        let prose = (!text.is_empty() || calls.is_empty()).then_some(text);
        let typed = prose.map(|text| json!({"type": "text", "text": text}));
        let plain = prose.map(|text| json!({"text": text}));
        let list = |thought: Option<Value>, text: Option<Value>, calls: Vec<Value>| {
            Vec::from_iter(thought.into_iter().chain(text).chain(calls))
        };
        let step = |parts: Vec<Value>| {
            let parts = [vec![json!({"type": "step-start"})], parts].concat();
            json!({"id": "m", "role": "assistant", "parts": parts})
        };
        let reasoning = |key: &str| thought.map(|it| json!({"type": "reasoning", key: it}));
        vec![match self {
            Atif => {
                let results = answered(calls)
                    .map(|(call, it)| json!({"source_call_id": call.id, "content": it}));
                json!({
                    "source": "agent", "message": if calls.is_empty() { format!("{text}.") } else { text.to_owned() }, "reasoning_content": thought,
                    "tool_calls": each(|it| json!({"tool_call_id": it.id, "function_name": it.tool, "arguments": input(it)})),
                    "observation": {"results": Value::from_iter(results)},
                })
            }
            Bedrock => {
                let thought = thought.map(|it| json!({"reasoningContent": {"reasoningText": {"text": it, "signature": "c2ln"}}}));
                let calls = each(
                    |it| json!({"toolUse": {"toolUseId": it.id, "name": it.tool, "input": input(it)}}),
                );
                json!({"role": "assistant", "content": list(thought, plain, calls)})
            }
            Gemini => {
                let thought = thought.map(|it| json!({"text": it, "thought": true}));
                let calls = each(
                    |it| json!({"function_call": {"id": it.id, "name": it.tool, "args": input(it)}, "thought_signature": "c2ln"}),
                );
                json!({"role": "model", "parts": list(thought, plain, calls)})
            }
            Inspect => {
                let calls =
                    each(|it| json!({"id": it.id, "function": it.tool, "arguments": input(it)}));
                json!({"role": "assistant", "content": list(reasoning("reasoning"), typed, Vec::new()), "tool_calls": calls})
            }
            LangChain => {
                let calls = each(|it| json!({"id": it.id, "name": it.tool, "args": input(it)}));
                constructed("AI", json!({"content": text, "tool_calls": calls}))
            }
            Model => {
                let calls = each(
                    |it| json!({"type": "tool-call", "toolCallId": it.id, "toolName": it.tool, "input": input(it)}),
                );
                json!({"role": "assistant", "content": list(reasoning("text"), typed, calls)})
            }
            MsSwift => {
                let calls = each(
                    |it| json!({"role": "tool_call", "content": json!({"name": it.tool, "arguments": input(it)}).to_string()}),
                );
                return list(None, prose.map(|text| self.said("assistant", text)), calls);
            }
            Ui4 => step(list(
                reasoning("reasoning"),
                typed,
                each(|it| {
                    let state = if it.output.is_some() { "result" } else { "call" };
                    let call = json!({"state": state, "toolCallId": it.id, "toolName": it.tool, "args": input(it), "result": it.output});
                    json!({"type": "tool-invocation", "toolInvocation": call})
                }),
            )),
            Ui5 => step(list(
                reasoning("text"),
                typed,
                each(|it| {
                    let state =
                        if it.output.is_some() { "output-available" } else { "input-available" };
                    json!({"type": format!("tool-{}", it.tool), "toolCallId": it.id, "state": state, "input": input(it), "output": it.output})
                }),
            )),
            Quoted | SweAgent => {
                let (thought, text) = (thought.map(String::from), text.to_owned());
                let step = [Step::Response { thought, text, calls: calls.to_vec() }];
                return match self {
                    Quoted => Dialect::OpenAi.messages(&step),
                    _ => Vec::from_iter(
                        Dialect::Fences
                            .messages(&step)
                            .iter()
                            .map(|it| json!({"role": it["role"], "text": it["content"]})),
                    ),
                };
            }
        }]
    }

    fn results(self, calls: &[Call]) -> Vec<Value> {
        let each = |write: fn(&Call, &str) -> Value| {
            Vec::from_iter(answered(calls).map(|(call, it)| write(call, it)))
        };
        let together = |role: &str, key: &str, all: Vec<Value>| {
            Vec::from_iter((!all.is_empty()).then(|| json!({"role": role, key: all})))
        };
        match self {
            Bedrock => together(
                "user",
                "content",
                each(
                    |call, it| json!({"toolResult": {"toolUseId": call.id, "content": [{"text": it}]}}),
                ),
            ),
            Gemini => together(
                "user",
                "parts",
                each(
                    |call, it| json!({"function_response": {"id": call.id, "name": call.tool, "response": {"result": it}}}),
                ),
            ),
            Inspect => {
                each(|call, it| json!({"role": "tool", "tool_call_id": call.id, "content": it}))
            }
            LangChain => each(|call, it| {
                constructed("Tool", json!({"tool_call_id": call.id, "content": it}))
            }),
            Model => together(
                "tool",
                "content",
                each(
                    |call, it| json!({"type": "tool-result", "toolCallId": call.id, "output": {"type": "text", "value": it}}),
                ),
            ),
            MsSwift => each(|_, it| json!({"role": "tool_response", "content": it})),
            Atif | Quoted | SweAgent | Ui4 | Ui5 => Vec::new(),
        }
    }
}

fn answered(calls: &[Call]) -> impl Iterator<Item = (&Call, &str)> {
    calls.iter().filter_map(|call| Some((call, call.output.as_deref()?)))
}

fn input(call: &Call) -> Value {
    serde_json::from_str(&call.arguments).unwrap_or(json!({}))
}

fn constructed(class: &str, fields: Value) -> Value {
    let id = json!(["langchain_core", "messages", format!("{class}Message")]);
    json!({"lc": 1, "type": "constructor", "id": id, "kwargs": fields})
}
