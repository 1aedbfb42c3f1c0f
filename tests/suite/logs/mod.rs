//! What production logs: traces, rollouts, agents' histories, and the shapes that resemble them.

mod calls;
mod cline;
mod events;
mod exports;
mod misreadings;
mod pydantic_ai;
mod rollouts;

use serde_json::{Value, json};
use tcompact::{CompactionConfig, Engine, RowOptions, Status};

use crate::support::Scratch;

fn engine(settings: &str) -> Engine {
    Engine::new(CompactionConfig::parse(settings).unwrap()).unwrap()
}

fn say(role: &str, content: impl Into<Value>) -> Value {
    json!({"role": role, "content": content.into()})
}

/// An output of about 300 tokens.
fn listing(crate_number: usize) -> String {
    (0..25).map(|n| format!("crate {crate_number} slot {n} holds {} pears\n", n * 7)).collect()
}

fn lines(records: &[Value]) -> String {
    records.iter().map(|record| format!("{record}\n")).collect()
}

/// `row` compacted to `target` tokens. The result is valid, has its reported size, and stays.
#[track_caller]
fn compacted(row: &Value, target: usize) -> Value {
    let engine = engine(&format!("target = {target}"));
    let outcome = engine.compact(row.to_string().as_bytes()).unwrap();
    assert_eq!(outcome.report.status, Status::Compacted, "{:?}", outcome.report);
    assert_eq!(engine.count(&outcome.output).unwrap(), outcome.report.tokens_after);
    let findings = engine.check(&outcome.output).unwrap();
    assert!(findings.is_empty(), "{findings:?}");
    assert_eq!(engine.compact(&outcome.output).unwrap().output, outcome.output);
    serde_json::from_slice(&outcome.output).unwrap()
}

/// The block that stands for all but the first and the last turns of `row`.
fn block_of(row: &Value) -> String {
    let outcome = engine("keep_recent_turns = 2").compact(row.to_string().as_bytes()).unwrap();
    let output = String::from_utf8(outcome.output).unwrap();
    let block = output.split_once("[tcompact:v1 block").unwrap().1;
    block.split_once("[end of block").unwrap().0.to_owned()
}

/// The OpenAI row that one transcript converts to.
#[track_caller]
fn converted(transcript: impl ToString) -> Value {
    let bytes = transcript.to_string().into_bytes();
    let outcome = engine("target = 99000").to_rows(&bytes, RowOptions::default()).unwrap();
    assert_eq!(outcome.report.error, None);
    serde_json::from_str(&outcome.output).unwrap()
}

/// Each message of an OpenAI row as its role, its text and its calls.
fn outline(row: &Value) -> Vec<String> {
    let line = |message: &Value| {
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        let mut line = format!("{}: {}", text(&message["role"]), text(&message["content"]));
        for call in message["tool_calls"].as_array().into_iter().flatten() {
            let function = &call["function"];
            line += &format!("<{} {}>", text(&function["name"]), text(&function["arguments"]));
        }
        line
    };
    row["messages"].as_array().unwrap().iter().map(line).collect()
}

/// The outline and the report of each run in a file with this `log`.
#[track_caller]
fn runs_in(log: &str) -> (Vec<Vec<String>>, Vec<Value>) {
    let scratch = Scratch::new();
    scratch.write("log.json", log);
    scratch.run(&["compact", "log.json", "--to=openai", "-t9k", "-o", "rows.jsonl"]).exits(0);
    let rows = scratch.json_lines("rows.jsonl");
    (rows.iter().map(outline).collect(), scratch.json_lines("rows.report.ndjson"))
}
