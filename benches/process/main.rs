//! Times the whole program beside its peers, and prints the tables of docs/performance.md.
//!
//!     TCOMPACT_CORPUS=path/to/corpus TCOMPACT_MODELS=path/to/model cargo bench --bench process [-- PART...]
//!
//! It needs Linux with `taskset` and GNU `time`, Python 3, and 3 GB free under `target`.

mod data;
mod naive;
mod parts;
mod program;

use std::path::Path;
use std::{env, fs};

use data::Data;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;
type Part = fn(&Data) -> Result<()>;

const PARTS: [(&str, Part); 10] = [
    ("start", parts::start),
    ("strings", parts::strings),
    ("langchain", parts::langchain),
    ("naive", parts::naive),
    ("tokenizers", parts::tokenizers),
    ("growth", parts::growth),
    ("threads", parts::threads),
    ("memory", parts::memory),
    ("terabyte", parts::terabyte),
    ("compressed", parts::compressed),
];

fn main() -> Result<()> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    if let [flag, file] = arguments.as_slice()
        && flag == naive::FLAG
    {
        return naive::count_file(Path::new(file));
    }
    // `cargo test --all-targets` runs this too, without the flag.
    if !arguments.iter().any(|argument| argument == "--bench") {
        return Ok(());
    }
    let wanted: Vec<&str> =
        arguments.iter().map(String::as_str).filter(|name| !name.starts_with('-')).collect();
    let names = PARTS.map(|(name, _)| name);
    if let Some(unknown) = wanted.iter().find(|name| !names.contains(name)) {
        return Err(format!("no part is named {unknown}; there are: {}", names.join(", ")).into());
    }
    let corpus = env::var_os("TCOMPACT_CORPUS")
        .ok_or("set TCOMPACT_CORPUS to the folder that holds openai-chat and openai-text-tools")?;
    let data = Data::from(Path::new(&corpus))?;

    let load_before = load()?;
    for (name, part) in PARTS {
        if wanted.is_empty() || wanted.contains(&name) {
            part(&data).map_err(|error| format!("{name}: {error}"))?;
        }
    }
    let cores = std::thread::available_parallelism()?;
    println!("\n{cores} cores. Load average: {load_before} before the run, {} after.", load()?);
    Ok(())
}

fn load() -> Result<String> {
    Ok(fs::read_to_string("/proc/loadavg")?.split(' ').take(1).collect())
}
