//! One call on its own: what it is about, and what it did to the text of files.

use super::action::FileEvent;
use super::outcome::Outcome;
use super::paths::{is_same, name_of};
use super::written::Written;
use super::{Step, tool};
use crate::text::arguments::Argument;
use crate::text::one_line;
use crate::transcript::PartId;

const SUBJECT_CHARS: usize = 140;
const MOST_ARGUMENTS: usize = 16;
/// A shorter line, such as `} else {`, is in too many places to be known by.
const SHORTEST_LINE: usize = 10;

/// What a call did to one file.
pub(crate) struct FileChange {
    path: String,
    pub kind: ChangeKind,
}

pub(crate) enum ChangeKind {
    /// It took these lines out.
    Replaced(Vec<String>),
    /// It does not show what it took out.
    Edited,
    Rewritten,
    Deleted,
}

/// The command of a call, the files of its patch, or its short arguments, on one line.
pub(crate) fn subject_of(arguments: &[Argument]) -> String {
    let patched = Vec::from_iter(arguments.iter().flat_map(|all| tool::patched_files(&all.value)));
    let is_told = |Argument { key, value }: &&Argument| {
        let is_written = key.starts_with("old") || key.starts_with("new") || key == "content";
        let is_in_list = || arguments.iter().filter(|other| other.key == *key).nth(2).is_some();
        !tool::is_long(value) && !is_written && !is_in_list() && !tool::is_setting(key)
    };
    let mut told = Vec::from_iter(patched.iter().filter_map(FileEvent::path));
    let command = tool::command_in(arguments);
    if told.is_empty() {
        match &command {
            Some(command) => {
                // The body of a here-document is what it writes.
                let body =
                    command.find("<<").and_then(|start| Some(start + command[start..].find('\n')?));
                told.push(&command[..body.unwrap_or(command.len())]);
            }
            None => told.extend(
                arguments.iter().take(MOST_ARGUMENTS).filter(is_told).map(|short| &*short.value),
            ),
        }
    }
    one_line(&told.join(" "), SUBJECT_CHARS)
}

/// The files that a call reads, and those that it writes or edits.
pub(crate) fn files_of(tool: &str, arguments: &[Argument]) -> [Vec<String>; 2] {
    let [mut read, mut written] = [Vec::new(), Vec::new()];
    for event in tool::effect_of(tool, arguments).files {
        match event {
            FileEvent::Read(path) => read.push(path),
            FileEvent::Written(path) | FileEvent::Edited(path) => written.push(path),
            _ => {}
        }
    }
    [read, written]
}

impl FileChange {
    /// The changes that a call made, as far as its `output` shows.
    pub fn all_by(tool: &str, arguments: &[Argument], output: &str, is_error: bool) -> Vec<Self> {
        let effect = tool::effect_of(tool, arguments);
        if effect.files.iter().all(|event| matches!(event, FileEvent::Read(_))) {
            return Vec::new();
        }
        let outcome = Some(Outcome::of(output, is_error, &effect));
        let step = Step { outcome, ..Step::new(PartId { message: 0, part: 0 }, 0, effect) };
        let Written { added, removed } = Written::by(&step, arguments);
        let mut lines = Vec::from_iter(removed.lines().map(str::trim_ascii));
        lines.retain(|line| line.contains(char::is_alphanumeric));
        let is_only_line = lines.len() == 1;
        lines.retain(|line| {
            (is_only_line || line.len() >= SHORTEST_LINE)
                && !added.lines().any(|new| new.trim_ascii() == *line)
        });
        let change = |event: &FileEvent| {
            let kind = match event {
                FileEvent::Edited(_) if step.effect.is_shell => ChangeKind::Edited,
                FileEvent::Edited(_) => {
                    ChangeKind::Replaced(lines.iter().copied().map(str::to_owned).collect())
                }
                FileEvent::Restored(_) => ChangeKind::Edited,
                FileEvent::Written(_) => ChangeKind::Rewritten,
                FileEvent::Removed(_) => ChangeKind::Deleted,
                _ => return None,
            };
            Some(Self { path: event.path()?.to_owned(), kind })
        };
        step.file_events().iter().filter_map(change).collect()
    }

    /// The last part of its path.
    pub fn name(&self) -> &str {
        name_of(&self.path)
    }

    pub fn is_to(&self, path: &str) -> bool {
        is_same(&self.path, path)
    }
}
