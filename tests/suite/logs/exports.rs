//! The exports of ChatGPT and Claude.ai.

use serde_json::{Value, json};

use super::runs_in;

#[test]
fn chatgpts_current_branch_is_read_with_its_tools() {
    let node = |parent: &str, role: &str, recipient: &str, content: Value| json!({"parent": parent, "message": {"author": {"role": role}, "recipient": recipient, "content": content}});
    let said =
        |parent: &str, role: &str, text: &str| node(parent, role, "all", json!({"parts": [text]}));
    let mapping = json!({
        "a": {"parent": null, "message": null},
        "b": said("a", "system", ""),
        "c": said("b", "user", "What is 6 times 7?"),
        "d": node("c", "assistant", "all", json!({"thoughts": [{"content": "Compute it."}]})),
        "e": node("d", "assistant", "python", json!({"content_type": "code", "text": "6 * 7"})),
        "f": node("e", "tool", "all", json!({"content_type": "execution_output", "text": "42"})),
        "g": said("f", "assistant", "It is 42."),
        "h": said("c", "assistant", "An answer that was regenerated."),
    });
    let export = json!([{"id": "one", "current_node": "g", "mapping": mapping}, {"create_time": 1, "mapping": {}}]);
    let (runs, reports) = runs_in(&format!("{export:#}"));
    let expected = [
        "user: What is 6 times 7?",
        r#"assistant: <python {"input":"6 * 7"}>"#,
        "tool: 42",
        "assistant: It is 42.",
    ];
    assert_eq!(runs, [expected]);
    assert_eq!(reports[0]["log"]["skipped"]["no_messages"].as_array().unwrap().len(), 1);
}

#[test]
fn claudes_reply_is_divided_at_its_results() {
    let blocks = json!([
        {"type": "text", "text": "I will look."},
        {"type": "tool_use", "name": "search", "input": {}},
        {"type": "tool_result", "content": [{"type": "text", "text": "Pears are in season."}]},
        {"type": "token_budget"},
        {"type": "text", "text": "Buy pears."},
    ]);
    let messages = json!([
        {"uuid": "a", "sender": "human", "text": "Which fruit?", "attachments": [{"extracted_content": "Plums, pears"}]},
        {"uuid": "b", "parent_message_uuid": "a", "sender": "assistant", "text": "An answer that was retried."},
        {"uuid": "c", "parent_message_uuid": "a", "sender": "assistant", "text": "All of it again.", "content": blocks},
    ]);
    let (runs, _) = runs_in(&json!([{"uuid": "one", "chat_messages": messages}]).to_string());
    let expected = [
        "user: Plums, pears\n\nWhich fruit?",
        "assistant: I will look.<search {}>",
        "tool: Pears are in season.",
        "assistant: Buy pears.",
    ];
    assert_eq!(runs, [expected]);
}
