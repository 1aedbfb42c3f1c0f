//! The inputs that the fuzzer of the readers starts from. `.ci/real fuzz` sets `TCOMPACT_SEEDS` to
//! the folder that they are written to.

use std::collections::BTreeSet;
use std::path::PathBuf;

use tcompact::{CompactionConfig, Engine, Format, RowOptions};

use crate::frameworks::Framework;
use crate::script::{Dialect, agent_run};
use crate::sessions::built;
use crate::support::fixture;

fn seeds() -> Vec<String> {
    let run = agent_run(5, 12);
    let files = ["message-per-line", "sessions/claude-code", "sessions/codex", "sessions/pi"];
    let mut seeds = Vec::from(
        files.map(|name| std::fs::read_to_string(fixture(&format!("{name}.jsonl"))).unwrap()),
    );
    seeds.extend([built::gemini_cli(4), built::opencode(4)]);
    seeds.extend(Dialect::ALL.map(|dialect| dialect.row(&run)));
    seeds.extend(Framework::ALL.map(|framework| framework.row(&run).to_string()));
    seeds.extend(crate::parts::rows());
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fuzz/seeds");
    for file in std::fs::read_dir(folder).unwrap() {
        seeds.push(std::fs::read_to_string(file.unwrap().path()).unwrap());
    }
    seeds
}

#[test]
fn every_format_has_a_seed() {
    let engine = Engine::new(CompactionConfig::default()).unwrap();
    let folder = std::env::var_os("TCOMPACT_SEEDS").map(PathBuf::from);
    let mut formats = BTreeSet::new();
    for (number, seed) in seeds().into_iter().enumerate() {
        let report = engine.to_rows(seed.as_bytes(), RowOptions::default()).unwrap().report;
        formats.extend(report.format);
        if let Some(folder) = &folder {
            std::fs::write(folder.join(format!("seed-{number}")), seed).unwrap();
        }
    }
    assert_eq!(formats, Format::all().map(|format| format.name().to_owned()).collect());
}
