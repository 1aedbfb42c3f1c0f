//! What a call does, from the words of its tool's name and from its arguments.

use memchr::memmem;

use super::action::{Action, Effect, FileEvent, Origin};
use super::{notes, shell};
use crate::text::arguments::{Argument, value_of};
use crate::text::escapes::{string_length, unescape};
use crate::text::{has_any, name_words, one_line};

/// A longer argument is what a call writes, and not what it acts on.
const LONGEST_SUBJECT: usize = 200;
/// How many arguments name a call, in the record and in brief.
const MOST_TOLD: usize = 14;
const BRIEF_CHARS: usize = 110;
const PATH_KEYS: [&str; 7] =
    ["path", "filepath", "filename", "file", "targetfile", "notebookpath", "absolutepath"];
const CREATING: [&str; 3] = ["write", "create", "save"];
const EDITING: [&str; 8] =
    ["edit", "multiedit", "replace", "insert", "patch", "append", "update", "modify"];
const VIEWING: [&str; 4] = ["read", "view", "open", "cat"];
const READING: [&str; 20] = [
    "get",
    "list",
    "ls",
    "search",
    "find",
    "grep",
    "glob",
    "lookup",
    "show",
    "query",
    "fetch",
    "retrieve",
    "parse",
    "extract",
    "calculate",
    "calculator",
    "think",
    "describe",
    "navigate",
    "load",
];
const CHECKING: [&str; 7] =
    ["test", "tests", "lint", "build", "compile", "typecheck", "diagnostics"];
const ACTING: [&str; 60] = [
    "send",
    "post",
    "push",
    "refund",
    "delete",
    "remove",
    "cancel",
    "book",
    "create",
    "update",
    "pay",
    "charge",
    "transfer",
    "deploy",
    "publish",
    "merge",
    "close",
    "order",
    "exchange",
    "return",
    "modify",
    "schedule",
    "reply",
    "comment",
    "upload",
    "commit",
    "invite",
    "add",
    "move",
    "buy",
    "sell",
    "revoke",
    "restart",
    "notify",
    "enable",
    "disable",
    "suspend",
    "resume",
    "reset",
    "set",
    "approve",
    "reject",
    "assign",
    "archive",
    "grant",
    "issue",
    "change",
    "reserve",
    "subscribe",
    "unsubscribe",
    "activate",
    "deactivate",
    "block",
    "unblock",
    "lock",
    "unlock",
    "share",
    "rename",
    "reschedule",
    "escalate",
];
/// The words in the keys of arguments that say how a call is run, and not what it does.
const SETTINGS: [&str; 13] = [
    "timeout",
    "max",
    "limit",
    "offset",
    "yield",
    "workdir",
    "cwd",
    "model",
    "justification",
    "sandbox",
    "mode",
    "thoughts",
    "subagent",
];

pub(super) fn effect_of(tool: &str, arguments: &[Argument]) -> Effect {
    let command = command_in(arguments);
    // An editor with several commands is told by the one in use.
    let verb = value_of(arguments, &["command", "action"])
        .filter(|verb| command.is_none() && verb.len() < 24);
    let words = name_words(verb.unwrap_or(tool));
    let says = |those: &[&str]| has_any(&words, those);
    let mut files = Vec::new();
    if command.as_ref().is_none_or(|command| command.contains("apply")) {
        files.extend(arguments.iter().flat_map(|argument| patched_files(&argument.value)));
    }
    if files.is_empty()
        && let Some(command) = command
    {
        let folder = value_of(arguments, &["workdir", "cwd", "dirpath"]).map(str::to_owned);
        let in_script = || string_after(&arguments.first()?.value, "workdir");
        return shell::effect_of(&command, folder.or_else(in_script).as_deref());
    }

    let path = value_of(arguments, &PATH_KEYS).filter(|path| !path.is_empty() && files.is_empty());
    if let Some(path) = path.map(|path| one_line(path, LONGEST_SUBJECT)) {
        if says(&CREATING) {
            files.push(FileEvent::Written(path));
        } else if says(&EDITING) {
            files.push(FileEvent::Edited(path));
        } else if says(&["delete", "remove"]) {
            files.push(FileEvent::Removed(path));
        } else if says(&VIEWING) {
            files.push(FileEvent::Read(path));
        }
    }
    let program = one_line(tool, 60);
    let (action, origin, subject) = match &files[..] {
        [FileEvent::Read(path)] => (Action::Read, Origin::File, format!("read {path}")),
        [FileEvent::Removed(path)] => (Action::Changed, Origin::Command, format!("deleted {path}")),
        [_, ..] => {
            let paths: Vec<&str> = files.iter().filter_map(FileEvent::path).collect();
            (Action::Changed, Origin::Command, format!("edited {}", paths.join(", ")))
        }
        [] => {
            let action = if notes::is_bookkeeping(&name_words(tool)) {
                Action::Planned
            } else {
                action_of(&words)
            };
            let is_local =
                says(&["grep", "glob", "ls", "files", "file", "dir", "code", "class", "function"])
                    || value_of(arguments, &["path", "pattern", "filepattern", "category"])
                        .is_some();
            let origin = match action {
                Action::Read if is_local => Origin::Listing,
                Action::Checked => Origin::Command,
                _ if value_of(arguments, &["code", ""]).is_some_and(|code| code.contains('\n')) => {
                    Origin::Command
                }
                _ => Origin::Service,
            };
            (action, origin, told_call(&program, arguments, usize::MAX))
        }
    };
    let brief = if files.is_empty() {
        told_call(&program, arguments, BRIEF_CHARS)
    } else {
        subject.clone()
    };
    Effect { action, origin, subject, brief, program, files, ..Effect::default() }
}

