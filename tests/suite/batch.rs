//! Inputs, outputs and the report, and what happens when one of them goes wrong.

use std::fs;
use std::io::{BufRead, BufReader, Write};

use serde_json::json;

use crate::script::{Dialect, agent_run, chat};
use crate::support::{Run, Scratch};

fn long_row() -> String {
    Dialect::OpenAi.row(&agent_run(30, 20)) + "\n"
}

#[test]
fn the_summary_tells_of_a_percentage_that_was_raised() {
    let scratch = Scratch::new();
    scratch.write("in.jsonl", long_row());
    let tells = |target| {
        let run = scratch.run(&["compact", "in.jsonl", target]).exits(0);
        run.stderr.contains("the target was too small for 1 transcript")
    };
    assert!(tells("-t1%") && !tells("-t50%"));
}

fn short_row() -> String {
    Dialect::OpenAi.row(&chat(1)) + "\n"
}

fn with_input() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("in.jsonl", long_row());
    scratch
}

/// Every file in the scratch folder, hidden ones too.
fn files(scratch: &Scratch) -> Vec<String> {
    let entries = walkdir::WalkDir::new(scratch.path("")).sort_by_file_name().into_iter();
    let files = entries.flatten().filter(|entry| entry.file_type().is_file());
    let name = |entry: walkdir::DirEntry| {
        entry.path().strip_prefix(scratch.path("")).unwrap().to_str().unwrap().to_owned()
    };
    files.map(name).collect()
}

#[track_caller]
fn assert_one_error(run: Run, words: &[&str]) {
    let stderr = run.exits(2).stderr;
    assert_eq!(stderr.lines().filter(|line| line.starts_with("error")).count(), 1, "{stderr}");
    assert!(words.iter().all(|word| stderr.contains(word)), "{stderr}");
}

#[test]
fn a_file_stdin_and_stdout_give_the_same_bytes() {
    let scratch = with_input();
    let run = scratch.run(&["compact", "in.jsonl", "-o", "out.jsonl"]).exits(0);
    assert!(run.stdout.is_empty() && run.stderr.contains("report: out.report.ndjson"));
    for args in [&["compact"][..], &["compact", "-"], &["compact", "in.jsonl"]] {
        let run = Run::of(&mut scratch.command(args), long_row().as_bytes()).exits(0);
        assert_eq!(run.stdout, scratch.read("out.jsonl"));
    }
    assert_eq!(files(&scratch), ["in.jsonl", "out.jsonl", "out.report.ndjson"]);
    assert_eq!(scratch.read("in.jsonl"), long_row());
}

