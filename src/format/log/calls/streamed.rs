//! A response that was logged as it was streamed: as server-sent events, or as a list of them.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::format::json::Json;

/// Whether `response` is such a stream.
pub(super) fn is_stream(response: Json<'_>) -> bool {
    let has_events = |raw: &str| {
        raw.starts_with("data: {")
            || raw.starts_with("data:{")
            || (raw.starts_with("event:") && raw.contains("data:"))
    };
    response.escaped().is_some_and(has_events)
        || response.elements_with_fields().next().is_some_and(|(_, first)| {
            first.get("choices").is_some()
                || matches!(first.kind(), "message_start" | "response.created")
        })
}

/// The response that the events add up to, if `response` is a stream.
pub(super) fn assembled(response: Json<'_>) -> Option<String> {
    if !is_stream(response) {
        return None;
    }
    let text = response.string().unwrap_or_default();
    let data = text.lines().filter_map(|line| line.strip_prefix("data:"));
    let listed = response.elements().into_iter().map(|event| event.0);
    let events: Vec<Value> =
        data.chain(listed).filter_map(|event| serde_json::from_str(event).ok()).collect();
    let whole = if let Some(last) = events.iter().rfind(|event| event["response"].is_object()) {
        last["response"].clone()
    } else if let Some(error) = events.iter().find(|event| !event["error"].is_null()) {
        error.clone()
    } else if events.iter().any(|event| event["type"] == "message_start") {
        of_anthropic(&events)
    } else {
        of_chat(&events)
    };
    Some(whole.to_string())
}

/// Adds the text at `key` of `delta` to that of `whole`.
fn append(whole: &mut Value, delta: &Value, key: &str) {
    if let (Some(whole), Some(more)) = (whole.as_object_mut(), delta[key].as_str()) {
        match whole.get_mut(key) {
            Some(Value::String(text)) => text.push_str(more),
            _ => drop(whole.insert(key.to_owned(), more.into())),
        }
    }
}

fn of_chat(chunks: &[Value]) -> Value {
    let mut message = json!({"role": "assistant"});
    let mut calls = BTreeMap::new();
    let choices = chunks.iter().filter_map(|chunk| chunk["choices"].as_array()).flatten();
    for delta in choices
        .filter(|choice| choice["index"].as_u64().unwrap_or(0) == 0)
        .map(|choice| &choice["delta"])
    {
        for key in ["content", "refusal", "reasoning_content", "reasoning"] {
            append(&mut message, delta, key);
        }
        for piece in delta["tool_calls"].as_array().into_iter().flatten() {
            let call = calls
                .entry(piece["index"].as_u64())
                .or_insert_with(|| json!({"id": piece["id"], "function": {}}));
            append(&mut call["function"], &piece["function"], "name");
            append(&mut call["function"], &piece["function"], "arguments");
        }
    }
    message["tool_calls"] = calls.into_values().collect();
    let last =
        |key: &str| chunks.iter().map(|chunk| &chunk[key]).rfind(|value| !value.is_null()).cloned();
    json!({"choices": [{"message": message}], "model": last("model"), "usage": last("usage"), "created": last("created")})
}

fn of_anthropic(events: &[Value]) -> Value {
    let mut blocks = BTreeMap::new();
    let mut usage = serde_json::Map::new();
    for event in events {
        let index = event["index"].as_u64();
        if event["content_block"].is_object() {
            blocks.insert(index, event["content_block"].clone());
        } else if let Some(block) = blocks.get_mut(&index) {
            for key in ["text", "thinking", "signature", "partial_json"] {
                append(block, &event["delta"], key);
            }
        }
        let counts = event["usage"].as_object().or(event["message"]["usage"].as_object());
        usage.extend(counts.cloned().into_iter().flatten().filter(|(_, count)| !count.is_null()));
    }
    for block in blocks.values_mut().filter_map(Value::as_object_mut) {
        if let Some(input) = block.remove("partial_json").filter(|input| input != "") {
            block.insert("input".to_owned(), input);
        }
    }
    let model = events.iter().find_map(|event| event["message"]["model"].as_str());
    json!({"role": "assistant", "content": Vec::from_iter(blocks.into_values()), "model": model, "usage": usage})
}
