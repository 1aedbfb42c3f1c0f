//! The Rust peer: serde_json values, tiktoken-rs and rayon. It only counts, and writes nothing.

use std::path::Path;

use rayon::prelude::*;
use serde_json::Value;

use crate::Result;

/// With this flag and a file, the benchmark's own program is the peer.
pub const FLAG: &str = "--naive-count";
const MESSAGE_OVERHEAD: usize = 3;

pub fn count_file(path: &Path) -> Result<()> {
    let text = std::fs::read_to_string(path)?;
    // A task for each row, since the rows differ a hundredfold in size.
    let lines: Vec<&str> = text.lines().collect();
    let rows = lines.par_iter().with_max_len(1).map(|line| serde_json::from_str(line));
    let tokens: serde_json::Result<usize> = rows.map(|row| row.map(|row| count_row(&row))).sum();
    println!("{}", tokens?);
    Ok(())
}

fn count_row(row: &Value) -> usize {
    let messages = items(&row["messages"]).map(count_message);
    messages.chain(items(&row["tools"]).map(|tool| count(&tool.to_string()))).sum()
}

fn count_message(message: &Value) -> usize {
    let parts = items(&message["content"]).map(|part| &part["text"]);
    let calls = items(&message["tool_calls"]).flat_map(|call| {
        let function = call.get("function").unwrap_or(call);
        [&function["name"], &function["tool_name"], &function["arguments"]]
    });
    let texts = [&message["content"], &message["reasoning_content"]].into_iter();
    let texts = texts.chain(parts).chain(calls).filter_map(Value::as_str);
    MESSAGE_OVERHEAD + texts.map(count).sum::<usize>()
}

fn count(text: &str) -> usize {
    tiktoken_rs::o200k_base_singleton().encode_ordinary(text).len()
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}
