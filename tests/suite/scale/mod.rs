//! Large runs: compressed files, a filter that answers row by row, resuming and shards.

mod compressed;
mod filter;
mod resume;
mod shards;

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::support::Scratch;

/// A line with a chat of `turns` turns, different for each `id`.
fn row(id: usize, turns: usize) -> String {
    let mut messages = Vec::new();
    for day in 1..=turns {
        let forecast = format!("Station {id}, day {day}: {}", "wind from the west. ".repeat(12));
        messages.push(json!({"role": "user", "content": "And the next day?"}));
        messages.push(json!({"role": "assistant", "content": forecast}));
    }
    json!({"id": id, "messages": messages}).to_string() + "\n"
}

/// A scratch folder whose `in` has `files` datasets of two rows, in three folders.
fn datasets(files: usize) -> Scratch {
    let scratch = Scratch::new();
    for file in 0..files {
        let rows = row(2 * file, 16) + &row(2 * file + 1, 20);
        scratch.write(&format!("in/{}/{file:02}.jsonl", file % 3), rows);
    }
    scratch
}

/// Every file under `folder`, the hidden ones too, by its relative path.
fn tree(scratch: &Scratch, folder: &str) -> BTreeMap<String, Vec<u8>> {
    let root = scratch.path(folder);
    let entries = walkdir::WalkDir::new(&root).into_iter().map(Result::unwrap);
    let file = |entry: walkdir::DirEntry| {
        let name = entry.path().strip_prefix(&root).unwrap().to_str().unwrap().to_owned();
        (name, std::fs::read(entry.path()).unwrap())
    };
    entries.filter(|entry| entry.file_type().is_file()).map(file).collect()
}

/// The lines of a report, less the times, which differ from run to run.
fn untimed(scratch: &Scratch, report: &str) -> Vec<Value> {
    let mut lines = scratch.json_lines(report);
    for stage in lines.iter_mut().flat_map(|line| line["stages"].as_array_mut().unwrap()) {
        stage["duration_ms"].take();
    }
    lines
}
