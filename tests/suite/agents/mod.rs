//! Being part of an agent: `install`, the hooks, `sessions` and recall, in scratch homes.

mod handover;
mod hooks;
mod install;
mod listing;
mod recall;

use serde_json::{Value, json};

use crate::support::{Run, Scratch, fixture};

fn session(name: &str) -> String {
    std::fs::read_to_string(fixture(&format!("sessions/{name}.jsonl"))).unwrap()
}

fn records(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}
