//! A second reader of the frameworks' formats. It gives the same conversation in Anthropic's
//! spelling, which the checker judges, and panics at what the framework itself would refuse.

use serde_json::{Value, json};

use super::Framework::{self, *};

impl Framework {
    pub fn view(self, row: &str) -> String {
        let mut row: Value = serde_json::from_str(&row.replace(r"\ud83d", r"\ufffd")).unwrap();
        let list = match self {
            Atif => row["steps"].take(),
            Gemini => row["contents"].take(),
            SweAgent => row["trajectory"].take(),
            Quoted => {
                serde_json::from_str(row["body"]["messages"].take().as_str().unwrap()).unwrap()
            }
            _ => row["messages"].take(),
        };
        let mut messages: Vec<Value> = Vec::new();
        for (index, item) in all(&list).enumerate() {
            assert!(self != Atif || item["step_id"] == index + 1);
            if self == MsSwift && item["role"] == "tool_call" {
                if messages.last().is_none_or(|last| last["role"] != "assistant") {
                    messages.push(json!({"role": "assistant", "tool_calls": []}));
                }
                let calls = messages.last_mut().unwrap()["tool_calls"].as_array_mut().unwrap();
                calls.push(json!({"arguments": item["content"]}));
            } else {
                messages.extend(self.messages_in(item));
            }
        }
        json!({"rest": row, "messages": messages}).to_string()
    }

    /// Whether the roles of `row` must alternate.
    pub fn alternates(self, row: &str) -> bool {
        matches!(self, Bedrock | Gemini | Ui4 | Ui5) || row.contains(r#""tool_call""#)
    }

    fn messages_in(self, item: &Value) -> Vec<Value> {
        let role = &item["role"];
        let message = |role: &str, content: Value| json!({"role": role, "content": content});
        let parts = |key: &str| Value::from_iter(all(&item[key]).map(part));
        vec![match self {
            Atif => {
                let calls = all(&item["tool_calls"])
                    .map(|it| call(&it["tool_call_id"], &it["function_name"], &it["arguments"]));
                let results = all(&item["observation"]["results"]);
                let results = results.map(|it| json!({"role": "tool", "tool_call_id": it["source_call_id"], "content": it["content"]}));
                let role = item["source"].as_str().unwrap().replace("agent", "assistant");
                let said = json!({"role": role, "content": item["message"], "reasoning_content": item["reasoning_content"], "tool_calls": Value::from_iter(calls)});
                return [said].into_iter().chain(results).collect();
            }
            Bedrock => json!({"role": role, "content": parts("content")}),
            Gemini => {
                message(&role.as_str().unwrap().replace("model", "assistant"), parts("parts"))
            }
            Inspect | Model if item["content"].is_array() => {
                let calls = all(&item["tool_calls"])
                    .map(|it| call(&it["id"], &it["function"], &it["arguments"]));
                json!({"role": role, "content": parts("content"), "tool_calls": Value::from_iter(calls)})
            }
            LangChain => {
                let (fields, class) = (&item["kwargs"], item["id"][2].as_str().unwrap());
                let role = class.replace("Message", "").to_lowercase().replace("ai", "assistant");
                let calls =
                    all(&fields["tool_calls"]).map(|it| call(&it["id"], &it["name"], &it["args"]));
                json!({"role": role, "content": fields["content"], "tool_call_id": fields["tool_call_id"], "tool_calls": Value::from_iter(calls)})
            }
            MsSwift => {
                json!({"role": role.as_str().unwrap().replace("_response", ""), "content": item["content"], "tool_calls": []})
            }
            SweAgent => json!({"role": role, "content": item["text"]}),
            Ui4 | Ui5 => {
                let (content, calls) = copies_of(item);
                assert!(
                    self == Ui5
                        || item["content"] == content
                            && all(&item["toolInvocations"]).eq(all(&calls))
                );
                return steps_of(item);
            }
            Inspect | Model | Quoted => item.clone(),
        }]
    }
}

/// The `content` and the `toolInvocations` that the parts of a version 4 message stand for.
pub fn copies_of(message: &Value) -> (Value, Value) {
    let texts = all(&message["parts"]).filter_map(|part| part["text"].as_str());
    let calls = all(&message["parts"]).filter_map(|part| part.get("toolInvocation").cloned());
    (String::from_iter(texts).into(), calls.collect())
}

fn steps_of(message: &Value) -> Vec<Value> {
    assert!(message["id"].is_string());
    let (mut messages, mut said, mut results) = (Vec::new(), Vec::new(), Vec::new());
    for own in all(&message["parts"]).chain([&json!({"type": "step-start"})]) {
        let tool = own.get("toolInvocation").unwrap_or(own);
        if own["type"] == "step-start" && !results.is_empty() {
            messages.push(json!({"role": message["role"], "content": std::mem::take(&mut said)}));
            messages.push(json!({"role": "tool", "content": std::mem::take(&mut results)}));
        } else if let Some(id) = tool.get("toolCallId") {
            let name =
                tool["toolName"].as_str().or(own["type"].as_str().unwrap().strip_prefix("tool-"));
            said.push(tool_use(id, &json!(name), tool.get("input").unwrap_or(&tool["args"])));
            results.extend(
                [&tool["output"], &tool["result"]]
                    .into_iter()
                    .filter(|it| it.is_string())
                    .map(|it| result(id, it)),
            );
        } else if own["type"] != "step-start" {
            said.push(part(own));
        }
    }
    messages.extend((!said.is_empty()).then(|| json!({"role": message["role"], "content": said})));
    messages
}

fn part(own: &Value) -> Value {
    let thinking = |text: &Value, signature: &Value| json!({"type": "thinking", "thinking": text, "signature": signature});
    if let Some(it) = own.get("toolUse") {
        tool_use(&it["toolUseId"], &it["name"], &it["input"])
    } else if let Some(it) = own.get("function_call") {
        tool_use(&it["id"], &it["name"], &it["args"])
    } else if let Some(it) = own.get("toolResult") {
        result(&it["toolUseId"], &it["content"][0]["text"])
    } else if let Some(it) = own.get("function_response") {
        result(&it["id"], &it["response"]["result"])
    } else if let Some(it) = own.get("reasoningContent") {
        thinking(&it["reasoningText"]["text"], &it["reasoningText"]["signature"])
    } else if own["type"] == "tool-call" {
        tool_use(&own["toolCallId"], &own["toolName"], &own["input"])
    } else if own["type"] == "tool-result" {
        result(&own["toolCallId"], &own["output"]["value"])
    } else if own["type"] == "reasoning" || own["thought"] == true {
        thinking(own.get("reasoning").unwrap_or(&own["text"]), &Value::Null)
    } else {
        json!({"type": "text", "text": own["text"].as_str().unwrap()})
    }
}

fn all(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn call(id: &Value, name: &Value, arguments: &Value) -> Value {
    json!({"id": id, "name": name, "arguments": arguments.to_string()})
}

fn tool_use(id: &Value, name: &Value, input: &Value) -> Value {
    json!({"type": "tool_use", "id": id, "name": name, "input": input})
}

fn result(id: &Value, output: &Value) -> Value {
    json!({"type": "tool_result", "tool_use_id": id, "content": output.as_str().unwrap()})
}
