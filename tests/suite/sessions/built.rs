//! Sessions of OpenCode and Gemini CLI, of any length.

use serde_json::{Value, json};

use super::TASK;

fn prompt(turn: usize) -> String {
    if turn == 0 { TASK.to_owned() } else { format!("Now check part {turn}.") }
}

fn output(turn: usize) -> String {
    String::from_iter(
        (0..60).map(|line| format!("fn part{turn}_{line}(cents: i64) -> i64 {{ cents }}\n")),
    )
}

/// A prompt, a call and an answer for each turn.
pub fn opencode_messages(turns: usize) -> Vec<Value> {
    let message = |number: usize, role, mut part: Value| {
        let id = format!("msg_{number:012x}aaaaaaaaaaaaaa");
        let mut info = json!({"id": id, "sessionID": "ses_ledger", "role": role, "time": {"created": 1_772_442_000_000 + number}});
        if role == "assistant" {
            info["parentID"] = json!(format!("msg_{:012x}aaaaaaaaaaaaaa", number - number % 3));
            info["tokens"] = json!({"input": 1000 + 400 * number, "output": 10, "cache": {"read": 0, "write": 0}});
        }
        (part["id"], part["sessionID"], part["messageID"]) =
            (json!(id.replace("msg", "prt")), json!("ses_ledger"), json!(id));
        json!({"info": info, "parts": [part]})
    };
    let turn = |turn| {
        let state = json!({"status": "completed", "input": {"command": format!("cat src/part{turn}.rs")},
            "output": output(turn), "metadata": {"output": output(turn)}});
        [
            message(turn * 3, "user", json!({"type": "text", "text": prompt(turn)})),
            message(
                turn * 3 + 1,
                "assistant",
                json!({"type": "tool", "callID": format!("call_{turn}"), "tool": "bash", "state": state}),
            ),
            message(
                turn * 3 + 2,
                "assistant",
                json!({"type": "text", "text": "It rounds correctly."}),
            ),
        ]
    };
    (0..turns).flat_map(turn).collect()
}

pub fn opencode(turns: usize) -> String {
    format!(
        "{:#}\n",
        json!({"info": {"id": "ses_ledger", "title": "Cents"}, "messages": opencode_messages(turns)})
    )
}

pub fn gemini_cli(turns: usize) -> String {
    let time = "2026-03-02T09:00:00.000Z";
    let header = json!({"sessionId": "5e551000-0000-4000-8000-000000000041", "projectHash": "ab", "startTime": time, "lastUpdated": time});
    let turn = |turn| {
        let id = format!("call_{turn}");
        let result = json!([{"functionResponse": {"id": id, "name": "read_file", "response": {"output": output(turn)}}}]);
        let call = json!({"id": id, "name": "read_file", "args": {"file_path": format!("src/part{turn}.rs")}, "result": result, "status": "success"});
        [
            json!({"id": format!("u{turn}"), "timestamp": time, "type": "user", "content": [{"text": prompt(turn)}]}),
            json!({"id": format!("c{turn}"), "timestamp": time, "type": "gemini", "content": "", "toolCalls": [call]}),
            json!({"id": format!("a{turn}"), "timestamp": time, "type": "gemini", "content": "It rounds correctly.", "tokens": {"total": 1000 * turn + 2000}}),
        ]
    };
    super::lines(&Vec::from_iter([header].into_iter().chain((0..turns).flat_map(turn))))
}
