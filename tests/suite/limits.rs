//! Inputs that are too large or too deep.

use std::io::Write;

use serde_json::json;

use crate::script::{Dialect, agent_run, chat};
use crate::support::Scratch;

const DEPTH: usize = 200_000;

#[test]
fn a_row_over_the_limit_costs_only_itself() {
    let rows = [chat(1), agent_run(30, 20), chat(2)].map(|it| Dialect::OpenAi.row(&it) + "\n");
    let scratch = Scratch::new();
    scratch.write("in.jsonl", rows.concat());
    let run = scratch.run(&["compact", "in.jsonl", "--max-bytes=5kB", "-t1k"]).exits(2);
    let error = "in.jsonl:2: the transcript is over the limit of 5000 bytes; raise --max-bytes";
    assert!(run.stderr.contains(error), "{}", run.stderr);
    assert_eq!(run.stdout, rows.concat());

    let exactly = format!("--max-bytes={}", rows[1].len() - 1);
    scratch.run(&["compact", "in.jsonl", &exactly, "-t1k"]).exits(0);
    for command in [&["check", "in.jsonl"][..], &["blocks", "list", "in.jsonl", "--line=2"]] {
        let run = scratch.run(&[command, &["--max-bytes=5k"]].concat()).exits(2);
        assert!((run.stdout + &run.stderr).contains("raise --max-bytes"), "{command:?}");
    }
}

#[test]
fn reading_stops_in_a_transcript_that_does_not_end() {
    let frame = |text: &[u8]| zstd::encode_all(text, 1).unwrap();
    let row = Dialect::OpenAi.row(&chat(1)) + "\n";
    let message = json!({"role": "user", "content": "a".repeat(1_000)}).to_string() + "\n";
    for (start, filling, line) in [(row + r#"{"id":""#, "a", 2), (String::new(), &*message, 1)] {
        let megabyte = frame(filling.repeat(1_000_000 / filling.len()).as_bytes());
        let scratch = Scratch::new();
        let mut file = std::fs::File::create(scratch.path("in.jsonl.zst")).unwrap();
        file.write_all(&frame(start.as_bytes())).unwrap();
        // Fifty gigabytes, once decompressed.
        file.write_all(&megabyte.repeat(50_000)).unwrap();

        let run = scratch.run(&["compact", "in.jsonl.zst", "-o", "out.jsonl", "--max-bytes=1MB"]);
        let stderr = run.exits(2).stderr;
        let error = format!("in.jsonl.zst: the transcript on line {line} is over the limit");
        assert!(stderr.contains(&error), "{stderr}");
        assert!(!scratch.path("out.jsonl").exists());
    }
}

#[test]
fn no_depth_of_nesting_overflows_the_stack() {
    let arrays = "[".repeat(DEPTH) + &"]".repeat(DEPTH);
    let objects = r#"{"a":"#.repeat(DEPTH) + "1" + &"}".repeat(DEPTH);
    let results =
        r#"[{"type":"tool_result","content":"#.repeat(DEPTH / 10) + "[]" + &"}]".repeat(DEPTH / 10);
    let scratch = Scratch::new();
    for deep in [arrays, objects, results] {
        let call = |arguments: &str| {
            format!(
                r#""tool_calls":[{{"id":"c","function":{{"name":"f","arguments":{arguments}}}}}]"#
            )
        };
        let deep_turn = |arguments: &str| {
            format!(
                r#"{{"role":"assistant",{}}},{{"role":"tool","tool_call_id":"c","content":{deep},"extra":{deep}}}"#,
                call(arguments)
            )
        };
        let mut messages = Vec::from_iter(
            Dialect::OpenAi.messages(&agent_run(30, 5)).iter().map(ToString::to_string),
        );
        let response = (10..).find(|&at| messages[at].contains("tool_calls")).unwrap();
        messages.insert(response, deep_turn(&deep));
        messages.insert(response, deep_turn(&json!(deep).to_string()));
        scratch
            .write("in.jsonl", format!(r#"{{"meta":{deep},"messages":[{}]}}"#, messages.join(",")));
        for stage in ["extract", "outline"] {
            let args = ["compact", "in.jsonl", "-o", "out.jsonl", "-t3k", "--chain", stage];
            scratch.run(&args).exits(0);
        }
        assert!(scratch.read("out.jsonl").starts_with(&format!(r#"{{"meta":{deep},"#)));
        scratch.run(&["check", "in.jsonl"]).exits(0);

        scratch.write("bare.json", &deep);
        scratch.run(&["compact", "bare.json"]).exits(2);
        for config in [format!(r#"{{"chain":{deep}}}"#), format!("chain = {deep}")] {
            scratch.write("config", config);
            scratch.run(&["config", "--config=config"]).exits(2);
        }
    }
}
