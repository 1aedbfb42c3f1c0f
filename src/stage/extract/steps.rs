//! What each call did, as far as its own text shows: read a file, changed one, ran something, or
//! kept a list of things to do; and how it ended.

use std::hash::BuildHasher;
use std::ops::Range;

use memchr::memmem;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::material::{Kind, Source};
use super::signals;
use crate::stage::gist;
use crate::text::arguments::Argument;
use crate::text::{boundary_before, gaps, one_line, plural};
use crate::transcript::{Part, Transcript};

const OUTCOME_CHARS: usize = 90;

#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(super) enum Action {
    Changed,
    Read,
    Ran,
    /// It set a to-do list.
    Planned,
}

pub(super) struct Step {
    pub action: Action,
    /// The file; the command; or what is still to do.
    pub subject: String,
    /// Steps on one file, or runs of one command, share a topic.
    pub topic: usize,
    /// Equal for calls with equal arguments.
    pub fingerprint: u64,
    /// The index of the call's source.
    pub source: usize,
    /// The text that an edit took out of its file.
    pub replaced: String,
    /// Where in the call's text is what it wrote to its file.
    pub written: Range<usize>,
    /// How it ended, in the output's own words.
    pub outcome: String,
    pub has_failed: bool,
}

/// The steps of a transcript, oldest first. Each call and output learns the index of its own.
pub(super) fn find(transcript: &Transcript<'_>, sources: &mut [Source<'_>]) -> Vec<Step> {
    let mut steps: Vec<Step> = Vec::new();
    let mut topics = FxHashMap::default();
    let mut by_call = FxHashMap::default();
    for (number, source) in sources.iter_mut().enumerate() {
        let Some(part) = transcript.part(source.at) else { continue };
        if source.kind == Kind::Call {
            let (action, subject) = classify(part, source.arguments);
            let fingerprint = FxBuildHasher.hash_one(source.text);
            let key = match action {
                Action::Changed | Action::Read => {
                    FxBuildHasher.hash_one(subject.trim_start_matches("./"))
                }
                Action::Ran => fingerprint,
                Action::Planned => 0,
            };
            let next = topics.len();
            let topic = *topics.entry(key).or_insert(next);
            let replaced = replaced_text(source.arguments);
            let written = if action == Action::Changed { written_range(source.text) } else { 0..0 };
            source.step = Some(steps.len());
            by_call.insert(source.at, steps.len());
            steps.push(Step {
                action,
                subject,
                topic,
                fingerprint,
                source: number,
                replaced,
                written,
                outcome: String::new(),
                has_failed: false,
            });
        } else if let Some(&step) =
            part.call.and_then(|call| by_call.get(&call)).filter(|_| source.kind == Kind::Output)
        {
            source.step = Some(step);
            if steps[step].action == Action::Ran {
                (steps[step].outcome, steps[step].has_failed) = outcome(source.text);
            }
        }
    }
    steps
}

fn classify(call: &Part<'_>, arguments: &[Argument]) -> (Action, String) {
    let value = |keys: &[&str]| {
        let has_key = |argument: &&Argument| {
            let letters = argument.key.bytes().filter(|&byte| byte != b'_');
            let letters = letters.map(|byte| byte.to_ascii_lowercase());
            keys.iter().any(|key| letters.clone().eq(key.bytes()))
        };
        arguments
            .iter()
            .filter(has_key)
            .map(|argument| argument.value.as_str())
            .max_by_key(|value| value.len())
    };
    let tool = call.tool_names().join("+");
    let command = value(&["command", "cmd", "code"]);
    let says = |words: &[&str]| {
        let verb =
            command.filter(|command| !command.contains(' ')).unwrap_or(&tool).to_ascii_lowercase();
        words.iter().any(|word| verb.contains(word))
    };
    if let Some(patched) = arguments.iter().find_map(|argument| patched_file(&argument.value)) {
        return (Action::Changed, one_line(patched, 200));
    }
    if let Some(path) =
        value(&["path", "filepath", "filename", "file", "targetfile", "notebookpath"])
            .filter(|path| !path.is_empty())
    {
        if says(&["write", "edit", "create", "replace", "insert", "save", "patch", "append"]) {
            return (Action::Changed, one_line(path, 200));
        } else if says(&["read", "view", "open", "cat"]) {
            return (Action::Read, one_line(path, 200));
        }
    }
    if let Some(open) = open_tasks(arguments) {
        return (Action::Planned, open);
    }
    match command.filter(|command| command.contains(' ')) {
        Some(command) => shell_step(command),
        None => (Action::Ran, gist::of_call(call, 140)),
    }
}

