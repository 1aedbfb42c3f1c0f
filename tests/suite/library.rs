//! What a Rust program gets from the public API is what the command gives.

use tcompact::{Batch, CompactionConfig, Engine, Output, RowOptions, Status};

use crate::support::{Scratch, fixture};

fn engine(config: &str) -> Engine {
    Engine::new(CompactionConfig::parse(config).unwrap()).unwrap()
}

#[test]
fn a_batch_writes_what_the_command_writes() {
    let scratch = Scratch::new();
    let mut batch = Batch::default();
    batch.inputs = vec![fixture("openai.jsonl").into()];
    batch.output = Output::Path(scratch.path("ours.jsonl"));
    let mut lines = Vec::new();
    let problems = batch.run(engine("target = '2k'"), |report| lines.push(report.line)).unwrap();
    assert!(problems.is_empty());
    let command = scratch.run(&["compact", &fixture("openai.jsonl"), "--target", "2k"]).exits(0);
    assert_eq!(scratch.read("ours.jsonl"), command.stdout);
    assert_eq!(lines, Vec::from_iter(1..=command.stdout.lines().count()));
}

#[test]
fn rows_are_split_as_the_command_splits_them() {
    let path = fixture("sessions/pi.jsonl");
    let mut options = RowOptions::default();
    options.split = true;
    let engine = engine("target = '3k'\npurpose = 'training'");
    let rows = engine.to_rows(&std::fs::read(&path).unwrap(), options).unwrap().output;
    let flags = ["--to", "openai", "--for", "training", "--split", "--target", "3k"];
    let command = Scratch::new().run(&[&["compact", &path], &flags[..]].concat()).exits(0);
    assert!(rows.lines().count() > 1);
    assert_eq!(rows, command.stdout);
}

#[test]
fn a_session_is_forked_and_appended_to_in_memory() {
    let engine = engine("target = '50%'");
    for agent in ["claude-code", "codex", "pi"] {
        let scratch = Scratch::new();
        let session = std::fs::read(fixture(&format!("sessions/{agent}.jsonl"))).unwrap();
        scratch.write("s.jsonl", &session);

        let appended = engine.append(&session).unwrap();
        assert!(appended.output.len() > session.len() && appended.output.starts_with(&session));
        assert_eq!(engine.count(&appended.output).unwrap(), appended.report.tokens_after);

        let forked = engine.fork(&session, &scratch.path("s.jsonl")).unwrap();
        assert!(forked.report.resume_command.is_some(), "{agent}");
        scratch.run(&["compact", "s.jsonl", "--fork", "--target", "50%"]).exits(0);
        assert_eq!(std::fs::read(forked.report.fork.unwrap()).ok(), forked.output, "{agent}");
    }
}

#[test]
fn what_is_no_session_is_not_forked() {
    let row = br#"{"messages":[{"role":"user","content":"Hello"}]}"#;
    let forked = engine("").fork(row, "row.jsonl".as_ref()).unwrap();
    assert_eq!((forked.output, forked.report.status), (None, Status::Invalid));
}
