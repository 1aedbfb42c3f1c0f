//! The binary on real datasets. `--nocapture` prints what became of them.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value;
use tcompact::{ChainReport, Status};

use crate::checker::Original;
use crate::script::{STAGES, config};
use crate::support::{Scratch, corpus, sample};

const DATASETS: [&str; 7] = [
    "openai-chat",
    "long-chat",
    "json-documents",
    "anthropic",
    "sharegpt",
    "openai-text-tools",
    "openai-responses",
];
/// The last is forced.
const TARGETS: [&str; 5] =
    ["target = '50%'", "target = '10%'", "target = '20k'", "target = '4k'", ""];

/// The names and texts of the files in `folder`.
fn files(folder: impl AsRef<Path>) -> BTreeMap<String, String> {
    let entries = std::fs::read_dir(folder).unwrap().map(Result::unwrap);
    let read = |entry: std::fs::DirEntry| {
        (entry.file_name().into_string().unwrap(), std::fs::read_to_string(entry.path()).unwrap())
    };
    entries.map(read).collect()
}

/// Each row, with its file and line.
fn rows(files: &BTreeMap<String, String>) -> Vec<(&str, usize, &str)> {
    let mut rows = Vec::new();
    for (name, text) in files {
        match name.ends_with(".jsonl") {
            true => rows.extend((1..).zip(text.lines()).map(|(line, row)| (&**name, line, row))),
            false => rows.push((name, 1, text)),
        }
    }
    rows
}

/// How often `check` finds each rule broken on each line of each file.
fn findings(scratch: &Scratch, folder: &str, purpose: &str) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    for line in scratch.run(&["check", folder, "--json", "--for", purpose]).stdout.lines() {
        let finding: Value = serde_json::from_str(line).unwrap();
        let name = finding["source"].as_str().unwrap().rsplit('/').next().unwrap();
        *counts.entry(format!("{name}:{}: {}", finding["line"], finding["rule"])).or_default() += 1;
    }
    counts
}

fn faults_in(dataset: &str, purpose: &str) -> Vec<String> {
    let offset =
        DATASETS.iter().take_while(|it| **it != dataset).count() + usize::from(purpose == "replay");
    let (scratch, folder) = (Scratch::new(), corpus(dataset));
    let inputs = files(&folder);
    let input_rows = rows(&inputs);
    let originals: Vec<_> = input_rows.iter().map(|(.., row)| Original::new(row)).collect();
    let damage = findings(&scratch, &folder, purpose);
    let mut faults = Vec::new();
    let cases = STAGES.iter().flat_map(|stage| TARGETS.map(|target| (target, stage)));
    for (target, stage) in sample(cases, offset) {
        let toml = format!("purpose = '{purpose}'\nchain = ['{stage}', 'truncate']\n{target}");
        let label = format!("{dataset} {purpose} {stage} {target}");
        scratch.write("config.toml", &toml);
        let compact = |input: &str, output: &str, jobs: &str| {
            let run = scratch.run(&["compact", input, "-o", output, "--config=config.toml", jobs]);
            (run.code, files(scratch.path(output)))
        };
        let (code, outputs) = compact(&folder, "small", "-j3");
        let reports = scratch.json_lines("small.report.ndjson").into_iter();
        let reports: Vec<ChainReport> =
            reports.map(|it| serde_json::from_value(it).unwrap()).collect();
        let output_rows = rows(&outputs);
        assert_eq!([reports.len(), output_rows.len()], [input_rows.len(); 2], "{label}");

        let mut statuses = BTreeMap::<Status, usize>::new();
        for (index, &(name, line, output)) in output_rows.iter().enumerate() {
            let report = &reports[index];
            assert!(report.source.ends_with(name) && report.line == line, "{label}: {name}:{line}");
            let fault = originals[index].judge(output, &config(&toml), report).err();
            faults.extend(fault.map(|fault| format!("{label}: {name}:{line}: {fault}")));
            *statuses.entry(report.status).or_default() += 1;
        }
        println!("{label}: {statuses:?}");
        assert_eq!(code, i32::from(statuses.contains_key(&Status::OverBudget)), "{label}");
        for (finding, count) in findings(&scratch, "small", purpose) {
            if count > damage.get(&finding).copied().unwrap_or(0) {
                faults.push(format!("{label}: check finds more: {finding}"));
            }
        }
        // A percentage shrinks its own output again, so those runs vary the threads instead.
        let (_, again) =
            compact(if target.contains('%') { &folder } else { "small" }, "again", "-j1");
        for (first, second) in output_rows.iter().zip(rows(&again)).filter(|(a, b)| *a != b) {
            faults.push(format!("{label}: {}:{}: a second run differs", first.0, second.1));
        }
    }
    assert!(files(&folder) == inputs, "an input was written to");
    faults
}

#[test]
#[ignore = "needs the folder named by TCOMPACT_CORPUS"]
fn the_guarantees_hold_for_replay() {
    let faults = DATASETS.map(|dataset| faults_in(dataset, "replay")).concat();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
#[ignore = "needs the folder named by TCOMPACT_CORPUS"]
fn the_guarantees_hold_for_training() {
    let faults = DATASETS.map(|dataset| faults_in(dataset, "training")).concat();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
#[ignore = "needs the folder named by TCOMPACT_CORPUS"]
fn a_huge_target_copies_every_file() {
    for folder in DATASETS.map(corpus) {
        let scratch = Scratch::new();
        scratch.run(&["compact", &folder, "-o", "same", "--target", "100m"]).exits(0);
        assert!(files(scratch.path("same")) == files(&folder), "{folder}");
    }
}

#[test]
#[ignore = "needs the folder named by TCOMPACT_CORPUS"]
fn check_passes_good_datasets() {
    for folder in ["openai-chat", "anthropic"].map(corpus) {
        assert_eq!(Scratch::new().run(&["check", &folder]).exits(0).stdout, "");
    }
}

#[test]
#[ignore = "needs the folder named by TCOMPACT_CORPUS"]
fn foreign_files_are_read_or_refused_by_name() {
    let names = files(corpus("foreign")).into_keys().collect::<Vec<_>>();
    assert!(!names.is_empty());
    for name in names {
        let (scratch, path) = (Scratch::new(), corpus(&format!("foreign/{name}")));
        let run = scratch.run(&["compact", &path, "-o", "out.json"]);
        if let Some(format) =
            ["atif", "gemini-cli", "opencode"].iter().find(|it| name.starts_with(*it))
        {
            run.exits(0);
            let report = scratch.json_lines("out.report.ndjson").remove(0);
            assert_eq!(report["format"], *format);
            scratch
                .run(&["check", "out.json", "--target", &report["tokens_after"].to_string()])
                .exits(0);
            continue;
        }
        assert!(run.exits(2).stderr.contains(&format!("{name}: not a supported")));
        assert!(!scratch.path("out.json").exists());
        assert!(scratch.run(&["check", &path]).exits(2).stdout.contains(&name));
    }
}