#[test]
fn a_folder_is_mirrored_and_what_is_skipped_is_counted() {
    let scratch = Scratch::new();
    for name in ["a.jsonl", "deep/b.ndjson", "c.traj", "d.json", "old/e.jsonl", "f.txt"] {
        scratch.write(&format!("runs/{name}"), long_row());
    }
    scratch.write("runs/package.json", r#"{"name": "x"}"#);
    let args = ["compact", "runs", "-o", "runs/small", "--exclude", "old"];
    assert!(scratch.run(&args).exits(0).stderr.contains("4 compacted; 3 other files skipped"));
    assert!(scratch.run(&args).exits(0).stderr.contains("\n4 transcripts"), "its own output");
    let written = files(&scratch);
    let written = written.iter().filter_map(|name| name.strip_prefix("runs/small/"));
    assert_eq!(Vec::from_iter(written), ["a.jsonl", "c.traj", "d.json", "deep/b.ndjson"]);
}

#[test]
fn rows_keep_their_order_at_any_thread_count() {
    let scratch = Scratch::new();
    let row = |id: usize| json!({"id": id, "messages": Dialect::OpenAi.messages(&agent_run(id * 7 % 40, 9))});
    scratch.write("in.jsonl", String::from_iter((1..=60).map(|id| format!("{}\n", row(id)))));
    let outputs = ["-j1", "-j7"].map(|jobs| {
        scratch.run(&["compact", "in.jsonl", "-t2k", jobs, "--report=r.ndjson"]).exits(0).stdout
    });
    assert!(outputs[0] == outputs[1] && outputs[0].lines().count() == 60);
    for ((id, line), report) in (1..).zip(outputs[0].lines()).zip(scratch.json_lines("r.ndjson")) {
        assert!(line.starts_with(&format!("{{\"id\":{id},")));
        assert_eq!((&report["line"], &report["id"]), (&json!(id), &json!(id.to_string())));
    }
}

#[test]
fn a_row_is_answered_before_the_next_arrives() {
    let scratch = Scratch::new();
    let mut child = scratch.command(&["compact"]).spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    stdin.write_all(long_row().as_bytes()).unwrap();
    let first = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    drop(stdin);
    assert!(first.contains("[tcompact:") && child.wait().unwrap().success());
}

#[test]
fn the_report_has_the_fixed_fields_and_no_transcript_text() {
    let scratch = with_input();
    scratch.run(&["compact", "in.jsonl", "-o", "out.jsonl", "-t2k", "--chain=truncate"]).exits(0);
    let report = scratch.json_lines("out.report.ndjson").remove(0);
    let hash = |name| blake3::hash(scratch.read(name).trim_end().as_bytes()).to_hex().to_string();
    let expected = json!({
        "version": 1, "source": "in.jsonl", "line": 1, "format": "openai", "tokenizer": "o200k_base",
        "status": "compacted", "trigger": "target", "target_tokens": 2000, "warnings": [],
        "winning_stage": "TruncatingCompactor", "compactor": "FallbackCompactor(TruncatingCompactor)",
        "input_hash": hash("in.jsonl"), "output_hash": hash("out.jsonl"),
    });
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(&report[key], value, "{key}");
    }
    assert_eq!(report["stages"][0]["tokens_after"], report["tokens_after"]);
    assert!(["compiled", "make step", "build"].iter().all(|it| !report.to_string().contains(it)));
}

#[test]
fn a_pipe_gets_a_closing_summary_and_no_bar_and_quiet_gets_nothing() {
    let scratch = with_input();
    let stderr = scratch.run(&["compact", "in.jsonl", "--chain=truncate"]).exits(0).stderr;
    let starts: Vec<_> = stderr.lines().map(|line| line.split(':').next().unwrap()).collect();
    assert_eq!(starts, ["1 transcript", "tokens", "wins"]);
    assert_eq!(scratch.run(&["compact", "in.jsonl", "-q"]).exits(0).stderr, "");
}

#[test]
fn the_summary_says_why_nothing_happened() {
    let scratch = with_input();
    for (flags, code, hint) in [
        (&["--target=1m"][..], 0, "lower --target"),
        (&["--window=1m"], 0, "lower --window"),
        (&["--keep-recent=99", "--tool-lines=0"], 0, "--keep-recent"),
        (&["--pin=nowhere"], 0, "--pin had no effect"),
        (&["--target=2k", "--headroom=0.1"], 0, "--headroom had no effect"),
        (&["--target=10"], 1, "raise --target"),
    ] {
        let stderr = scratch.run(&[&["compact", "in.jsonl"], flags].concat()).exits(code).stderr;
        assert!(stderr.contains(hint), "{flags:?}: {stderr}");
    }
}

#[test]
fn a_dry_run_writes_no_transcript() {
    let scratch = with_input();
    for flags in [&[][..], &["--in-place"], &["-o", "out.jsonl"]] {
        let run = scratch.run(&[&["compact", "in.jsonl", "--dry-run"], flags].concat()).exits(0);
        assert!(run.stdout.is_empty() && run.stderr.contains("1 compacted"));
    }
    assert!(scratch.read("in.jsonl") == long_row() && !scratch.path("out.jsonl").exists());
}

