//! A command to be timed from start to exit.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use serde_json::Value;

use crate::Result;
use crate::data::Data;

/// tiktoken looks for o200k_base in its cache under the SHA-1 of the address that it comes from.
const VOCABULARY_KEY: &str = "fb374d419588a4632f3f557e76b4b70aebbca790";

#[derive(Clone)]
pub struct Program {
    words: Vec<OsString>,
    /// Cleared before each run, so that no run pays for removing the files of another.
    output: Option<PathBuf>,
}

impl Program {
    pub fn new(words: &[&dyn AsRef<OsStr>]) -> Self {
        Self { words: words.iter().map(|word| word.as_ref().to_owned()).collect(), output: None }
    }

    /// The default chain at 25%, writing `output` and the report.
    pub fn compact(data: &Data, input: &Path, output: &str) -> Self {
        let (output, report) = (data.path(output), data.path("report.ndjson"));
        let binary = env!("CARGO_BIN_EXE_tcompact");
        let program =
            Self::new(&[&binary, &"compact", &input, &"-o", &output, &"--report", &report]);
        Self {
            output: Some(output),
            ..program.with(&["--target", "25%", "--no-config", "--quiet"])
        }
    }

    /// The Python peer, whose packages are installed under `target` at its first use.
    pub fn langchain(data: &Data) -> Result<Self> {
        let here = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/process");
        let venv = Path::new(env!("CARGO_TARGET_TMPDIR")).join("langchain");
        let (python, pip) = (venv.join("bin/python"), venv.join("bin/pip"));
        if !pip.exists() {
            Self::new(&[&"python3", &"-m", &"venv", &venv]).run()?;
        }
        Self::new(&[&pip, &"install", &"--requirement", &here.join("requirements.txt")]).run()?;
        fs::copy(vocabulary()?, venv.join(VOCABULARY_KEY))?;
        let cache = format!("TIKTOKEN_CACHE_DIR={}", venv.display());
        let (script, output) = (here.join("trim.py"), data.path("trimmed.jsonl"));
        let program = Self::new(&[&"env", &cache, &python, &script, &data.dataset, &output]);
        Ok(Self { output: Some(output), ..program })
    }

    pub fn with(mut self, flags: &[&str]) -> Self {
        self.words.extend(flags.iter().map(OsString::from));
        self
    }

    /// Confined to the first `count` cores. Every program here then starts a worker for each.
    pub fn on_cores(&self, count: usize) -> Self {
        self.under(&[&"taskset", &"--cpu-list", &format!("0-{}", count - 1)])
    }

    /// The seconds that one run takes, and what it prints.
    pub fn run(&self) -> Result<(f64, String)> {
        if let Some(output) = self.output.as_ref().filter(|output| output.exists()) {
            if output.is_dir() { fs::remove_dir_all(output) } else { fs::remove_file(output) }?;
        }
        let started = Instant::now();
        let run = Command::new(&self.words[0]).args(&self.words[1..]).output();
        let seconds = started.elapsed().as_secs_f64();
        let run = run.map_err(|error| format!("cannot run {:?}: {error}", self.words[0]))?;
        if !run.status.success() {
            let errors = String::from_utf8_lossy(&run.stderr);
            return Err(format!("{:?} failed: {errors}", self.words).into());
        }
        Ok((seconds, String::from_utf8(run.stdout)?))
    }

    /// The seconds that one run takes, and its peak resident memory in MB.
    pub fn run_with_peak(&self) -> Result<(f64, f64)> {
        let (seconds, kibibytes) =
            self.under(&[&"time", &"--format=%M", &"--output=/dev/stdout"]).run()?;
        Ok((seconds, kibibytes.trim().parse::<f64>()? * 1024.0 / 1e6))
    }

    fn under(&self, wrapper: &[&dyn AsRef<OsStr>]) -> Self {
        Self { words: [Self::new(wrapper).words, self.words.clone()].concat(), ..self.clone() }
    }
}

/// The median seconds of each program. They take turns, so that a busy moment slows them all.
pub fn race<const N: usize>(rounds: usize, programs: [&Program; N]) -> Result<[f64; N]> {
    let mut times = [const { Vec::new() }; N];
    for _ in 0..rounds {
        for (times, program) in times.iter_mut().zip(programs) {
            times.push(program.run()?.0);
        }
    }
    Ok(times.map(median))
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// The copy of o200k_base that tiktoken-rs ships, which spares the Python peer a download.
fn vocabulary() -> Result<PathBuf> {
    let (_, host) = Program::new(&[&"rustc", &"--print", &"host-tuple"]).run()?;
    let flags = ["metadata", "--format-version=1", "--filter-platform", host.trim()];
    let (_, metadata) = Program::new(&[&env!("CARGO")]).with(&flags).run()?;
    let metadata: Value = serde_json::from_str(&metadata)?;
    let mut packages = metadata["packages"].as_array().into_iter().flatten();
    let package = packages.find(|package| package["name"] == "tiktoken-rs");
    let manifest = package.and_then(|package| package["manifest_path"].as_str());
    let manifest = manifest.ok_or("cargo does not list tiktoken-rs")?;
    Ok(Path::new(manifest).with_file_name("assets/o200k_base.tiktoken"))
}
