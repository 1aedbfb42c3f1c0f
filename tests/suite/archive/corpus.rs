//! Every file of the corpus comes back byte for byte.

use std::fs;
use std::path::PathBuf;

use super::{restored, run};
use crate::support::{Scratch, corpus, sample};

fn corpus_files() -> Vec<PathBuf> {
    let folders = fs::read_dir(corpus("")).unwrap().map(|folder| folder.unwrap().path());
    let files = folders.filter_map(|folder| fs::read_dir(folder).ok()).flatten();
    let mut paths = Vec::from_iter(files.map(|file| file.unwrap().path()));
    paths.sort();
    paths
}

/// Compacts each file three times in one `way`, and restores it after the first and the third.
fn round_trips(way: &str, offset: usize) {
    let (mut files, mut changed) = (0, [0; 3]);
    for path in sample(corpus_files(), offset) {
        let (scratch, original) = (Scratch::new(), fs::read(&path).unwrap());
        let mut name = "0.jsonl".to_owned();
        scratch.write(&name, &original);
        for round in 1..=3 {
            let before = fs::read(scratch.path(&name)).unwrap();
            let copy = format!("{round}.jsonl");
            let flags = if way == "-o" { format!("-o {copy}") } else { way.to_owned() };
            let done = run(&scratch, &format!("compact {name} {flags} --target 50% --report r"));
            let report = scratch.json_lines("r").remove(0);
            // Only a foreign file, or one that cannot be written this way, may be refused.
            assert!(done.code == 0 || report["status"] == "invalid", "{path:?}: {}", done.stderr);
            let fork = report["fork"].as_str().map(str::to_owned);
            name = fork.or(scratch.path(&copy).exists().then_some(copy)).unwrap_or(name);
            changed[round - 1] += usize::from(fs::read(scratch.path(&name)).unwrap() != before);
            assert!(round == 2 || restored(&scratch, &name) == original, "{path:?}, round {round}");
        }
        files += 1;
    }
    println!("{way}: {files} files restored; changed by each compaction: {changed:?}");
    assert!(changed.iter().all(|&changed| changed * 3 > files));
}

#[test]
#[ignore = "needs TCOMPACT_CORPUS"]
fn copies_are_restored() {
    round_trips("-o", 0);
}

#[test]
#[ignore = "needs TCOMPACT_CORPUS"]
fn files_that_were_compacted_in_place_are_restored() {
    round_trips("--in-place", 1);
}

#[test]
#[ignore = "needs TCOMPACT_CORPUS"]
fn forks_are_restored() {
    round_trips("--fork", 2);
}