#[test]
fn a_broken_row_is_named_and_copied_through() {
    let cases: [(&[u8], &str); 5] = [
        (b"{\"messages\": [{\"role\": \"user\",", "cut short"),
        (b"{\"messages\": oops}", "invalid JSON at column 14"),
        (b"{\"messages\": [{\"role\": \"user\", \"content\": \"\xff\"}]}", "not UTF-8"),
        (
            b"{\"messages\": [{\"role\": \"user\", \"content\": \"Hi\"}, {}]}",
            "message 1 has no role",
        ),
        (b"42", "not a supported"),
    ];
    for ((broken, cause), line) in cases.into_iter().flat_map(|it| [(it, 1), (it, 2), (it, 3)]) {
        let scratch = Scratch::new();
        let mut rows = vec![short_row().into_bytes(); 2];
        rows.insert(line - 1, [broken, b"\n"].concat());
        scratch.write("in.jsonl", rows.concat());
        let run = scratch.run(&["compact", "in.jsonl", "-o", "out.jsonl"]);
        assert_one_error(run, &[&format!("in.jsonl:{line}: "), cause]);
        assert_eq!(fs::read(scratch.path("out.jsonl")).unwrap(), rows.concat());
        let reports = scratch.json_lines("out.report.ndjson");
        assert_eq!((reports.len(), &reports[line - 1]["status"]), (3, &json!("invalid")));
    }
}

#[test]
fn a_missing_file_is_named_and_the_rest_is_processed() {
    let scratch = with_input();
    let words = ["gone.jsonl: cannot read", "check the path"];
    assert_one_error(scratch.run(&["compact", "gone.jsonl"]), &words);
    assert_one_error(scratch.run(&["compact", "gone.jsonl", "in.jsonl", "-o", "small"]), &words);
    assert!(scratch.read("small/in.jsonl").contains("[tcompact:"));
}

#[test]
fn a_wrong_command_is_refused_before_any_work() {
    let scratch = with_input();
    scratch.write("other/in.jsonl", long_row());

    let before = files(&scratch);
    for (args, words) in [
        ("in.jsonl --taget 2k", &["--taget", "--target"][..]),
        ("in.jsonl --target lots", &["--target", "16k"]),
        ("in.jsonl --target 150%", &["--target", "at most 100%"]),
        ("in.jsonl --chain summarise", &["--chain", "outline"]),
        ("in.jsonl --when later", &["--when", "threshold"]),
        ("in.jsonl --pin (", &["--pin", "regular expression"]),
        ("in.jsonl --tokenizer nope", &["nope", "o200k_base"]),
        ("in.jsonl --format csv", &["--format", "sharegpt"]),
        ("in.jsonl --in-place -o x", &["--in-place", "--output"]),
        ("--in-place", &["--in-place", "use -o"]),
        ("in.jsonl -o in.jsonl", &["would replace the input", "--in-place"]),
        ("in.jsonl --report in.jsonl", &["would replace the input"]),
        ("in.jsonl other/in.jsonl -o small", &["would both be written"]),
        ("in.jsonl other/in.jsonl", &["-o DIR"]),
    ] {
        let args = Vec::from_iter(["compact"].into_iter().chain(args.split(' ')));
        assert_one_error(scratch.run(&args), words);
        assert_eq!(files(&scratch), before, "{args:?}");
    }
}

#[test]
fn finding_nothing_is_an_error() {
    let scratch = Scratch::new();
    scratch.write("notes/package.json", "{}");
    assert_one_error(
        scratch.run(&["compact", "notes", "-o", "small"]),
        &["no transcripts in notes"],
    );
}

#[test]
fn a_closed_pipe_is_fine() {
    let scratch = Scratch::new();
    scratch.write("in.jsonl", long_row().repeat(40));
    let mut child = scratch.command(&["compact", "in.jsonl", "-t1m"]).spawn().unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && !String::from_utf8_lossy(&output.stderr).contains("error"));
}

