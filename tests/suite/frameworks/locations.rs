//! Where in a row its messages are.

use serde_json::{Value, json};

use super::{compacted, size};
use crate::script::{Dialect, agent_run};
use crate::support::Scratch;

fn messages() -> Value {
    Dialect::OpenAi.messages(&agent_run(12, 30)).into()
}

#[test]
fn known_places_need_no_flag() {
    let expected = compacted(&messages(), 1_000);
    let rows: [fn(Value) -> Value; 3] = [
        |list| json!({"custom_id": "a", "body": {"messages": list}}),
        |list| json!({"custom_id": "a", "params": {"messages": list}}),
        |list| json!({"reward": 1, "traj": list}),
    ];
    for row in rows {
        assert_eq!(compacted(&row(messages()), 1_000), row(expected.clone()));
    }
    let with_tools = json!({"body": {"messages": messages(), "tools": [{"name": "bash"}]}});
    assert!(size(&with_tools) > size(&messages()));
}

#[test]
fn a_string_of_json_keeps_its_own_escapes() {
    let (scratch, text) = (Scratch::new(), format!("{:#}", messages()).replace("Next", "Néxt"));
    scratch.write("in.jsonl", json!({"messages": text}).to_string().replace('é', r"\u00E9"));
    let output = scratch.run(&["compact", "in.jsonl", "-t1k"]).exits(0).stdout;
    assert!(output.matches(r#"\n    \"content\": \"N\u00E9xt step.\","#).count() > 2, "{output}");
}

#[test]
fn another_place_is_suggested_and_then_read() {
    let scratch = Scratch::new();
    let row = |log: Value| json!({"type": "run", "runs": [{"log": log}]});
    let rows = |log: Value| [row(log.clone()), row(log.to_string().into())];
    let text = format!("{:#}", json!(rows(messages())));
    scratch.write("runs/in.json", &text);
    assert!(
        scratch
            .run(&["check", "runs/in.json"])
            .exits(2)
            .stdout
            .contains("try --messages-path runs.0.log")
    );
    let wrong = scratch.run(&["check", "runs/in.json", "--messages-path=log"]).exits(2).stdout;
    assert!(wrong.contains("no messages at log; try --messages-path runs.0.log"), "{wrong}");

    scratch
        .run(&[
            "compact",
            "runs",
            "-o",
            "out",
            "-t1k",
            "--messages-path=runs.0.log",
            "--archive=kept",
        ])
        .exits(0);
    let output: Value = serde_json::from_str(&scratch.read("out/in.json")).unwrap();
    let expected = compacted(&messages(), 1_000);
    assert_eq!(
        output[0]["runs"][0]["log"].as_array().unwrap().last(),
        expected.as_array().unwrap().last()
    );
    assert!(output[1]["runs"][0]["log"].as_str().unwrap().contains("cut]"));
    assert_eq!(scratch.run(&["restore", "out/in.json", "--archive=kept"]).exits(0).stdout, text);
    let found = scratch
        .run(&["recall", "out/in.json", "--query=unit", "--line=3", "--archive=kept"])
        .exits(0)
        .stdout;
    assert!(found.contains("compiled unit"), "{found}");
}
