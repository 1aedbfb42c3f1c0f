//! The `console` blocks of the manual, run in a shell. In the expected output, `...` stands for
//! any text, and on a line of its own for any lines.
#![cfg(unix)]

use std::fs::File;
use std::io::Read;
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

/// Runs `shell` with a terminal for its output, and gives whether it succeeded and what it wrote.
fn in_a_terminal(mut shell: Command) -> (bool, String) {
    use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};

    let terminal = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
    grantpt(&terminal).and_then(|()| unlockpt(&terminal)).unwrap();
    let name = ptsname(&terminal, Vec::new()).unwrap().into_string().unwrap();
    let mut child = shell.stdout(File::options().write(true).open(name).unwrap()).spawn().unwrap();
    drop(shell);
    let mut written = Vec::new();
    // It ends with an error, once nothing has the other side open.
    let _ = File::from(terminal).read_to_end(&mut written);
    (child.wait().unwrap().success(), String::from_utf8_lossy(&written).replace('\r', ""))
}

fn in_a_pipe(mut shell: Command) -> (bool, String) {
    let output = shell.output().unwrap();
    (output.status.success(), String::from_utf8(output.stdout).unwrap())
}

fn runs_as_shown(page: &str, run: fn(Command) -> (bool, String)) {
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
        let (has_succeeded, text) = run(shell);
        assert!(has_succeeded && pattern(&expected).is_match(&text), "{command}\n{text}");
    }
}

#[test]
fn the_readme_runs_as_shown() {
    runs_as_shown("README.md", in_a_pipe);
    runs_as_shown("README.md", in_a_terminal);
}

#[test]
fn the_recipes_run_as_shown() {
    runs_as_shown("docs/recipes.md", in_a_pipe);
}
