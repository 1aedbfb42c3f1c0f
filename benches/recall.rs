//! Wall time of `tcompact recall` on a generated Claude Code session of 10 MB, compacted to
//! 50k tokens and then resumed. `cargo bench --bench recall`; `TCOMPACT_BIN` names another binary.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

const SESSION_BYTES: usize = 10_000_000;
const RUNS: usize = 9;
const WORDS: [&str; 8] = ["ledger", "invoice", "retry", "parse", "total", "cache", "the", "limit"];

/// The records of one turn, the first of them under `parent`.
fn turn(number: usize, parent: &Value) -> String {
    let mut random = fastrand::Rng::with_seed(number as u64);
    let mut word = || WORDS[random.usize(..WORDS.len())];
    let line =
        |line| format!("let {}_{number}_{line} = {}({}); // {}\n", word(), word(), word(), word());
    let output: String = (0..120).map(line).collect();
    let id = format!("toolu_{number}");
    let input = json!({"command": format!("cat src/module_{number}.rs")});
    let call = json!({"id": format!("msg_{number}"), "role": "assistant", "model": "made-up",
        "content": [{"type": "tool_use", "id": id, "name": "Bash", "input": input}]});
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
    command.current_dir(folder).args(arguments.split(' ')).args(["--archive", "kept"]);
    let started = Instant::now();
    let output = command.output()?;
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(started.elapsed())
}

fn measure(session: &str, way: &str, file: &str) -> io::Result<()> {
    let folder = tempfile::tempdir()?;
    let (folder, path) = (folder.path(), folder.path().join(file));
    fs::write(folder.join("session.jsonl"), session)?;
    timed(folder, &format!("compact session.jsonl {way} --target 50k --no-config"))?;
    let compacted = fs::read_to_string(&path)?;
    let last: Value = serde_json::from_str(compacted.lines().last().unwrap_or_default())?;
    File::options().append(true).open(&path)?.write_all(turn(0, &last["uuid"]).as_bytes())?;

    for request in ["--query _700_60", "--query the retry limit", "--turn 700", "--block b1"] {
        let recall = |_| timed(folder, &format!("recall {file} {request}"));
        let mut times = (0..RUNS).map(recall).collect::<io::Result<Vec<_>>>()?;
        times.sort();
        let [least, median] = [0, RUNS / 2].map(|rank| times[rank].as_secs_f64());
        println!("{way}, recall {request}: median {median:.3} s, least {least:.3} s");
    }
    Ok(())
}

fn main() -> io::Result<()> {
    let session = session();
    measure(&session, "-o copy.jsonl", "copy.jsonl")?;
    measure(&session, "--in-place", "session.jsonl")
}
