//! Being part of an agent: `install`, the hooks, `sessions` and recall, in scratch homes.

#[cfg(unix)]
mod doctor;
mod handover;
mod hooks;
mod install;
mod listing;
mod plugin;
mod recall;
mod settings;

use serde_json::{Value, json};

use crate::support::{Run, Scratch, fixture};

fn session(name: &str) -> String {
    std::fs::read_to_string(fixture(&format!("sessions/{name}.jsonl"))).unwrap()
}

fn call(scratch: &Scratch, words: &[&str], event: &Value) -> Run {
    Run::of(&mut scratch.command(&[&["hook"], words].concat()), event.to_string().as_bytes())
}

fn records(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}
