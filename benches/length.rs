//! How the time of the default chain grows with the length of one transcript.
//!
//!     TCOMPACT_CORPUS=path/to/corpus cargo bench --bench length
//!
//! Ten long runs are compacted one by one, and then joined into one transcript, so that both
//! sizes have the same text and none of it is repeated.

use std::path::Path;
use std::time::Instant;
use std::{env, fs};

use serde_json::Value;
use tcompact::{CompactionConfig, Engine, Status};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const RUNS: usize = 10;
const ROUNDS: usize = 9;

fn main() -> Result<()> {
    // `cargo test --all-targets` runs this too, without the flag.
    if !env::args().any(|argument| argument == "--bench") {
        return Ok(());
    }
    let corpus =
        env::var_os("TCOMPACT_CORPUS").ok_or("set TCOMPACT_CORPUS to the corpus folder")?;
    let runs = longest_runs(&Path::new(&corpus).join("openai-chat"))?;
    let short: Vec<Vec<u8>> =
        runs.iter().map(serde_json::to_vec).collect::<serde_json::Result<_>>()?;
    let long = serde_json::to_vec(&runs.concat())?;

    let engine = Engine::new(CompactionConfig::parse("target = '25%'")?)?;
    let time = |transcript: &[u8]| -> Result<f64> {
        let started = Instant::now();
        let report = engine.compact(transcript)?.report;
        let seconds = started.elapsed().as_secs_f64();
        (report.status == Status::Compacted)
            .then_some(seconds)
            .ok_or("a run was not compacted".into())
    };
    let mut ratios = Vec::new();
    for _ in 0..ROUNDS {
        let each = short.iter().map(|run| time(run)).sum::<Result<f64>>()? / RUNS as f64;
        ratios.push(time(&long)? / each);
    }
    ratios.sort_by(f64::total_cmp);
    println!(
        "{RUNS} times the length takes {:.1} times as long (median of {ROUNDS})",
        ratios[ROUNDS / 2]
    );
    Ok(())
}

/// The messages of the runs in `folder` that have the most.
fn longest_runs(folder: &Path) -> Result<Vec<Vec<Value>>> {
    let mut runs = Vec::new();
    for entry in fs::read_dir(folder)? {
        for line in fs::read_to_string(entry?.path())?.lines() {
            let mut row: Value = serde_json::from_str(line)?;
            runs.push(serde_json::from_value::<Vec<Value>>(row["messages"].take())?);
        }
    }
    runs.sort_by_key(|messages| std::cmp::Reverse(messages.len()));
    runs.truncate(RUNS);
    Ok(runs)
}
