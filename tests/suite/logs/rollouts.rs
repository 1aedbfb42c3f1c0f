//! A prompt, and a completion of many turns.

use serde_json::{Value, json};
use tcompact::RowOptions;

use super::{compacted, converted, engine, listing, outline, say};

fn rollout() -> Value {
    let mut completion = Vec::new();
    for n in 0..10 {
        let function = json!({"name": "open_crate", "arguments": format!(r#"{{"n":{n}}}"#)});
        let call = json!({"id": format!("c{n}"), "function": function}).to_string();
        completion.push(json!({"role": "assistant", "content": "", "tool_calls": [call]}));
        completion.push(say("tool", listing(n)));
    }
    completion.push(say("assistant", "Crate 9 is fullest."));
    json!({
        "prompt": [say("user", "Say yes."), say("assistant", "Yes."), say("user", "Which is fullest?")],
        "completion": completion,
        "completion_ids": [1, 2, 3],
        "reward": 0.5,
        "info": {"oai_tools": [{"type": "function", "function": {"name": "open_crate"}}]},
    })
}

#[test]
fn a_rollout_is_compacted_in_its_two_lists() {
    let (input, output) = (rollout(), compacted(&rollout(), 900));
    assert_eq!(output["prompt"][0], input["prompt"][0]);
    let completion = output["completion"].as_array().unwrap();
    assert_eq!(completion.last(), input["completion"].as_array().unwrap().last());
    assert_eq!((&output["reward"], output.get("completion_ids")), (&json!(0.5), None));
}

#[test]
fn its_calls_tools_and_reward_reach_each_training_row() {
    let row = converted(rollout());
    assert_eq!(outline(&row)[3], r#"assistant: <open_crate {"n":0}>"#);
    assert_eq!(row["messages"][4]["tool_call_id"], "c0");
    assert_eq!(
        [&row["messages"][1]["weight"], &row["messages"][3]["weight"]],
        [&json!(0), &Value::Null]
    );

    let mut options = RowOptions::default();
    options.split = true;
    let engine = engine("target = 1500\npurpose = 'training'");
    let rows = engine.to_rows(rollout().to_string().as_bytes(), options).unwrap().output;
    assert!(rows.lines().count() > 2);
    for row in rows.lines() {
        assert!(engine.count(row.as_bytes()).unwrap() <= 1500);
        let row: Value = serde_json::from_str(row).unwrap();
        assert_eq!(row["reward"], 0.5);
        assert_eq!(row["tools"][0]["function"]["name"], "open_crate");
    }
}