#[test]
fn nothing_is_sent_anywhere_unless_a_model_is_named() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let scratch = with_input();
    let mut command = scratch.command(&["compact", "in.jsonl"]);
    command.envs(["OPENAI_BASE_URL", "ANTHROPIC_BASE_URL", "ALL_PROXY"].map(|name| (name, &url)));
    command.envs(["OPENAI_API_KEY", "ANTHROPIC_API_KEY"].map(|name| (name, "made-up")));
    Run::of(&mut command, b"").exits(0);
    assert_eq!(listener.accept().unwrap_err().kind(), std::io::ErrorKind::WouldBlock);
}

#[cfg(unix)]
mod unix {
    use std::os::unix::fs::{MetadataExt, PermissionsExt};
    use std::process::{Command, Stdio};

    use super::*;

    #[test]
    fn in_place_keeps_permissions_and_leaves_what_cannot_fit() {
        let scratch = Scratch::new();
        let too_large = Dialect::OpenAi
            .row(&[chat(30), vec![crate::script::prompt(" a".repeat(3_000))]].concat());
        scratch.write("in.jsonl", long_row() + &too_large);
        fs::set_permissions(scratch.path("in.jsonl"), fs::Permissions::from_mode(0o640)).unwrap();
        let args = ["compact", "in.jsonl", "--in-place", "-t2k"];
        scratch.run(&args).exits(1);

        let replaced = fs::metadata(scratch.path("in.jsonl")).unwrap();
        assert_eq!(replaced.mode() & 0o777, 0o640);
        let text = scratch.read("in.jsonl");
        assert!(!text.starts_with(&long_row()) && text.lines().nth(1) == Some(&too_large));
        let report = scratch.json_lines("in.report.ndjson").remove(1);
        assert!(report["status"] == "over_budget" && report["input_hash"] == report["output_hash"]);

        scratch.run(&args).exits(1);
        assert_eq!(fs::metadata(scratch.path("in.jsonl")).unwrap().ino(), replaced.ino());
    }

    #[cfg(target_os = "linux")]
    #[test]
    fn a_full_disk_is_one_message() {
        let run = with_input().run(&["compact", "in.jsonl", "-o", "/dev/full"]);
        assert_one_error(run, &["/dev/full: cannot write", "free some space"]);
    }

    #[test]
    fn a_write_that_fails_halfway_leaves_the_old_file() {
        for output in ["--in-place", "--output=out.jsonl"] {
            let scratch = Scratch::new();
            scratch.write("in.jsonl", long_row().repeat(20));
            scratch.write("out.jsonl", "old");
            let mut command = Command::new("sh");
            command.args(["-c", "trap '' XFSZ; ulimit -f 100; exec \"$@\"", "sh"]);
            command.args([env!("CARGO_BIN_EXE_tcompact"), "compact", "in.jsonl", output]);
            command
                .args(["--no-config", "-t90%", "--report=/dev/null"])
                .current_dir(scratch.path(""));
            command.stdin(Stdio::piped()).stderr(Stdio::piped());

            assert_one_error(
                Run::of(&mut command, b""),
                &[".jsonl: cannot write", "somewhere else"],
            );
            assert_eq!(files(&scratch), ["in.jsonl", "out.jsonl"]);
            assert!(scratch.read("in.jsonl") == long_row().repeat(20));
            assert_eq!(scratch.read("out.jsonl"), "old");
        }
    }

    #[test]
    fn ctrl_c_leaves_no_partial_output() {
        for signal in ["-INT", "-TERM"] {
            let scratch = Scratch::new();
            let mut child = scratch.command(&["compact", "-o", "out.jsonl"]).spawn().unwrap();
            let mut stdin = child.stdin.take().unwrap();
            // The report and the output, both under temporary names.
            while files(&scratch).len() < 2 {
                stdin.write_all(long_row().as_bytes()).unwrap();
            }
            let kill = format!("kill {signal} {}", child.id());
            assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
            assert_eq!(child.wait().unwrap().code(), Some(130));
            assert_eq!(files(&scratch), [""; 0]);
        }
    }
}
