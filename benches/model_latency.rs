//! Wall time of a batch against a model that takes 200 ms a reply, beside the ideal: the sum of
//! all replies' times over the concurrency. `cargo bench --bench model_latency`

#[allow(dead_code)]
#[path = "../tests/suite/models/mock.rs"]
mod mock;

use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::json;

use mock::{Mock, Step};

const REPLY: Duration = Duration::from_millis(200);
const SLOW_REPLY: Duration = Duration::from_secs(10);
const CONCURRENCY: u32 = 32;
const ROWS: usize = 1_000;

fn row(id: usize) -> String {
    let mut messages = vec![json!({"role": "user", "content": format!("Plan trip {id}.")})];
    for day in 1..=20 {
        let plan = format!("Day {day}: {}", "walk to the lake and back. ".repeat(6));
        messages.push(json!({"role": "assistant", "content": plan}));
        messages.push(json!({"role": "user", "content": "Go on."}));
    }
    json!({"messages": messages}).to_string() + "\n"
}

/// Runs the batch, in which the first row's first reply takes `first_reply`.
fn measure(name: &str, first_reply: Duration) -> std::io::Result<()> {
    let mock = Mock::start(move |request| {
        let is_first = request.user().contains("Plan trip 0.") && request.step() == Step::Summary;
        std::thread::sleep(if is_first { first_reply } else { REPLY });
        request.good()
    });
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join("in.jsonl"), (0..ROWS).map(row).collect::<String>())?;

    let mut command = Command::new(env!("CARGO_BIN_EXE_tcompact"));
    command.current_dir(&folder).env_clear().env("OPENAI_API_KEY", "made-up");
    command.args(["compact", "in.jsonl", "-o", "out.jsonl", "--no-config", "--cache", "replies"]);
    command.args(["--model", "mock", "--base-url", &mock.url, "--fail-on-fallback", "--quiet"]);
    let started = Instant::now();
    let status = command.args(["--llm-concurrency", &CONCURRENCY.to_string()]).status()?;
    let wall = started.elapsed().as_secs_f64();
    assert!(status.success(), "the run failed");

    let calls = mock.requests().len() as u32;
    let ideal = ((REPLY * (calls - 1) + first_reply) / CONCURRENCY).as_secs_f64();
    println!("{name}: {calls} calls in {wall:.1} s; ideal {ideal:.1} s; {:.2} times", wall / ideal);
    Ok(())
}

fn main() -> std::io::Result<()> {
    measure("even replies", REPLY)?;
    measure("one slow row", SLOW_REPLY)
}
