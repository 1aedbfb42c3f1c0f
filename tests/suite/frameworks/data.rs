//! Outputs that are JSON values are cut inside, and keep their types and their keys.

use serde_json::{Value, json};
use tcompact::{CompactionConfig, Engine, Status};

use super::Framework;
use crate::script::agent_run;

fn outputs() -> [Value; 3] {
    let line = |nth: usize| format!("valve {nth} holds {} bar, as it should", nth * 7 % 13);
    let hit = |nth: usize| json!({"id": nth, "state": "open", "title": line(nth), "tags": ["a", "b"], "due": null});
    [
        json!({"code": 0, "ok": true, "log": Vec::from_iter((0..300).map(line)).join("\n")}),
        json!({"total": 200, "page": {"hits": Vec::from_iter((0..200).map(hit))}}),
        json!({"lines": Vec::from_iter((0..300).map(line))}),
    ]
}

/// Whether `cut` would pass any schema of types and keys that `whole` passes.
fn has_shape_of(cut: &Value, whole: &Value) -> bool {
    match (cut, whole) {
        (Value::Object(cut), Value::Object(whole)) => {
            cut.keys().eq(whole.keys())
                && cut.iter().all(|(key, value)| has_shape_of(value, &whole[key]))
        }
        (Value::Array(cut), Value::Array(whole)) => {
            !cut.is_empty()
                && cut.iter().all(|item| whole.iter().any(|own| has_shape_of(item, own)))
        }
        (Value::String(cut), Value::String(whole)) => cut == whole || cut.contains(" cut]"),
        _ => cut == whole,
    }
}

/// A run of one call, and the pointer to its output.
fn row_with(framework: Framework, output: &Value) -> (Value, String) {
    let mut row = framework.row(&agent_run(1, 1));
    let (holder, key, value, rest) = match framework {
        Framework::Bedrock => (
            "/messages/2/content/0/toolResult".into(),
            "content",
            json!([{"json": output}]),
            "/0/json",
        ),
        Framework::Gemini => {
            ("/contents/2/parts/0/functionResponse".into(), "response", output.clone(), "")
        }
        Framework::Model => (
            "/messages/2/content/0".into(),
            "output",
            json!({"type": "json", "value": output}),
            "/value",
        ),
        _ => {
            let mut parts = row["messages"][1]["parts"].as_array().unwrap().iter();
            let place = parts.position(|part| part.get("output").is_some()).unwrap();
            (format!("/messages/1/parts/{place}"), "output", output.clone(), "")
        }
    };
    row.pointer_mut(&holder).unwrap()[key] = value;
    (row, format!("{holder}/{key}{rest}"))
}

#[test]
fn every_stage_cuts_inside_a_value_in_every_format() {
    for framework in [Framework::Bedrock, Framework::Gemini, Framework::Model, Framework::Ui5] {
        for whole in outputs() {
            let (row, pointer) = row_with(framework, &whole);
            for stage in ["'extract',", "'outline',", "'mask',", ""] {
                let settings = format!("target = 600\nchain = [{stage} 'truncate']");
                let engine = Engine::new(CompactionConfig::parse(&settings).unwrap()).unwrap();
                let outcome = engine.compact(row.to_string().as_bytes()).unwrap();
                assert_eq!(outcome.report.status, Status::Compacted, "{framework:?} {stage}");
                assert_eq!(engine.count(&outcome.output).unwrap(), outcome.report.tokens_after);
                let output: Value = serde_json::from_slice(&outcome.output).unwrap();
                let cut = output.pointer(&pointer).unwrap();
                assert!(has_shape_of(cut, &whole), "{framework:?} {stage} {cut}");
                assert!(
                    cut.to_string().contains("[turn 1: ") && cut.to_string().len() > 400,
                    "{cut}"
                );
            }
        }
    }
}

#[test]
fn a_listing_with_a_type_for_each_entry_is_data() {
    let listing = Value::from_iter(
        (0..300).map(|nth| json!({"type": "file", "path": format!("src/valve_{nth}.rs")})),
    );
    let mut row = json!({"messages": crate::script::Dialect::OpenAi.messages(&agent_run(1, 1))});
    row["messages"][2]["content"] = listing.clone();
    assert!(super::size(&row) < 6_000);
    assert!(has_shape_of(&super::compacted(&row, 400)["messages"][2]["content"], &listing));
}
