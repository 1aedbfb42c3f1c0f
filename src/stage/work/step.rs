//! One call and its result: what kind of thing it did, to what, and how that ended.

use memchr::memmem;
use rustc_hash::FxHashMap;

use super::notes::{self, Note};
use super::outcome::Outcome;
use super::{Action, shell};
use crate::text::arguments::{Argument, value_of};
use crate::text::escapes::{string_length, unescape};
use crate::text::shorten::segments::as_displayed;
use crate::text::{boundary_before, name_words, one_line};
use crate::transcript::{Part, PartId, PartKind, Transcript};

/// How much of a command or of a call's arguments names a step.
const SUBJECT_BYTES: usize = 200;
const PATH_KEYS: [&str; 7] =
    ["path", "filepath", "filename", "file", "targetfile", "notebookpath", "absolutepath"];
const WRITING: [&str; 11] = [
    "write",
    "edit",
    "multiedit",
    "create",
    "replace",
    "insert",
    "save",
    "patch",
    "append",
    "update",
    "modify",
];
const READING: [&str; 14] = [
    "read", "view", "open", "cat", "get", "list", "ls", "search", "find", "grep", "glob", "lookup",
    "show", "query",
];
const ACTING: [&str; 34] = [
    "send", "post", "push", "refund", "delete", "remove", "cancel", "book", "create", "update",
    "pay", "charge", "transfer", "deploy", "publish", "merge", "close", "order", "exchange",
    "return", "modify", "schedule", "reply", "comment", "upload", "commit", "invite", "add",
    "move", "buy", "sell", "revoke", "restart", "notify",
];
const CHECKING: [&str; 7] =
    ["test", "tests", "lint", "build", "compile", "typecheck", "diagnostics"];

pub(in crate::stage) struct Step {
    pub at: PartId,
    /// The original number of its turn.
    pub turn: usize,
    pub action: Action,
    /// The call in a few words, as in "edited a.rs" or "`make`".
    pub subject: String,
    /// The programs of a shell command that do its work.
    pub program: String,
    pub is_shell: bool,
    /// The files that it did change.
    pub changed: Vec<String>,
    /// There is none if no result came.
    pub outcome: Option<Outcome>,
    pub(super) note: Option<Note>,
}

/// The steps of a transcript, oldest first.
pub(in crate::stage) fn steps_of(transcript: &Transcript<'_>) -> Vec<Step> {
    let parts = || transcript.parts(0..transcript.messages().len());
    let results: FxHashMap<PartId, &Part<'_>> =
        parts().filter_map(|(_, part)| Some((part.call?, part))).collect();
    let calls = parts().filter(|(_, part)| part.kind() == PartKind::Call);
    let step = |(at, call): (PartId, &Part<'_>)| {
        let result = results.get(&at).copied();
        let mut step = Step::new(at, transcript.turn_number_of(at.message), call, result);
        // A question is told with its answer, among the prompts.
        if step.action == Action::Ran
            && !step.has_failed()
            && result.is_some_and(|it| transcript.answer_in(it).is_some())
        {
            step.action = Action::Planned;
        }
        step
    };
    calls.map(step).collect()
}

impl Step {
    fn new(at: PartId, turn: usize, call: &Part<'_>, result: Option<&Part<'_>>) -> Self {
        let (arguments, tool) = (call.arguments(), call.tool_names().join("+"));
        let command = command_in(&arguments);
        let effect = command.as_deref().map(shell::effect_of);
        // An editor with several commands is told by the one in use.
        let verb = value_of(&arguments, &["command", "action"]).filter(|_| command.is_none());
        let words = name_words(verb.filter(|verb| verb.len() < 24).unwrap_or(&tool));
        let says = |those: &[&str]| words.iter().any(|word| those.contains(&word.as_str()));
        let path = value_of(&arguments, &PATH_KEYS).filter(|path| !path.is_empty());
        let mut files: Vec<String> =
            arguments.iter().flat_map(|it| patched_files(&it.value)).collect();
        files.retain(|_| says(&WRITING) || command.as_ref().is_none_or(|it| it.contains("apply")));
        files.extend(
            path.filter(|_| files.is_empty() && says(&WRITING))
                .map(|it| one_line(it, SUBJECT_BYTES)),
        );

        let mut action = match &effect {
            _ if !files.is_empty() => Action::Changed,
            Some(effect) => effect.action,
            None if notes::is_bookkeeping(&name_words(&tool)) => Action::Planned,
            None if says(&READING) => Action::Read,
            None if says(&CHECKING) => Action::Checked,
            None if says(&ACTING) && !says(&["agent", "stdin"]) => Action::Acted,
            None => Action::Ran,
        };
        let is_shell = command.is_some() && files.is_empty();
        let output = result.map(|result| as_displayed(result.text()));
        let is_error = result.is_some_and(|result| result.is_error);
        let outcome = output.as_ref().map(|output| Outcome::of(output, is_error, action, is_shell));
        let has_worked = outcome.as_ref().is_some_and(|outcome| !outcome.has_failed);
        let note = output.filter(|_| has_worked).and_then(|output| {
            notes::in_call(call, &arguments, path.or(command.as_deref()), action, &output)
        });
        if note.is_some() && matches!(action, Action::Ran | Action::Acted) {
            action = Action::Planned;
        }

        let subject = match (&command, path) {
            _ if !files.is_empty() && has_worked => format!("edited {}", files.join(", ")),
            _ if !files.is_empty() => format!("tried to edit {}", files.join(", ")),
            (Some(command), _) => shown_command(command),
            (None, Some(path)) if says(&READING[..4]) => {
                format!("read {}", one_line(path, SUBJECT_BYTES))
            }
            (None, _) => shown_call(&tool, &arguments),
        };
        let mut changed = if has_worked { files } else { Vec::new() };
        let mut program = String::new();
        if let Some(effect) = effect.filter(|_| is_shell) {
            let has_run = outcome.as_ref().is_some_and(|outcome| !outcome.was_refused);
            let has_written = has_worked || (has_run && effect.goes_on_after_writing);
            changed.extend(effect.written.into_iter().filter(|_| has_written));
            program = effect.program;
        }
        Self { at, turn, action, subject, program, is_shell, changed, outcome, note }
    }

