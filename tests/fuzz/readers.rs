//! Any bytes are copied through as they are, or compacted into something that reads again.
#![no_main]

use std::collections::BTreeSet;
use std::sync::LazyLock;

use serde::de::IgnoredAny;
use tcompact::{ChainReport, CompactionConfig, Engine, Status};

static ENGINES: LazyLock<[Engine; 5]> = LazyLock::new(|| {
    [
        "target = 400",
        "target = 500\nlive = true",
        "target = 700\npurpose = 'training'",
        "target = 150\nchain = ['outline', 'truncate']\nterminal_min_recent = 1",
        "keep_first_turns = 1\nkeep_recent_turns = 1\ntool_output_max_lines = 3",
    ]
    .map(|toml| {
        let mut config = CompactionConfig::parse(toml).unwrap();
        config.force = config.target.is_none();
        Engine::new(config).unwrap()
    })
});

fn is_json(bytes: &[u8]) -> bool {
    str::from_utf8(bytes).is_ok_and(|text| serde_json::from_str::<IgnoredAny>(text).is_ok())
}

/// How many lines are no JSON, and how many bytes they have.
fn broken_lines(file: &[u8]) -> [usize; 2] {
    let lines = file.split(|&byte| byte == b'\n').filter(|line| !is_json(line));
    lines.fold([0, 0], |[count, bytes], line| [count + 1, bytes + line.len()])
}

fn broken_rules(report: &ChainReport) -> BTreeSet<&str> {
    let damage = report.warnings.iter().filter_map(|it| it.strip_prefix("in the input: "));
    damage.filter_map(|damage| Some(damage.split_once(':')?.0)).collect()
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let engine = &ENGINES[input.len() % ENGINES.len()];
    let first = engine.compact(input).unwrap();
    let (output, report) = (&first.output, &first.report);
    let blames_damage = report.error.as_ref().is_some_and(|it| it.starts_with("the damage"));
    assert!(report.status != Status::Failed || blames_damage, "{:?}", report.stages);
    if matches!(report.status, Status::Invalid | Status::Unchanged) || output == input {
        assert!(output == input && report.edits.is_empty(), "it changed without a word");
        return;
    }
    let fits = report.tokens_after <= report.target_tokens;
    assert_eq!(fits, report.status != Status::OverBudget, "the status is wrong");
    assert!(is_json(output) || !is_json(input), "the JSON broke");
    // A copy ends each record's line, so what stood after one on its line gets a line of its own.
    let ([lines, bytes], [lines_before, bytes_before]) =
        (broken_lines(output), broken_lines(input));
    assert!(is_json(input) || lines <= lines_before + 1 || bytes <= bytes_before, "a record broke");

    let second = engine.compact(output).unwrap();
    assert_ne!(second.report.status, Status::Invalid, "{:?}", second.report.error);
    assert_eq!(second.report.tokens_before, report.tokens_after, "it reads as another size");
    let (before, after) = (broken_rules(report), broken_rules(&second.report));
    assert!(after.is_subset(&before), "newly broken: {after:?}");
    // The exception that docs/limits.md gives.
    let may_shrink = !before.is_empty() && second.report.tokens_after < report.tokens_after;
    assert!(second.output == *output || may_shrink, "a second run changed it");
});
