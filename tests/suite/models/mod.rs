//! The model stages, through the real binary, against a mock on loopback with a made-up key.

mod batches;
#[cfg(unix)]
mod command;
mod cost;
mod endpoints;
mod mock;
mod summaries;

use serde_json::{Value, json};

use crate::support::{Run, Scratch};
use mock::{Mock, Reply, Request, Wire};

const KEY: &str = "made-up-key-0123456789";
const WIRES: [Wire; 2] = [Wire::OpenAi, Wire::Anthropic];
const QA: &str = "QaSummarizer";
const STRUCTURED: &str = "StructuredSummarizer";
/// The first stage of the default chain that needs no model.
const OFFLINE: &str = "ExtractiveCompactor";

/// A run of `turns` calls, which is about 75 tokens a turn.
fn lockers(id: usize, turns: usize) -> Vec<Value> {
    let mut messages = vec![json!({"role": "user", "content": format!("Check gym {id}.")})];
    for turn in 1..=turns {
        let arguments = json!({"locker": turn}).to_string();
        let call =
            json!({"id": format!("c{turn}"), "function": {"name": "open", "arguments": arguments}});
        let thought = format!("Now for <{turn}>. {}", "It may hold a towel or a shoe. ".repeat(5));
        messages.push(json!({"role": "assistant", "content": thought, "tool_calls": [call]}));
        let output = format!("gym {id} locker {turn} opened");
        messages
            .push(json!({"role": "tool", "tool_call_id": format!("c{turn}"), "content": output}));
    }
    messages
}

fn row(id: usize, messages: &[Value]) -> String {
    json!({"id": id.to_string(), "messages": messages}).to_string() + "\n"
}

/// A scratch folder with `in.jsonl`, and a mock to compact it with.
struct Bench {
    scratch: Scratch,
    mock: Mock,
    wire: Wire,
}

impl Bench {
    /// With one transcript, of which a run with no target folds 18 turns.
    fn new(wire: Wire, script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        Self { scratch: Scratch::new(), mock: Mock::start(script), wire }.with(&lockers(0, 30))
    }

    fn with(self, messages: &[Value]) -> Self {
        self.scratch.write("in.jsonl", row(0, messages));
        self
    }

    fn with_rows(self, rows: usize, turns: usize) -> Self {
        let rows: String = (0..rows).map(|id| row(id, &lockers(id, turns))).collect();
        self.scratch.write("in.jsonl", rows);
        self
    }

    fn command(&self, flags: &[&str]) -> std::process::Command {
        let (provider, variable) = match self.wire {
            Wire::OpenAi => ("openai", "OPENAI_API_KEY"),
            Wire::Anthropic => ("anthropic", "ANTHROPIC_API_KEY"),
        };
        let mut command = self.scratch.command(&["compact", "in.jsonl", "-o", "out.jsonl"]);
        command.args(["--model", "m", "--provider", provider, "--base-url", &self.mock.url]);
        command.args(flags).env(variable, KEY);
        command
    }

    fn run(&self, flags: &[&str]) -> Run {
        Run::of(&mut self.command(flags), b"")
    }

    fn reports(&self) -> Vec<Value> {
        self.scratch.json_lines("out.report.ndjson")
    }

    /// The report of the first transcript, after a run that exits 0.
    #[track_caller]
    fn report(&self, flags: &[&str]) -> Value {
        self.run(flags).exits(0);
        self.reports().swap_remove(0)
    }

    fn winners(&self) -> Vec<String> {
        self.reports().iter().map(|it| it["winning_stage"].as_str().unwrap().to_owned()).collect()
    }

    /// The one block of the first transcript.
    fn block(&self) -> String {
        let output = self.scratch.json_lines("out.jsonl");
        let texts = output[0]["messages"].as_array().unwrap().iter();
        let texts = texts.filter(|it| it["role"] == "user").filter_map(|it| it["content"].as_str());
        let blocks: Vec<&str> = texts.filter(|text| text.contains("[tcompact:v1 block")).collect();
        assert_eq!(blocks.len(), 1);
        blocks[0].to_owned()
    }
}

fn error_of(report: &Value, stage: usize) -> &str {
    report["stages"][stage]["error"].as_str().unwrap()
}
