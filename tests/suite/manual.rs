//! The manual's links, and its `console` blocks, run in a shell. In the expected output, `...`
//! stands for any text, and on a line of its own for any lines.
#![cfg(unix)]

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use regex::Regex;

use crate::support::{Scratch, fixture};

const GUIDES: [&str; 4] = ["README.md", "docs/dataset.md", "docs/sessions.md", "docs/ci.md"];

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// The README, and every page in `docs`.
fn pages() -> Vec<PathBuf> {
    let files = std::fs::read_dir(root().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = files.filter(|path| path.extension().is_some_and(|ending| ending == "md"));
    pages.chain([root().join("README.md")]).collect()
}

/// Each command of `page`, with the output that follows it.
fn examples(page: &Path) -> Vec<(String, String)> {
    let page = std::fs::read_to_string(page).unwrap();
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

fn runs_as_shown(page: &Path, run: fn(Command) -> (bool, String)) {
    let scratch = Scratch::new();
    std::os::unix::fs::symlink(fixture(""), scratch.path("fixtures")).unwrap();
    // As a session of the folder that the commands run in, which `--session here` finds.
    let project = scratch.path("").canonicalize().unwrap();
    let session = std::fs::read_to_string(fixture("sessions/claude-code.jsonl")).unwrap();
    let session = session.replace("/repo/ledger", project.to_str().unwrap());
    scratch
        .write("home/.claude/projects/ledger/5e551000-0000-4000-8000-00000000c1a0.jsonl", session);
    let binaries = Path::new(env!("CARGO_BIN_EXE_tcompact")).parent().unwrap();

    for (command, expected) in examples(page) {
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("exec 2>&1; {command}")]).current_dir(scratch.path(""));
        // With the developer's terminal as input, the output could be fitted to its width.
        shell.stdin(Stdio::null());
        shell.env_clear().env("HOME", scratch.path("home"));
        shell.env("PATH", format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap()));
        let (has_succeeded, text) = run(shell);
        let is_as_shown = has_succeeded && pattern(&expected).is_match(&text);
        assert!(is_as_shown, "{}: {command}\n{text}", page.display());
    }
}

/// The text of `page` outside its code blocks.
fn prose(page: &Path) -> String {
    std::fs::read_to_string(page).unwrap().split("```").step_by(2).collect()
}

/// The anchors that GitHub gives to the headings of `page`.
fn anchors(page: &Path) -> Vec<String> {
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|c: char| !c.is_alphanumeric() && c != '-' && c != '_', "")
    };
    prose(page).lines().filter(|line| line.starts_with('#')).map(anchor).collect()
}

#[test]
fn the_guides_have_examples() {
    for guide in GUIDES {
        assert!(examples(&root().join(guide)).len() > 1, "{guide}");
    }
}

#[test]
fn the_examples_run_as_shown_in_a_pipe() {
    for page in pages() {
        runs_as_shown(&page, in_a_pipe);
    }
}

#[test]
fn the_examples_run_as_shown_in_a_terminal() {
    for page in pages() {
        runs_as_shown(&page, in_a_terminal);
    }
}

#[test]
fn every_relative_link_resolves() {
    let link = Regex::new(r"\]\(([^)\s]+)\)").unwrap();
    let mut broken = Vec::new();
    for page in pages() {
        let text = prose(&page);
        let targets = link.captures_iter(&text).map(|found| found.get(1).unwrap().as_str());
        for target in targets.filter(|target| !target.contains("://")) {
            let (file, anchor) = target.split_once('#').unwrap_or((target, ""));
            let file =
                if file.is_empty() { page.clone() } else { page.parent().unwrap().join(file) };
            let resolves = file.exists()
                && (anchor.is_empty() || anchors(&file).iter().any(|known| known == anchor));
            if !resolves {
                broken.push(format!("{}: {target}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}
