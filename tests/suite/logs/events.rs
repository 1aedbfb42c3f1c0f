//! Agents' streams of events: Claude Code's and OpenHands'.

use serde_json::{Value, json};
use tcompact::RowOptions;

use super::{converted, engine, lines, outline, runs_in};

fn streamed(kind: &str, parent: Option<&str>, id: &str, block: Value) -> Value {
    json!({"type": kind, "session_id": "s", "parent_tool_use_id": parent, "message": {"id": id, "content": [block]}})
}

fn text(words: &str) -> Value {
    json!({"type": "text", "text": words})
}

/// The messages that a split trains on, which are those of the whole history.
fn history(log: &str) -> Vec<String> {
    let mut options = RowOptions::default();
    options.split = true;
    let rows = engine("target = 9000\npurpose = 'training'").to_rows(log.as_bytes(), options);
    outline(&serde_json::from_str(&rows.unwrap().output).unwrap())
}

#[test]
fn a_sub_agent_in_claude_codes_stream_is_a_run_of_its_own() {
    let task =
        json!({"type": "tool_use", "id": "t", "name": "Task", "input": {"prompt": "Find it."}});
    let log = [
        json!({"type": "system", "subtype": "init", "session_id": "s"}),
        streamed("assistant", None, "m1", text("I will ask.")),
        streamed("assistant", None, "m1", task),
        streamed("assistant", Some("t"), "m2", text("In crate 4.")),
        streamed(
            "user",
            None,
            "",
            json!({"type": "tool_result", "tool_use_id": "t", "content": "In crate 4."}),
        ),
        json!({"type": "result", "subtype": "success", "session_id": "s", "result": "Found."}),
    ];
    let (runs, reports) = runs_in(&lines(&log));
    assert_eq!(
        runs[0],
        [
            r#"assistant: I will ask.<Task {"prompt":"Find it."}>"#,
            "tool: In crate 4.",
            "assistant: Found."
        ]
    );
    assert_eq!(runs[1], ["user: Find it.", "assistant: In crate 4."]);
    assert_eq!(reports[0]["log"], json!({"lines": [2, 3, 5, 6], "skipped": {"no_messages": [1]}}));
    assert_eq!(reports[1]["id"], "s/t");
}

#[test]
fn a_compaction_in_the_stream_starts_the_live_context() {
    let summary = "This session is being continued. One is done.";
    let log = lines(&[
        streamed("user", None, "", text("Do one.")),
        streamed("assistant", None, "m1", text("One.")),
        json!({"type": "system", "subtype": "compact_boundary", "session_id": "s"}),
        streamed("user", None, "", text(summary)),
        streamed("user", None, "", text("Do two.")),
        streamed("assistant", None, "m2", text("Two.")),
    ]);
    assert_eq!(outline(&converted(&log))[0], format!("user: {summary}"));
    assert_eq!(
        history(&log),
        ["user: Do one.", "assistant: One.", "user: Do two.", "assistant: Two."]
    );
}

#[test]
fn the_sdks_events_follow_their_branch_and_their_condensation() {
    let said = |id: &str, source: &str, role: &str, words: &str| json!({"id": id, "source": source, "kind": "MessageEvent", "llm_message": {"role": role, "content": [text(words)]}});
    let action = |id: &str| {
        let call = json!({"id": id, "name": "open", "arguments": "{}"});
        json!({"id": id, "source": "agent", "kind": "ActionEvent", "thought": [], "tool_call": call, "llm_response_id": "r"})
    };
    let seen = |call: &str| json!({"id": format!("o{call}"), "source": "environment", "kind": "ObservationEvent", "tool_call_id": call, "observation": {"content": [text("Pears.")]}});
    let mut condensation =
        json!({"id": "c", "source": "environment", "kind": "Condensation", "parent_id": "ob"});
    condensation["forgotten_event_ids"] = json!(["a", "b", "oa", "ob"]);
    condensation["summary"] = json!("Both hold pears.");
    let log = lines(&[
        said("u", "user", "user", "Open both."),
        action("a"),
        action("b"),
        seen("a"),
        seen("b"),
        said("x", "agent", "assistant", "A reply that was taken back."),
        condensation,
        said("z", "agent", "assistant", "Done."),
    ]);
    assert_eq!(
        outline(&converted(&log)),
        ["user: Open both.", "user: Both hold pears.", "assistant: Done."]
    );
    let whole = [
        "user: Open both.",
        "assistant: <open {}><open {}>",
        "tool: Pears.",
        "tool: Pears.",
        "assistant: Done.",
    ];
    assert_eq!(history(&log), whole);
}

#[test]
fn a_delegate_in_an_evaluations_history_is_a_run_of_its_own() {
    let call = json!({"id": "d", "function": {"name": "delegate", "arguments": "{}"}});
    let response =
        json!({"id": "r", "choices": [{"message": {"role": "assistant", "tool_calls": [call]}}]});
    let metadata = json!({"tool_call_id": "d", "model_response": response});
    let events = json!([
        {"id": 0, "source": "user", "action": "message", "args": {"content": "Find it."}},
        {"id": 1, "source": "agent", "action": "delegate", "tool_call_metadata": metadata},
        {"id": 2, "source": "agent", "action": "run", "args": {"command": "ls", "thought": "Look."}},
        {"id": 3, "source": "agent", "observation": "run", "cause": 2, "content": "plum", "extras": {"exit_code": 0}},
        {"id": 4, "source": "agent", "observation": "delegate", "content": "Here.", "tool_call_metadata": metadata},
        {"id": 5, "source": "agent", "action": "finish", "args": {"final_thought": "Found."}},
    ]);
    let main = ["user: Find it.", "assistant: <delegate {}>", "tool: Here.", "assistant: Found."];
    let delegate = [
        r#"assistant: Look.<run {"command":"ls"}>"#,
        "tool: plum\n[Command finished with exit code 0]",
    ];
    for log in [events.clone(), json!({"instance_id": "i", "history": events})] {
        assert_eq!(runs_in(&log.to_string()).0, [&main[..], &delegate]);
    }
}
