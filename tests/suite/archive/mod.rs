//! `compact --archive`, `restore` and `recall`.

mod corpus;
mod recall;
mod restore;
mod sessions;
mod store;

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::growing::diary::Kind;
use crate::support::{Run, Scratch};

/// Runs a command line whose words have no spaces, with the archive `kept`.
fn run(scratch: &Scratch, line: &str) -> Run {
    let words: Vec<&str> = line.split_whitespace().chain(["--archive", "kept"]).collect();
    scratch.run(&words)
}

/// The bytes that `restore` gives for `arguments`.
#[track_caller]
fn restored(scratch: &Scratch, arguments: &str) -> Vec<u8> {
    let _ = fs::remove_file(scratch.path("restored"));
    run(scratch, &format!("restore {arguments} -o restored")).exits(0);
    fs::read(scratch.path("restored")).unwrap()
}

/// A scratch folder in which `out.jsonl` is `chat.jsonl` with turns 3-20 of 30 folded.
fn folded(kind: Kind) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("chat.jsonl", kind.file(30));
    run(&scratch, "compact chat.jsonl -o out.jsonl").exits(0);
    scratch
}

/// A row whose third turn has a long output with `middle` in its middle.
fn long_output(middle: &str) -> String {
    let steps = |range: std::ops::Range<usize>| -> String {
        range.map(|step| format!("step {step} done\n")).collect()
    };
    let mut messages = vec![json!({"role": "user", "content": "Build it."})];
    let long = format!("{}{middle}\n{}", steps(0..200), steps(200..400));
    for (turn, output) in (1..).zip(["ok", "ok", &long]) {
        let id = format!("c{turn}");
        let call = json!({"id": id, "function": {"name": "make", "arguments": "{}"}});
        messages.push(json!({"role": "assistant", "tool_calls": [call]}));
        messages.push(json!({"role": "tool", "tool_call_id": id, "content": output}));
    }
    messages.push(json!({"role": "assistant", "content": "It builds."}));
    json!({"messages": messages}).to_string() + "\n"
}

/// The flags with which a [`long_output`] is cut to its ends, and nothing is folded.
const THIN: &str = "--force --tool-lines 9 --chain truncate";

/// The kinds that [`grown`] can add to.
fn datasets() -> impl Iterator<Item = Kind> {
    let is_session = |kind: &Kind| matches!(kind, Kind::ClaudeCode | Kind::Codex | Kind::Pi);
    Kind::ALL.iter().copied().filter(move |kind| !is_session(kind))
}

/// `file` with `turns` added as an agent would add them, writing a row anew.
fn grown(kind: Kind, file: &str, turns: std::ops::RangeInclusive<usize>) -> String {
    let added: Vec<Value> = turns.flat_map(|turn| kind.turn(turn)).collect();
    if kind == Kind::Lines {
        return file.to_owned() + &kind.wrap(added);
    }
    let row: Value = serde_json::from_str(file).unwrap();
    let lists = ["/messages", "/conversations", "/request/input", "/response/output"];
    let lists = lists.iter().filter_map(|list| row.pointer(list)?.as_array());
    kind.wrap(lists.flatten().cloned().chain(added).collect())
}

/// The files in one folder of the archive.
fn files(scratch: &Scratch, folder: &str) -> Vec<PathBuf> {
    let found = fs::read_dir(scratch.path("kept").join(folder)).unwrap();
    found.map(|file| file.unwrap().path()).collect()
}
