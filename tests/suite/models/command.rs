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

#[test]
fn what_ollama_prints_of_its_reasoning_and_its_wrapping_is_not_in_the_summary() {
    let printed =
        r"Thinking...\nA hunch.\n...done thinking.\n\n\033[0mAll loc\033[3D\033[Klockers open.";
    let (scratch, run) = run(&format!("printf '{printed}'"), &[]);
    run.exits(0);
    let output = scratch.read("out.jsonl");
    assert!(output.contains("All lockers open."));
    assert!(["hunch", "hinking", "u001b"].iter().all(|text| !output.contains(text)));
}

#[test]
fn a_changed_script_is_asked_again_in_spite_of_the_cache_and_of_resume() {
    let scratch = Scratch::new();
    scratch.write("in.jsonl", row(0, &lockers(0, 30)));
    for reply in ["Old words.", "New words."] {
        scratch.write("ask.sh", format!("echo {reply}"));
        let args =
            ["compact", "in.jsonl", "-o", "out.jsonl", "--llm-command=sh ask.sh", "--resume"];
        scratch.run(&args).exits(0);
        assert!(scratch.read("out.jsonl").contains(reply));
    }
}

#[test]
fn a_file_that_fell_back_in_place_is_not_compacted_twice() {
    let scratch = Scratch::new();
    scratch.write("in.jsonl", row(0, &lockers(0, 60)));
    let args = "compact in.jsonl --in-place -t50% --llm-command=false --llm-retries=0 --resume";
    let args = Vec::from_iter(args.split(' '));
    scratch.run(&args).exits(0);
    let once = scratch.read("in.jsonl");
    assert!(scratch.run(&args).exits(0).stderr.contains("kept 1 finished file"));
    assert!(scratch.read("in.jsonl") == once);
}
