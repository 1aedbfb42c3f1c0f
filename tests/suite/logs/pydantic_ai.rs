//! pydantic-ai's requests and responses.

use serde_json::{Value, json};

use super::{compacted, converted, listing, outline};

fn request(parts: Value) -> Value {
    json!({"kind": "request", "instructions": "Be brief.", "parts": parts})
}

fn response(parts: Value) -> Value {
    json!({"kind": "response", "model_name": "gpt-4o", "parts": parts})
}

fn part(kind: &str, content: impl Into<Value>) -> Value {
    json!({"part_kind": kind, "content": content.into()})
}

fn of_tool(kind: &str, n: usize, key: &str, value: Value) -> Value {
    json!({"part_kind": kind, "tool_name": "open", "tool_call_id": format!("c{n}"), key: value})
}

/// A prompt follows the result of every fourth call, in the same request.
fn history(prompt: fn(&str) -> Value) -> Value {
    let mut messages = vec![request(json!([part("user-prompt", prompt("Open each crate."))]))];
    for n in 0..14 {
        messages.push(response(json!([of_tool("tool-call", n, "args", json!({"n": n}))])));
        let mut parts = vec![match n {
            0 => of_tool("retry-prompt", n, "content", json!([{"loc": ["n"], "msg": "Too low"}])),
            1 => of_tool("tool-return", n, "content", json!({"slots": listing(n), "n": n})),
            _ => of_tool("tool-return", n, "content", json!(listing(n))),
        }];
        if n % 4 == 3 {
            parts.push(part("user-prompt", prompt(&format!("Go on from crate {n}."))));
        }
        messages.push(request(json!(parts)));
    }
    messages.push(response(json!([
        part("thinking", "Prices are online."),
        of_tool("builtin-tool-call", 99, "args", json!({"query": "pears"})),
        of_tool("builtin-tool-return", 99, "content", json!("Pears are cheap.")),
        part("text", "All are open"),
    ])));
    messages.push(request(json!([part("retry-prompt", "End with a full stop.")])));
    messages.push(response(json!([part("text", "All are open.")])));
    json!(messages)
}

#[test]
fn each_part_of_a_request_is_a_message() {
    let lines = outline(&converted(history(|text| json!(text))));
    let opening = [
        "system: Be brief.",
        "user: Open each crate.",
        r#"assistant: <open {"n":0}>"#,
        r#"tool: {"loc":["n"],"msg":"Too low"}"#,
    ];
    assert_eq!(lines[..4], opening);
    assert_eq!(lines[10], "user: Go on from crate 3.");
    let closing =
        ["assistant: All are open", "user: End with a full stop.", "assistant: All are open."];
    assert_eq!(lines[lines.len() - 3..], closing);
}

#[test]
fn a_compacted_history_has_only_its_own_kinds_of_part() {
    for prompt in [|text: &str| json!(text), |text: &str| json!([text, {"kind": "cache-point"}])] {
        for target in [3000, 1500, 700] {
            let output = compacted(&history(prompt), target);
            assert!(output.to_string().contains("Go on from crate 11."));
            for message in output.as_array().unwrap() {
                let parts = message["parts"].as_array().unwrap();
                assert!(
                    !parts.is_empty() && parts.iter().all(|part| part["part_kind"].is_string())
                );
                let prompts = parts.iter().filter(|part| part["part_kind"] == "user-prompt");
                let mut elements = prompts.filter_map(|part| part["content"].as_array()).flatten();
                assert!(elements.all(|element| element.is_string() || element["kind"].is_string()));
            }
        }
    }
}