    pub fn has_failed(&self) -> bool {
        self.outcome.as_ref().is_some_and(|outcome| outcome.has_failed)
    }

    /// The call and how it ended, on one line.
    pub fn told(&self) -> String {
        self.subject.clone()
            + &self.outcome.as_ref().map_or(" → no result".to_owned(), Outcome::arrow)
    }
}

/// The shell command of a call: a string, a list of words, or a `cmd` inside a script.
fn command_in(arguments: &[Argument]) -> Option<String> {
    if let [Argument { key, value }] = arguments
        && key.is_empty()
    {
        let rest = ["cmd:", "\"cmd\":"].iter().find_map(|key| value.split_once(key))?.1;
        let string = rest.trim_start().strip_prefix('"')?;
        return Some(unescape(&string[..string_length(string)]).into_owned());
    }
    let is_command = |it: &&Argument| ["command", "cmd", "commands"].contains(&it.key.as_str());
    let words: Vec<&str> = arguments.iter().filter(is_command).map(|it| &*it.value).collect();
    match words[..] {
        [] => None,
        [_, "-lc" | "-c" | "-Command", script] => Some(script.to_owned()),
        [word] if !word.contains(' ') && value_of(arguments, &PATH_KEYS).is_some() => None,
        _ => Some(words.join(if words[0].contains(' ') { "\n" } else { " " })),
    }
}

/// Every file of a patch, in Codex's form or as a unified diff.
fn patched_files(text: &str) -> Vec<String> {
    let has = |mark: &str| memmem::find(text.as_bytes(), mark.as_bytes()).is_some();
    let marks: &[&str] = if has("*** Begin Patch") {
        &["*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "]
    } else if text.starts_with("diff --git ") || text.starts_with("--- ") {
        &["\n+++ "]
    } else {
        &[]
    };
    let named = marks.iter().flat_map(|mark| text.split(mark).skip(1));
    let paths = named.map(|rest| {
        match rest.split_once('\n').filter(|(line, _)| {
            !line.contains("\\n+") && !line.contains("\\n@@") && !line.contains("\\n***")
        }) {
            Some((line, _)) => line,
            // The patch is a string inside a script.
            None => rest.split("\\n").next().unwrap_or(rest),
        }
    });
    let paths =
        paths.filter_map(|line| line.split('\t').next()).filter(|path| *path != "/dev/null");
    paths.map(|path| one_line(path.trim_start_matches("b/"), SUBJECT_BYTES)).collect()
}

fn shown_command(command: &str) -> String {
    let command = command.trim();
    let moved = command.strip_prefix("cd ").and_then(|rest| rest.split_once(" && "));
    let command =
        moved.filter(|(folder, _)| !folder.contains('\n')).map_or(command, |(_, rest)| rest);
    let first_line = command.lines().next().unwrap_or("");
    let shown = first_line[..boundary_before(first_line, SUBJECT_BYTES)].trim_end();
    format!("`{shown}{}`", if shown.len() < command.len() { " …" } else { "" })
}

/// What a call acts on is short, and what it writes is long.
fn shown_call(tool: &str, arguments: &[Argument]) -> String {
    let values = arguments.iter().map(|argument| argument.value.as_str());
    let short: Vec<&str> =
        values.filter(|it| !it.is_empty() && it.len() <= SUBJECT_BYTES).take(12).collect();
    format!("{}({})", one_line(tool, 60), one_line(&short.join(", "), SUBJECT_BYTES))
}
