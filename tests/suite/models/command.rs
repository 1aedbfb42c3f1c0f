//! `--llm-command`.

use serde_json::{Value, json};

use super::{OFFLINE, QA, error_of, lockers, row};
use crate::support::{Run, Scratch};

fn run(command: &str, flags: &[&str]) -> (Scratch, Run) {
    let (scratch, mut messages) = (Scratch::new(), lockers(0, 30));
    // More than a pipe holds, for commands that never read it.
    messages[16]["content"] = json!("$(touch pwned) `touch pwned` '; touch pwned\n".repeat(2_000));
    scratch.write("in.jsonl", row(0, &messages));
    let args = ["compact", "in.jsonl", "-o", "out.jsonl", "--llm-command", command];
    let run = scratch.run(&[&args, flags].concat());
    (scratch, run)
}

fn report(scratch: &Scratch) -> Value {
    scratch.json_lines("out.report.ndjson").swap_remove(0)
}

#[test]
fn the_prompt_goes_to_stdin_and_the_reply_comes_from_stdout() {
    let (scratch, run) = run("cat >> prompts; echo \"Lockers, with $# arguments.\"", &[]);
    run.exits(0);
    assert!(scratch.read("out.jsonl").contains("Lockers, with 0 arguments."));
    assert!(scratch.read("prompts").contains("$(touch pwned)") && !scratch.path("pwned").exists());
    let report = report(&scratch);
    assert_eq!(
        (&report["winning_stage"], &report["llm"]["model"]),
        (&json!(QA), &json!("command"))
    );
    assert!(report["llm"]["input_tokens"].as_u64().unwrap() > 10_000);
}

#[test]
fn a_command_need_not_read_the_prompt() {
    let (scratch, run) = run("echo Lockers.", &[]);
    run.exits(0);
    assert_eq!(report(&scratch)["winning_stage"], QA);
}

#[test]
fn a_command_that_fails_or_hangs_fails_the_stage() {
    let cases = [
        ("echo Lockers.; exit 3", "1m", "the command exited 3"),
        ("printf '\\377'", "1m", "the command's reply is not UTF-8"),
        ("sleep 600 | cat", "0.2", "no reply within 200ms (--llm-timeout)"),
    ];
    for (command, timeout, cause) in cases {
        let (scratch, run) = run(command, &["--llm-retries", "0", "--llm-timeout", timeout]);
        run.exits(0);
        assert_eq!(error_of(&report(&scratch), 0), cause);
        assert_eq!(report(&scratch)["winning_stage"], OFFLINE);
    }
}

#[test]
fn a_command_that_does_not_exist_stops_the_run() {
    assert!(run("./no-such-model", &[]).1.exits(2).stderr.contains("cannot run --llm-command"));
}