fn shell_step(command: &str) -> (Action, String) {
    let first_line = command.trim_start().lines().next().unwrap_or("").trim_end();
    let last_command = first_line.rsplit("&&").next().unwrap_or(first_line);
    let words: Vec<&str> =
        last_command.split_whitespace().map(|word| word.trim_matches(['"', '\''])).collect();
    let is_file = |word: &&&str| {
        word.contains(['/', '.'])
            && !word.contains(['*', '$', '(', ',', '\\', '>'])
            && !word.starts_with('-')
    };
    let redirected = || {
        words.iter().skip_while(|word| !matches!(**word, ">" | ">>" | "tee")).nth(1).filter(is_file)
    };
    let first_stage = words.split(|word| *word == "|").next().unwrap_or(&[]);
    let file = match words.as_slice() {
        ["cat" | "echo" | "printf" | "tee", ..] if redirected().is_some() => {
            redirected().map(|file| (Action::Changed, file))
        }
        ["sed", "-i", .., last] => Some(last).filter(is_file).map(|file| (Action::Changed, file)),
        ["cat" | "sed" | "head" | "tail" | "nl", ..] => {
            first_stage.last().filter(is_file).map(|file| (Action::Read, file))
        }
        _ => None,
    };
    let shown = || match command.trim().len() > first_line.len() || first_line.len() > 200 {
        true => format!("`{} …`", &first_line[..boundary_before(first_line, 160)]),
        false => format!("`{first_line}`"),
    };
    file.map_or_else(|| (Action::Ran, shown()), |(action, file)| (action, one_line(file, 200)))
}

fn patched_file(text: &str) -> Option<&str> {
    let patch = &text[memmem::find(text.as_bytes(), b"*** Begin Patch")?..];
    let path = patch.split_once(" File: ")?.1;
    path.split(['\n', '\\']).next()
}

/// The entries of a to-do list that are not done, if the call is such a list.
fn open_tasks(arguments: &[Argument]) -> Option<String> {
    let of = |keys: &'static [&str]| {
        arguments.iter().filter(|argument| keys.contains(&argument.key.as_str()))
    };
    let tasks: Vec<_> = of(&["content", "step", "title"]).zip(of(&["status"])).collect();
    let is_open = |status: &str| matches!(status, "pending" | "in_progress" | "todo");
    let is_list = !tasks.is_empty()
        && tasks.iter().all(|(_, status)| {
            is_open(&status.value) || matches!(&*status.value, "completed" | "done" | "cancelled")
        });
    let open = tasks.iter().filter(|(_, status)| is_open(&status.value)).take(8);
    is_list.then(|| open.map(|(task, _)| one_line(&task.value, 100)).collect::<Vec<_>>().join("; "))
}

/// All of an edit, but of a shell command only its here-document.
fn written_range(call: &str) -> Range<usize> {
    let (first_line, _) = call.split_once('\n').unwrap_or((call, ""));
    match first_line.split_once("<<").and_then(|(_, rest)| rest.split_whitespace().next()) {
        Some(delimiter) => {
            let end = call.find(&format!("\n{}\n", delimiter.trim_matches(['\'', '"', '-'])));
            first_line.len()..end.unwrap_or(call.len())
        }
        None if first_line.contains(" > ")
            || first_line.contains(" >> ")
            || first_line.contains("sed -i") =>
        {
            0..0
        }
        None => 0..call.len(),
    }
}

fn replaced_text(arguments: &[Argument]) -> String {
    let old = arguments.iter().filter(|argument| argument.key.starts_with("old"));
    old.map(|argument| argument.value.as_str()).collect::<Vec<_>>().join("\n")
}

/// An exit code that is not 0, with the last line that tells of a failure or a result. An output
/// that has neither is told by its one line, or by its length.
fn outcome(output: &str) -> (String, bool) {
    let code = exit_code(output).map(|(_, code)| code);
    let last_lines = || {
        let lines = gist::telling_lines(output).rev().take(12);
        lines.filter(|line| !signals::is_source_code(line) && !gaps::is_marker(line))
    };
    let failure = last_lines().find(|line| signals::failures(line).next().is_some());
    let is_result = |line: &&str| {
        let openings = ["OK", "ok ", "PASS", "Ran ", "Success", "Done", "Finished"];
        line.contains(" passed") || openings.iter().any(|opening| line.starts_with(opening))
    };
    let only_line = || last_lines().next().filter(|_| gist::telling_lines(output).nth(1).is_none());
    let said = match failure.or_else(|| last_lines().take(3).find(is_result)).or_else(only_line) {
        Some(line) => format!("\"{}\"", one_line(line, OUTCOME_CHARS)),
        None if gist::telling_lines(output).next().is_none() => "no output".to_owned(),
        None => plural(gaps::original_lines(output), "line"),
    };
    let exit =
        code.filter(|&code| code != 0).map_or(String::new(), |code| format!("exit {code}, "));
    (exit + &said, failure.is_some() && code != Some(0))
}

/// Where a harness states the exit code, and the code.
pub(super) fn exit_code(output: &str) -> Option<(usize, u32)> {
    let head = &output[..boundary_before(output, 200)];
    ["<returncode>", "xit code: ", "xit code ", "exited with code "].iter().find_map(|label| {
        let at = memmem::find(head.as_bytes(), label.as_bytes())? + label.len();
        Some((at, head[at..].split(|next: char| !next.is_ascii_digit()).next()?.parse().ok()?))
    })
}
