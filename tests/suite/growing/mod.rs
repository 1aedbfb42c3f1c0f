//! Transcripts that keep growing: blocks and marks, tiers, idleness, the switch and `watch`.

pub mod agents;
mod auto;
mod blocks;
pub mod diary;
mod idle;
mod replay;
mod sessions;
mod tiers;
mod watch;
pub mod watcher;

use serde_json::Value;

use crate::support::{Run, Scratch};
use diary::Kind;

/// Runs a command line whose words have no spaces.
fn run(scratch: &Scratch, line: &str) -> Run {
    scratch.run(&line.split_whitespace().collect::<Vec<_>>())
}

/// Compacts with `arguments` into `out.jsonl`, and gives the first line of the report.
fn compact(scratch: &Scratch, arguments: &str) -> Value {
    run(scratch, &format!("compact {arguments} -o out.jsonl")).exits(0);
    scratch.json_lines("out.report.ndjson").remove(0)
}

fn listing(scratch: &Scratch, arguments: &str) -> Value {
    let listed = run(scratch, &format!("blocks list --json {arguments}")).exits(0);
    serde_json::from_str(&listed.stdout).unwrap()
}

/// Each block as its id and turns, with a star if it is marked.
fn blocks(scratch: &Scratch, arguments: &str) -> Vec<String> {
    let describe = |block: &Value| {
        let star = if block["marked"] == true { "*" } else { "" };
        format!("{}{star} {}", block["id"].as_str().unwrap(), block["turns"].as_str().unwrap())
    };
    listing(scratch, arguments)["blocks"].as_array().unwrap().iter().map(describe).collect()
}

/// A scratch folder in which `chat.jsonl` has blocks for turns 3-8, 9-14, 15-20 and 21-26.
fn with_four_blocks(kind: Kind) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("chat.jsonl", kind.file(30));
    for recent in [22, 16, 10, 4] {
        compact(&scratch, &format!("chat.jsonl --force --keep-recent {recent} --focus glaze"));
        scratch.write("chat.jsonl", scratch.read("out.jsonl"));
    }
    scratch
}