/// What a tool does by the first verb in its name. A name may have two, as `get_order` has.
fn action_of(words: &[String]) -> Action {
    let has = |those: &[&str]| has_any(words, those);
    if has(&["agent", "stdin"]) {
        return Action::Ran;
    }
    // These are nouns as often as verbs.
    let is_ambiguous =
        |word: &str| ["order", "issue", "comment", "commit", "book", "post"].contains(&word);
    for word in words.iter().map(String::as_str) {
        if READING.contains(&word) || VIEWING.contains(&word) {
            return Action::Read;
        } else if CHECKING.contains(&word) {
            return Action::Checked;
        } else if ACTING.contains(&word)
            && !(is_ambiguous(word) && (has(&READING) || has(&VIEWING)))
        {
            return Action::Acted;
        }
    }
    Action::Ran
}

/// The shell command of a call: a string, a list of words, or each `cmd` inside a script.
pub(super) fn command_in(arguments: &[Argument]) -> Option<String> {
    if let [Argument { key, value }] = arguments
        && (key.is_empty() || key == "input")
    {
        let commands = memmem::find_iter(value.as_bytes(), b"cmd")
            .filter_map(|at| string_after(&value[at..], "cmd"));
        return commands.reduce(|all, next| all + "\n" + &next);
    }
    let is_command =
        |argument: &&Argument| ["command", "cmd", "commands"].contains(&argument.key.as_str());
    let words: Vec<&str> = arguments.iter().filter(is_command).map(|word| &*word.value).collect();
    match words[..] {
        [] => None,
        [_, "-lc" | "-c" | "-Command", script] => Some(script.to_owned()),
        [word] if !word.contains(' ') && value_of(arguments, &PATH_KEYS).is_some() => None,
        _ => Some(words.join(if words[0].contains(' ') { "\n" } else { " " })),
    }
}

/// The string that a script gives as `key` in an object.
fn string_after(script: &str, key: &str) -> Option<String> {
    let at = memmem::find(script.as_bytes(), key.as_bytes())?;
    let value = script[at + key.len()..].trim_start_matches('"').strip_prefix(':')?;
    let string = value.trim_start().strip_prefix('"')?;
    Some(unescape(&string[..string_length(string)]).into_owned())
}

/// The patch in an argument, in Codex's form or as a unified diff, even as a string in a script.
pub(super) fn patch_in(text: &str) -> Option<std::borrow::Cow<'_, str>> {
    if text.starts_with("diff --git ") || text.starts_with("--- ") {
        return Some(text.into());
    }
    let patch = &text[memmem::find(text.as_bytes(), b"*** Begin Patch")?..];
    let is_escaped = patch.starts_with("*** Begin Patch\\n");
    Some(if is_escaped { unescape(&patch[..string_length(patch)]) } else { patch.into() })
}

pub(super) fn patched_files(text: &str) -> Vec<FileEvent> {
    let mut files = Vec::new();
    for line in
        patch_in(text).unwrap_or_default().lines().filter(|line| line.starts_with(['*', '+']))
    {
        let path_after = |mark: &str| {
            let path = line.strip_prefix(mark)?.split('\t').next()?;
            Some(one_line(path, LONGEST_SUBJECT)).filter(|path| path != "/dev/null")
        };
        if let Some(to) = path_after("*** Move to: ")
            && let Some(from) = files.last().and_then(FileEvent::path).map(str::to_owned)
        {
            files.push(FileEvent::Moved { from, to });
        }
        files.extend(path_after("*** Add File: ").map(FileEvent::Written));
        files.extend(path_after("*** Delete File: ").map(FileEvent::Removed));
        let unified = path_after("+++ b/").or_else(|| path_after("+++ "));
        files.extend(path_after("*** Update File: ").or(unified).map(FileEvent::Edited));
    }
    files
}

/// Whether an argument says how a call is run, and not what it does.
pub(super) fn is_setting(key: &str) -> bool {
    key.starts_with('-') || has_any(&name_words(key), &SETTINGS)
}

/// Whether an argument is too long to be told with its call.
pub(super) fn is_long(argument: &str) -> bool {
    argument.len() > LONGEST_SUBJECT || argument.trim().contains('\n')
}

/// The tool and as many of its short arguments as fit in `chars`. A number has its name.
fn told_call(tool: &str, arguments: &[Argument], chars: usize) -> String {
    let mut told: Vec<String> = Vec::new();
    let mut length = 0;
    for argument in
        arguments.iter().filter(|argument| !is_long(&argument.value) && !is_setting(&argument.key))
    {
        let Argument { key, value } = argument;
        length += value.len() + 2;
        if told.len() == MOST_TOLD || (length > chars && !told.is_empty()) {
            told.push("…".to_owned());
            break;
        } else if value.len() < 7 && value.parse::<f64>().is_ok() && !key.is_empty() {
            told.push(format!("{key}={value}"));
        } else if !value.trim().is_empty() {
            told.push(value.trim().to_owned());
        }
    }
    // A job that is given only as a long text is told by its start.
    let longest = arguments.iter().map(|argument| &argument.value).max_by_key(|value| value.len());
    if let Some(text) = longest.filter(|_| told.is_empty() && chars < usize::MAX) {
        told.push(one_line(text, chars));
    }
    format!("{tool}({})", told.join(", "))
}
