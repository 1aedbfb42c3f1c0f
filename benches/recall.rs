//! Wall time of `tcompact recall` on a generated Claude Code session of 50 MB, compacted to
//! 50k tokens and then resumed. `cargo bench --bench recall`; `TCOMPACT_BIN` names another binary.
//! It fails if a recall from the session's own file takes a second.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

const SESSION_BYTES: usize = 50_000_000;
const RUNS: usize = 5;
const MOST_SECONDS: f64 = 1.0;
const WORDS: [&str; 8] = ["ledger", "invoice", "retry", "parse", "total", "cache", "the", "limit"];
const REQUESTS: [&str; 5] = [
    "--query _700_60",
    "--query the retry limit",
    "--query Which invoice total did the ledger cache when parsing module_700.rs was retried?",
    "--turn 700",
    "--block b1",
];

/// The records of one turn, the first of them under `parent`. Each fifth edits the file that the
/// turn before it read.
fn turn(number: usize, parent: &Value) -> String {
    let mut random = fastrand::Rng::with_seed(number as u64);
    let mut word = || WORDS[random.usize(..WORDS.len())];
    let mut line =
        |line| format!("let {}_{number}_{line} = {}({}); // {}\n", word(), word(), word(), word());
    let output: String = (0..120).map(&mut line).collect();
    let id = format!("toolu_{number}");
    let (tool, input) = if number % 5 == 4 {
        let path = format!("src/module_{}.rs", number - 1);
        ("Edit", json!({"file_path": path, "old_string": line(0), "new_string": line(1)}))
    } else {
        ("Bash", json!({"command": format!("cat src/module_{number}.rs")}))
    };
    let call = json!({"id": format!("msg_{number}"), "role": "assistant", "model": "made-up",
        "content": [{"type": "tool_use", "id": id, "name": tool, "input": input}]});
    let result = json!({"role": "user",
        "content": [{"type": "tool_result", "tool_use_id": id, "content": output}]});
    record(&format!("call-{number}"), parent, &call)
        + &record(&format!("result-{number}"), &json!(format!("call-{number}")), &result)
}

fn record(uuid: &str, parent: &Value, message: &Value) -> String {
    let record = json!({"type": message["role"], "uuid": uuid, "parentUuid": parent,
        "sessionId": "bench", "timestamp": "2026-03-02T09:00:00.000Z", "message": message});
    format!("{record}\n")
}

fn session() -> String {
    let task = json!({"role": "user", "content": "Read every module."});
    let mut session = record("result-0", &Value::Null, &task);
    for number in 1.. {
        if session.len() >= SESSION_BYTES {
            break;
        }
        session += &turn(number, &json!(format!("result-{}", number - 1)));
    }
    session
}

fn timed(folder: &Path, arguments: &str) -> io::Result<Duration> {
    let binary = std::env::var_os("TCOMPACT_BIN");
    let mut command = Command::new(binary.unwrap_or(env!("CARGO_BIN_EXE_tcompact").into()));
    command
        .current_dir(folder)
        .args(arguments.split(' '))
        .env_clear()
        .env("HOME", folder.join("home"));
    let started = Instant::now();
    let output = command.output()?;
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(started.elapsed())
}

/// Compacts the `session` one `way`, resumes it, and gives the slowest median of the recalls from `source`.
fn measure(session: &str, way: &str, source: &str) -> io::Result<f64> {
    let scratch = tempfile::tempdir()?;
    let folder = scratch.path();
    let mut path = folder.join("home/.claude/projects/bench/bench.jsonl");
    fs::create_dir_all(folder.join("home/.claude/projects/bench"))?;
    fs::write(&path, session)?;
    if !way.is_empty() {
        timed(folder, &format!("compact --session bench {way} --target 50k --no-config"))?;
    }
    if way.starts_with("-o") {
        path = folder.join("copy.jsonl");
    }
    let compacted = fs::read_to_string(&path)?;
    let last: Value = serde_json::from_str(compacted.lines().last().unwrap_or_default())?;
    File::options().append(true).open(&path)?.write_all(turn(0, &last["uuid"]).as_bytes())?;

    let mut slowest: f64 = 0.0;
    for request in REQUESTS.iter().filter(|request| !way.is_empty() || !request.contains("block")) {
        let recall = |_| timed(folder, &format!("recall {source} {request}"));
        let mut times = (0..RUNS).map(recall).collect::<io::Result<Vec<_>>>()?;
        times.sort();
        let [least, median] = [0, RUNS / 2].map(|rank| times[rank].as_secs_f64());
        let way = if way.is_empty() { "not compacted" } else { way };
        println!("{way}, recall {source} {request}: median {median:.3} s, least {least:.3} s");
        slowest = slowest.max(median);
    }
    Ok(slowest)
}

fn main() -> io::Result<()> {
    let session = session();
    measure(&session, "-o copy.jsonl --archive kept", "copy.jsonl --archive kept")?;
    let compacted = measure(&session, "--in-place", "--session bench")?;
    let slowest = compacted.max(measure(&session, "", "--session bench")?);
    assert!(slowest < MOST_SECONDS, "a recall from the session took {slowest:.2} s");
    Ok(())
}
