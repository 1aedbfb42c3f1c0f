//! The inputs, made from the corpus in a folder that is removed at the end.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};
use tempfile::TempDir;

use crate::Result;

const FOLDERS: [&str; 2] = ["openai-chat", "openai-text-tools"];
const STANDARD_KEYS: [&str; 6] =
    ["role", "content", "name", "tool_calls", "tool_call_id", "reasoning_content"];
/// The small files are copies of this many of the smallest rows.
const SMALL_ROWS: usize = 40;

pub struct Data {
    folder: TempDir,
    rows: String,
    /// Every row of the two folders, once.
    pub dataset: PathBuf,
}

impl Data {
    pub fn from(corpus: &Path) -> Result<Self> {
        let mut rows = String::new();
        for name in FOLDERS {
            for entry in walkdir::WalkDir::new(corpus.join(name)).min_depth(1).sort_by_file_name() {
                rows += fs::read_to_string(entry?.path())?.trim_end();
                rows.push('\n');
            }
        }
        let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
        let dataset = folder.path().join("dataset.jsonl");
        fs::write(&dataset, &rows)?;
        Ok(Self { folder, rows, dataset })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn bytes(&self) -> usize {
        self.rows.len()
    }

    /// The dataset with only the keys that OpenAI's API knows.
    pub fn standard(&self) -> Result<PathBuf> {
        let mut rows = String::new();
        for row in self.rows.lines() {
            let mut row: Map<String, Value> = serde_json::from_str(row)?;
            row.retain(|key, _| key == "messages" || key == "tools");
            let messages =
                row.get_mut("messages").and_then(Value::as_array_mut).into_iter().flatten();
            for message in messages.filter_map(Value::as_object_mut) {
                message.retain(|key, _| STANDARD_KEYS.contains(&key.as_str()));
            }
            rows += &(serde_json::to_string(&row)? + "\n");
        }
        fs::write(self.path("standard.jsonl"), rows)?;
        Ok(self.path("standard.jsonl"))
    }

    /// The dataset `times` over.
    pub fn repeated(&self, times: usize) -> Result<PathBuf> {
        let path = self.path(&format!("times-{times}.jsonl"));
        let mut file = File::create(&path)?;
        (0..times).try_for_each(|_| file.write_all(self.rows.as_bytes()))?;
        // Or the system would write it out while something is being timed.
        file.sync_all()?;
        Ok(path)
    }

    /// A folder of `count` files with a row each.
    pub fn small_files(&self, count: usize) -> Result<PathBuf> {
        let mut rows: Vec<&str> = self.rows.split_inclusive('\n').collect();
        rows.sort_by_key(|row| row.len());
        rows.truncate(SMALL_ROWS);
        let folder = self.path("small");
        fs::create_dir_all(&folder)?;
        for (index, row) in rows.iter().cycle().take(count).enumerate() {
            fs::write(folder.join(format!("{index:05}.jsonl")), row)?;
        }
        Ok(folder)
    }

    /// The row with the most messages, with its turns `times` over.
    pub fn long_transcript(&self, times: usize) -> Result<PathBuf> {
        let rows = self
            .rows
            .lines()
            .map(serde_json::from_str)
            .collect::<serde_json::Result<Vec<Value>>>()?;
        let lists = rows.iter().filter_map(|row| row["messages"].as_array());
        let messages = lists.max_by_key(|list| list.len()).ok_or("the corpus has no messages")?;
        let is_response = |message: &Value| message["role"] == "assistant";
        let first = messages.iter().position(is_response).unwrap_or(0);
        let last = messages.iter().rposition(is_response).unwrap_or(0);
        let middle = (0..times).flat_map(|_| &messages[first..last]);
        let all: Vec<_> = messages[..first].iter().chain(middle).chain(&messages[last..]).collect();
        self.write_row(&format!("long-{times}.jsonl"), &json!({"messages": all}))
    }

    /// A short run in which a tool returns `output`.
    pub fn with_output(&self, output: &str) -> Result<PathBuf> {
        let call = json!({"id": "c1", "function": {"name": "fetch", "arguments": "{}"}});
        let messages = json!([
            {"role": "user", "content": "What is in the file?"},
            {"role": "assistant", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "c1", "content": output},
            {"role": "assistant", "content": "Nothing that I can read."},
        ]);
        self.write_row("string.jsonl", &json!({"messages": messages}))
    }

    fn write_row(&self, name: &str, row: &Value) -> Result<PathBuf> {
        fs::write(self.path(name), format!("{row}\n"))?;
        Ok(self.path(name))
    }
}

/// The size of a file, or of the files in a folder.
pub fn megabytes(path: &Path) -> Result<f64> {
    let mut bytes = 0;
    for entry in walkdir::WalkDir::new(path) {
        let found = entry?.metadata()?;
        bytes += if found.is_file() { found.len() } else { 0 };
    }
    Ok(bytes as f64 / 1e6)
}
