//! Times our counter and tiktoken-rs side by side: on real messages, and on the worst cases.
//!
//!     TCOMPACT_CORPUS=path/to/corpus cargo bench --bench counting
//!
//! Every figure for our counter is a first pass: it comes from a new thread, whose cache is empty.
//! That thread may land on another core than the peer's, so pin the run (`taskset -c 0`) on a
//! machine whose cores differ in speed or load.

use std::collections::HashSet;
use std::error::Error;
use std::path::Path;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use serde_json::Value;
use tcompact::{TokenCounter, load_counter};
use tiktoken_rs::CoreBPE;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const FOLDERS: [&str; 2] = ["openai-chat", "openai-text-tools"];
const ROUNDS: usize = 5;
const MEGABYTE: usize = 1_000_000;

fn main() -> Result<()> {
    // `cargo test --all-targets` runs this too, without the flag.
    if !env::args().any(|argument| argument == "--bench") {
        return Ok(());
    }
    let corpus = env::var_os("TCOMPACT_CORPUS")
        .ok_or("set TCOMPACT_CORPUS to the folder that holds openai-chat and openai-text-tools")?;
    let messages = message_texts(Path::new(&corpus))?;
    let messages: Vec<&str> = messages.iter().map(String::as_str).collect();
    let lines: Vec<&str> = messages.iter().flat_map(|text| text.lines()).collect();
    let words: Vec<&str> = messages.iter().flat_map(|text| text.split_whitespace()).collect();

    compare("o200k_base", tiktoken_rs::o200k_base_singleton, [&messages, &lines, &words])?;
    compare("cl100k_base", tiktoken_rs::cl100k_base_singleton, [&messages, &lines, &words])
}

fn compare(encoding: &str, load_peer: fn() -> &'static CoreBPE, texts: [&[&str]; 3]) -> Result<()> {
    let started = Instant::now();
    let ours = load_counter(encoding)?;
    ours.count("Hello, world.");
    let our_start = started.elapsed();
    let (peer, peer_start) = timed(load_peer);
    println!("\n### Counting with {encoding}\n");
    println!("Ready in {our_start:.1?}, and tiktoken-rs in {peer_start:.0?}.\n");
    println!("| Text | Strings | MB | MB/s | ns a call | tiktoken-rs MB/s | Ratio | First round |");
    println!("|---|---|---|---|---|---|---|---|");
    for (label, texts) in ["messages", "lines", "words"].into_iter().zip(texts) {
        compare_throughput(label, ours.as_ref(), peer, texts)?;
    }

    println!("\n| 1 MB of | Tokens | Time | tiktoken-rs |\n|---|---|---|---|");
    for (label, text) in worst_cases() {
        let (tokens, our_time) = first_pass(ours.as_ref(), &[&text])?;
        // `count` returns the error on which `encode_ordinary` panics.
        let peer_time = match timed(|| peer.count(&text, &HashSet::new())) {
            (Ok(expected), time) => {
                agree(label, tokens, expected).map(|()| format!("{time:.0?}"))?
            }
            (Err(_), _) => "fails".to_owned(),
        };
        println!("| {label} | {tokens} | {our_time:.0?} | {peer_time} |");
    }
    Ok(())
}

/// Prints medians, and the ratio of the first round, which also pays for loading our tables.
fn compare_throughput(
    label: &str,
    ours: &dyn TokenCounter,
    peer: &CoreBPE,
    texts: &[&str],
) -> Result<()> {
    let (mut our_times, mut peer_times) = ([0.0; ROUNDS], [0.0; ROUNDS]);
    for round in 0..ROUNDS {
        let (tokens, our_time) = first_pass(ours, texts)?;
        let (expected, peer_time) =
            timed(|| texts.iter().map(|text| peer.encode_ordinary(text).len()).sum());
        agree(label, tokens, expected)?;
        (our_times[round], peer_times[round]) = (our_time.as_secs_f64(), peer_time.as_secs_f64());
    }
    let megabytes = texts.iter().map(|text| text.len()).sum::<usize>() as f64 / MEGABYTE as f64;
    let (our_time, peer_time) = (median(our_times), median(peer_times));
    println!(
        "| {label} | {} | {megabytes:.1} | {:.0} | {:.0} | {:.1} | {:.1} | {:.1} |",
        texts.len(),
        megabytes / our_time,
        our_time * 1e9 / texts.len() as f64,
        megabytes / peer_time,
        peer_time / our_time,
        peer_times[0] / our_times[0],
    );
    Ok(())
}

fn first_pass(counter: &dyn TokenCounter, texts: &[&str]) -> Result<(usize, Duration)> {
    let pass = || timed(|| texts.iter().map(|text| counter.count(text)).sum());
    thread::scope(|scope| scope.spawn(pass).join()).map_err(|_| "the counter panicked".into())
}

fn timed<T>(work: impl FnOnce() -> T) -> (T, Duration) {
    let started = Instant::now();
    (work(), started.elapsed())
}

fn median(mut times: [f64; ROUNDS]) -> f64 {
    times.sort_by(f64::total_cmp);
    times[ROUNDS / 2]
}

fn agree(label: &str, ours: usize, expected: usize) -> Result<()> {
    if ours == expected {
        return Ok(());
    }
    Err(format!("{label}: we count {ours} tokens, and tiktoken-rs {expected}").into())
}

/// The content and the tool calls of every message.
fn message_texts(corpus: &Path) -> Result<Vec<String>> {
    let mut texts = Vec::new();
    for folder in FOLDERS {
        for entry in walkdir::WalkDir::new(corpus.join(folder)).min_depth(1).sort_by_file_name() {
            for line in fs::read_to_string(entry?.path())?.lines() {
                let row: Value = serde_json::from_str(line)?;
                for message in items(&row["messages"]) {
                    let parts = items(&message["content"]).map(|part| &part["text"]);
                    let calls = items(&message["tool_calls"]).flat_map(|call| {
                        [&call["function"]["name"], &call["function"]["arguments"]]
                    });
                    let values = [&message["content"]].into_iter().chain(parts).chain(calls);
                    texts.extend(values.filter_map(Value::as_str).map(str::to_owned));
                }
            }
        }
    }
    Ok(texts)
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn worst_cases() -> Vec<(&'static str, String)> {
    let repeated = |unit: &str| unit.repeat(MEGABYTE / unit.len());
    let base64 = ('A'..='Z').chain('a'..='z').chain('0'..='9').chain(['+', '/']);
    vec![
        ("one letter", repeated("a")),
        ("spaces", repeated(" ")),
        ("spaces, then x", repeated(" ") + "x"),
        ("newlines", repeated("\n")),
        ("equals signs", repeated("=")),
        ("carets", repeated("^")),
        ("apostrophes", repeated("a'")),
        ("special tokens", repeated("<|endoftext|>")),
        ("digits", random_text('0'..='9')),
        ("letters", random_text('a'..='z')),
        ("base64", random_text(base64)),
        ("CJK", random_text('\u{4e00}'..='\u{9fff}')),
        ("emoji", random_text('\u{1f600}'..='\u{1f64f}')),
    ]
}

fn random_text(alphabet: impl Iterator<Item = char>) -> String {
    let alphabet: Vec<char> = alphabet.collect();
    let mut state = 1u64;
    let mut text = String::new();
    while text.len() < MEGABYTE {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        text.push(alphabet[(state >> 33) as usize % alphabet.len()]);
    }
    text
}
