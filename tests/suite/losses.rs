//! Ways in which a shell, a signal or another process could make a run lose data.
#![cfg(unix)]

use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};

use crate::support::{Run, Scratch, fixture};

fn with(name: &str) -> (Scratch, String) {
    let (scratch, text) = (Scratch::new(), fs::read_to_string(fixture(name)).unwrap());
    scratch.write("a", &text);
    (scratch, text)
}

/// A shell that runs `script`, in which `$0` is the binary.
fn shell(scratch: &Scratch, script: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", script, env!("CARGO_BIN_EXE_tcompact")]).current_dir(scratch.path(""));
    command
        .env_clear()
        .env("HOME", scratch.path("home"))
        .env("PATH", std::env::var("PATH").unwrap());
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

fn signal(name: &str, process: &str) -> bool {
    let kill = Command::new("sh").args(["-c", &format!("kill -{name} {process}")]).output();
    kill.unwrap().status.success()
}

fn wait_until(is_done: impl Fn() -> bool) {
    let pause = || std::thread::sleep(std::time::Duration::from_millis(10));
    (0..3_000).take_while(|_| !is_done()).for_each(|_| pause());
    assert!(is_done());
}

#[test]
fn an_append_that_cannot_be_finished_leaves_the_old_session() {
    for agent in ["claude-code", "codex", "pi"] {
        let (scratch, session) = with(&format!("sessions/{agent}.jsonl"));
        // There is room for the session and for part of the append.
        let blocks = session.len() / 512 + 2;
        let script = format!("ulimit -f {blocks}; exec $0 compact a --in-place -t90% --report r");
        assert!(
            Run::of(&mut shell(&scratch, &script), b"").exits(2).stderr.contains("cannot write")
        );
        assert!(scratch.read("a") == session);
        assert_eq!(scratch.json_lines("r")[0]["status"], "failed");
    }
}

#[test]
fn no_redirection_makes_a_run_write_its_input() {
    let (scratch, text) = with("openai.jsonl");
    let commands = [
        "-o a < a",
        "-o b --report a < a",
        "a -o b --report - >> a",
        "a -o b --events /dev/stdout >> a",
        "a -o /dev/stdout >> a",
        "a --to openai -o a < a",
        "--to openai -o a < a",
    ];
    for command in commands {
        let run = Run::of(&mut shell(&scratch, &format!("$0 compact {command}")), b"");
        assert!(
            run.code == 2 && scratch.read("a") == text && !scratch.path("b").exists(),
            "{command}"
        );
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_file_that_a_logger_has_open_is_not_replaced() {
    for name in ["openai.jsonl", "sessions/codex.jsonl"] {
        let (scratch, text) = with(name);
        let mut logger = fs::File::options().append(true).open(scratch.path("a")).unwrap();
        let run = scratch.run(&["compact", "a", "--in-place", "-t50%"]).exits(2);
        assert!(run.stderr.contains("has it open for writing"), "{}", run.stderr);
        logger.write_all(b"later\n").unwrap();
        assert!(scratch.read("a") == text + "later\n");
    }
    let (scratch, _) = with("openai.jsonl");
    let _reader = fs::File::open(scratch.path("a")).unwrap();
    scratch.run(&["compact", "a", "--in-place", "-t50%"]).exits(0);
}

#[test]
fn a_row_whose_output_is_not_written_is_failed_with_the_cause() {
    let (scratch, _) = with("openai.jsonl");
    let row = r#"{"messages": [{"role": "user", "content": "Hello."}]}"#;
    scratch.write("many", format!("{row}\n").repeat(1_500));
    // Only the last rows pass the limit, and the report goes to a pipe.
    let cases = [
        ("$0 compact a -o a/b --report -", 2),
        ("ulimit -f 150; $0 compact many -o b --report -", 1_500),
    ];
    for (script, rows) in cases {
        let reports = Run::of(&mut shell(&scratch, script), b"").exits(2).stdout;
        let is_failed = |line: &&str| {
            let report: serde_json::Value = serde_json::from_str(line).unwrap();
            report["status"] == "failed"
                && report["winning_stage"].is_null()
                && line.contains("cannot write")
        };
        assert_eq!([reports.lines().count(), reports.lines().filter(is_failed).count()], [rows; 2]);
    }
}

#[test]
fn a_session_in_utf16_is_not_appended_to_and_the_report_says_why() {
    let (scratch, session) = with("sessions/pi.jsonl");
    let units = ["\u{feff}", &session]
        .concat()
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect::<Vec<_>>();
    scratch.write("a", &units);
    scratch.run(&["compact", "a", "--in-place", "--report=r"]).exits(2);
    let report = scratch.json_lines("r").remove(0);
    assert!(report["status"] == "failed" && report["winning_stage"].is_null());
    assert!(report["error"].as_str().unwrap().contains("not UTF-8"));
    assert!(fs::read(scratch.path("a")).unwrap() == units);
}

#[test]
fn a_private_file_stays_private_when_it_is_written_over() {
    let (scratch, _) = with("openai.jsonl");
    for flags in [&[][..], &["--to=openai"]] {
        for name in ["b", "r"] {
            scratch.write(name, "old");
            fs::set_permissions(scratch.path(name), Permissions::from_mode(0o600)).unwrap();
        }
        scratch.run(&[&["compact", "a", "-ob", "--report=r"], flags].concat()).exits(0);
        let mode = |name| scratch.path(name).metadata().unwrap().permissions().mode() & 0o777;
        assert_eq!(["b", "r"].map(mode), [0o600; 2]);
    }
}

#[test]
fn a_hang_up_that_is_ignored_stays_ignored() {
    let (scratch, text) = with("openai.jsonl");
    let mut child = shell(&scratch, "trap '' HUP; exec $0 compact -o out/b").spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    wait_until(|| scratch.path("out").exists());
    assert!(signal("HUP", &child.id().to_string()));
    stdin.write_all(text.as_bytes()).unwrap();
    drop(stdin);
    assert!(child.wait().unwrap().success() && scratch.path("out/b").exists());
}

#[cfg(target_os = "linux")]
#[test]
fn ctrl_c_ends_a_model_command() {
    let (scratch, _) = with("openai.jsonl");
    let command = "--llm-command=sleep 60 & echo $! > new; mv new pid; wait";
    let args = ["compact", "a", "-ob", "--keep-recent=1", "--llm-concurrency=1", command];
    let mut child = scratch.command(&args).spawn().unwrap();
    wait_until(|| scratch.path("pid").exists());
    assert!(signal("INT", &child.id().to_string()));
    assert_eq!(child.wait().unwrap().code(), Some(130));
    // A process that has ended has no command line, even before it is reaped.
    let line = format!("/proc/{}/cmdline", scratch.read("pid").trim());
    wait_until(|| fs::read(&line).unwrap_or_default().is_empty());
}
