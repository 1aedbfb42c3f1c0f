//! Parquet in and out. `.ci/real formats` tries it against pyarrow.

use serde_json::json;

use crate::script::{Dialect, agent_run};
use crate::support::{Run, Scratch};

/// A folder with the same three rows in `in.jsonl` and `d/in.parquet`.
fn scratch() -> Scratch {
    let scratch = Scratch::new();
    let row =
        |calls| json!({"id": calls, "messages": Dialect::OpenAi.messages(&agent_run(calls, 30))});
    scratch.write("raw.jsonl", [12, 1, 20].map(|calls| format!("{}\n", row(calls))).concat());
    for output in ["in.jsonl", "d/in.parquet"] {
        scratch
            .run(&["compact", "raw.jsonl", "--to=openai", "-t1m", "-o", output, "--report=r"])
            .exits(0);
    }
    scratch
}

fn as_lines(scratch: &Scratch, name: &str) -> String {
    scratch.run(&["compact", name, "--to=openai", "-t1m"]).exits(0).stdout
}

#[test]
fn a_table_is_compacted_as_its_lines_are_and_restored_to_its_bytes() {
    let scratch = scratch();
    let bytes = |name| std::fs::read(scratch.path(name)).unwrap();
    assert_eq!(as_lines(&scratch, "d/in.parquet"), scratch.read("in.jsonl"));
    scratch.run(&["compact", "in.jsonl", "-o", "out.jsonl", "-t1k"]).exits(0);
    scratch.run(&["compact", "d", "-o", "small", "-t1k"]).exits(0);
    assert_eq!(as_lines(&scratch, "small/in.parquet"), as_lines(&scratch, "out.jsonl"));
    assert_eq!(scratch.json_lines("small.report.ndjson")[2]["line"], 3);
    let piped = scratch.command(&["compact", "d/in.parquet", "-t1k"]).output().unwrap();
    assert_eq!(piped.stdout, bytes("small/in.parquet"));
    assert!(
        scratch
            .run(&["compact", "d", "-o", "small", "-t1k", "--resume"])
            .stderr
            .contains("kept 1 finished")
    );
    for command in [&["check"][..], &["stats"], &["show", "--line=3", "-t1k"]] {
        scratch.run(&[command, &["d/in.parquet"]].concat()).exits(0);
    }

    let original = bytes("d/in.parquet");
    for target in ["-t2k", "-t1k"] {
        scratch.run(&["compact", "d/in.parquet", "--in-place", target, "--archive=kept"]).exits(0);
    }
    scratch.run(&["check", "d/in.parquet", "-t1k"]).exits(0);
    scratch.run(&["restore", "d/in.parquet", "--archive=kept", "-o", "back.parquet"]).exits(0);
    assert_eq!(bytes("back.parquet"), original);
}

#[test]
fn rejected_rows_leave_the_table() {
    let scratch = scratch();
    scratch
        .run(&[
            "compact",
            "d/in.parquet",
            "-o",
            "out.parquet",
            "-t600",
            "--keep-recent=99",
            "--tool-lines=0",
            "--pin=step",
            "--rejects=bad.jsonl",
        ])
        .exits(0);
    assert_eq!(
        (as_lines(&scratch, "out.parquet").lines().count(), scratch.json_lines("bad.jsonl").len()),
        (1, 2)
    );
}

#[test]
fn what_cannot_be_read_or_written_gets_an_error_and_no_output() {
    let scratch = scratch();
    let refusal = |input: &str, output: &str| {
        let error = scratch.run(&["compact", input, "-o", output, "-t1k"]).exits(2).stderr;
        assert!(!scratch.path(output).exists());
        error
    };
    let bytes = std::fs::read(scratch.path("d/in.parquet")).unwrap();
    scratch.write("cut.parquet", &bytes[..bytes.len() / 2]);
    assert!(refusal("cut.parquet", "out.parquet").contains("cut short"));
    let renamed = regex::bytes::Regex::new("messages|role")
        .unwrap()
        .replace_all(&bytes, |it: &regex::bytes::Captures| it[0].to_ascii_uppercase());
    scratch.write("other.parquet", renamed);
    assert!(
        refusal("other.parquet", "out.parquet")
            .contains(r#"no column of messages; it has ["id", "MESSAGES"]"#)
    );
    assert!(refusal("d/in.parquet", "out.jsonl").contains("--to openai"));
    assert!(refusal("in.jsonl", "out.parquet").contains("--to openai"));
    assert!(
        Run::of(&mut scratch.command(&["compact"]), &bytes)
            .exits(2)
            .stderr
            .contains("name a plain file")
    );
}

#[test]
fn a_damaged_byte_is_never_a_panic() {
    let scratch = scratch();
    let bytes = std::fs::read(scratch.path("d/in.parquet")).unwrap();
    for at in (4..bytes.len()).step_by(bytes.len() / 400) {
        let mut damaged = bytes.clone();
        damaged[at] ^= 0x55;
        scratch.write(&format!("bad/{at}.parquet"), damaged);
    }
    let errors = scratch.run(&["compact", "bad", "-o", "out", "-t1m", "-q"]).exits(2).stderr;
    assert!(!errors.contains("panicked"), "{errors}");
}
