//! The steps of the diary as the records of Claude Code, Codex and pi.

use serde_json::{Value, json};

use super::diary::{Kind, Step, time};

const OVERFLOW: &str = "Prompt is too long for the context window";

/// The record of `step`, with no links yet.
pub fn record(kind: Kind, turn: usize, step: &Step) -> Value {
    let (id, input) = (format!("c{turn}"), json!({"load": turn}));
    let text = |text: &str| json!([{"type": "text", "text": text}]);
    let message = match (kind, step) {
        (Kind::Codex, _) => return codex(turn, step),
        (Kind::ClaudeCode, Step::Prompt(_) | Step::Call | Step::Output(_)) => {
            let message = Kind::Anthropic.record(turn, step);
            json!({"role": message["role"], "content": message["content"]})
        }
        (_, Step::Answer(words)) => json!({"role": "assistant", "content": text(words)}),
        (Kind::ClaudeCode, Step::Overflow) => {
            json!({"role": "assistant", "content": text(OVERFLOW)})
        }
        (_, Step::Prompt(words)) => json!({"role": "user", "content": text(words)}),
        (_, Step::Call) => json!({"role": "assistant", "content": [
            {"type": "toolCall", "id": id, "name": "probe", "arguments": input}]}),
        (_, Step::Output(output)) => {
            json!({"role": "toolResult", "toolCallId": id, "content": text(output)})
        }
        (_, Step::Overflow) => json!({"role": "assistant", "content": [], "stopReason": "error",
            "errorMessage": OVERFLOW}),
    };
    let mut record = json!({"type": "message", "timestamp": time(turn), "message": message});
    if kind == Kind::ClaudeCode {
        record["type"] = record["message"]["role"].clone();
        record["sessionId"] = "kiln".into();
        record["isApiErrorMessage"] = matches!(step, Step::Overflow).into();
    }
    record
}

fn codex(turn: usize, step: &Step) -> Value {
    let message = |role: &str, kind: &str, text: &str| json!({"type": "message", "role": role, "content": [{"type": kind, "text": text}]});
    let (kind, payload) = match step {
        Step::Prompt(text) => ("response_item", message("user", "input_text", text)),
        Step::Answer(text) => ("response_item", message("assistant", "output_text", text)),
        Step::Overflow => ("event_msg", json!({"type": "error", "message": OVERFLOW})),
        _ => ("response_item", Kind::Responses.record(turn, step)),
    };
    json!({"timestamp": time(turn), "type": kind, "payload": payload})
}

/// `response`, and with it the agent's report of a context of `tokens`.
pub fn with_usage(kind: Kind, mut response: Value, tokens: usize) -> Vec<Value> {
    let usage = json!({"input_tokens": tokens, "input": tokens, "total_tokens": tokens});
    if kind == Kind::Codex {
        let info = json!({"last_token_usage": usage, "total_token_usage": usage});
        let count = json!({"type": "event_msg", "payload": {"type": "token_count", "info": info}});
        return vec![response, count];
    }
    response["message"]["usage"] = usage;
    vec![response]
}

/// The session's header and `records`, each the child of the one before it unless it names another.
pub fn linked(kind: Kind, records: Vec<Value>) -> Vec<Value> {
    let header = match kind {
        Kind::Codex => json!({"type": "session_meta", "ordinal": 0, "payload": {"id": "kiln"}}),
        Kind::Pi => json!({"type": "session", "version": 3, "id": "kiln", "timestamp": time(0)}),
        _ => json!({"type": "permission-mode", "sessionId": "kiln"}),
    };
    let link = |(number, mut record): (usize, Value)| {
        if kind == Kind::Codex {
            record["ordinal"] = number.into();
            return record;
        }
        let (id, parent) = link_keys(kind);
        record[id] = format!("r{number}").into();
        if record.get(parent).is_none() {
            record[parent] = (number > 1).then(|| format!("r{}", number - 1)).into();
        }
        record
    };
    std::iter::once(header).chain((1..).zip(records).map(link)).collect()
}

pub fn link_keys(kind: Kind) -> (&'static str, &'static str) {
    if kind == Kind::Pi { ("id", "parentId") } else { ("uuid", "parentUuid") }
}
