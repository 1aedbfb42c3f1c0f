//! The `console` blocks of the manual, run in a shell. In the expected output, `...` stands for
//! any text, and on a line of its own for any lines.
#![cfg(unix)]

use std::path::Path;
use std::process::Command;

use regex::Regex;

use crate::support::{Scratch, fixture};

/// Each command of `page`, with the output that follows it.
fn examples(page: &str) -> Vec<(String, String)> {
    let page = std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(page)).unwrap();
    let blocks = page.split("```console").skip(1).map(|rest| rest.split("\n```").next().unwrap());
    let examples = blocks.flat_map(|block| block.split("\n$ ").skip(1));
    let split = |example: &str| {
        let (command, output) = example.split_once('\n').unwrap_or((example, ""));
        (command.to_owned(), output.lines().map(|line| format!("{line}\n")).collect())
    };
    examples.map(split).collect()
}

fn pattern(expected: &str) -> Regex {
    let line = |line: &str| match line.trim() {
        "..." => "(?:.*\n)*".to_owned(),
        _ => regex::escape(line).replace(r"\.\.\.", ".*") + "\n",
    };
    Regex::new(&format!("^{}$", expected.lines().map(line).collect::<String>())).unwrap()
}

fn runs_as_shown(page: &str) {
    let scratch = Scratch::new();
    std::os::unix::fs::symlink(fixture(""), scratch.path("fixtures")).unwrap();
    let session = std::fs::read(fixture("sessions/claude-code.jsonl")).unwrap();
    scratch
        .write("home/.claude/projects/ledger/5e551000-0000-4000-8000-00000000c1a0.jsonl", session);
    let binaries = Path::new(env!("CARGO_BIN_EXE_tcompact")).parent().unwrap();

    let examples = examples(page);
    assert!(examples.len() > 1);
    for (command, expected) in examples {
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("exec 2>&1; {command}")]).current_dir(scratch.path(""));
        shell.env_clear().env("HOME", scratch.path("home")).env("GITHUB_STEP_SUMMARY", "summary");
        shell.env("PATH", format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap()));
        let output = shell.output().unwrap();
        let text = String::from_utf8(output.stdout).unwrap();
        assert!(output.status.success() && pattern(&expected).is_match(&text), "{command}\n{text}");
    }
}

#[test]
fn the_readme_runs_as_shown() {
    runs_as_shown("README.md");
}

#[test]
fn the_recipes_run_as_shown() {
    runs_as_shown("docs/recipes.md");
}
