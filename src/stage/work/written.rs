//! What a call wrote or sent, and what it took out of a file.

use rustc_hash::FxHashSet;

use super::action::Action;
use super::{Step, tool};
use crate::text::arguments::{Argument, value_of};
use crate::text::code;

/// Stands between two places of a file.
const GAP: &str = "…\n";
/// Changes with no more unchanged lines between them are told as one.
const NEAR_LINES: usize = 2;

/// The text of a call beyond the line that tells it.
#[derive(Default)]
pub(in crate::stage) struct Written {
    pub added: String,
    pub removed: String,
}

impl Written {
    pub fn by(step: &Step, arguments: &[Argument]) -> Self {
        let mut written = Self::default();
        if step.effect.is_shell {
            let command = tool::command_in(arguments).unwrap_or_default();
            if step.polls.is_none() && command.len() > step.effect.subject.len() + 80 {
                script_in(&command).clone_into(&mut written.added);
            }
        } else if let Some(patch) =
            arguments.iter().find_map(|argument| tool::patch_in(&argument.value))
        {
            written.read_patch(&patch);
        } else if step.polls.is_none() {
            written.read_arguments(arguments, step.effect.action == Action::Changed);
        }
        written
    }

    fn read_arguments(&mut self, arguments: &[Argument], is_edit: bool) {
        // The order of the two is the model's choice.
        let mut old = value_of(arguments, &["oldstring", "oldstr", "oldtext"]).unwrap_or("");
        for Argument { key, value } in
            arguments.iter().filter(|argument| !tool::is_setting(&argument.key))
        {
            if is_edit && key.starts_with("old") {
                old = value;
            } else if is_edit && key.starts_with("new") {
                self.add_change(old, value);
            } else if tool::is_long(value)
                || (is_edit && (key.ends_with("content") || key.ends_with("text")))
            {
                self.added.extend([value, "\n"]);
            }
        }
    }

    fn read_patch(&mut self, patch: &str) {
        let (mut old, mut new) = (String::new(), String::new());
        // A line that is no part of a hunk ends one.
        for line in patch.lines().chain(["@@"]) {
            let is_header = line.starts_with("+++") || line.starts_with("---");
            match line.split_at_checked(1).filter(|_| !is_header) {
                Some(("+", added)) => new.extend([added, "\n"]),
                Some(("-", removed)) => old.extend([removed, "\n"]),
                Some((" ", same)) => {
                    [&mut old, &mut new].into_iter().for_each(|text| text.extend([same, "\n"]))
                }
                _ => self.add_change(&std::mem::take(&mut old), &std::mem::take(&mut new)),
            }
        }
    }

    fn add_change(&mut self, old: &str, new: &str) {
        push_own_lines(&mut self.added, new, old, true);
        push_own_lines(&mut self.removed, old, new, false);
    }
}

/// Adds to `told` each run of the lines of `text` that `other` does not have. `with_place`, a run
/// has the line above it, which says where it is. A comment is never cut in half.
fn push_own_lines(told: &mut String, text: &str, other: &str, with_place: bool) {
    let others: FxHashSet<&str> = other.lines().map(bare).collect();
    let lines: Vec<&str> = text.lines().collect();
    let is_worded = |at: usize| lines[at].contains(char::is_alphanumeric);
    let is_comment =
        |at: usize| lines.get(at).is_some_and(|line| code::is_comment(line.trim_ascii()));
    let own: Vec<usize> =
        (0..lines.len()).filter(|&at| is_worded(at) && !others.contains(bare(lines[at]))).collect();
    let are_near = |above: &usize, below: &usize| {
        (above + 1..*below).filter(|&at| is_worded(at)).count() <= NEAR_LINES
    };
    let mut told_until = 0;
    for run in own.chunk_by(are_near) {
        let (mut start, mut end) = (run[0], run[run.len() - 1] + 1);
        if with_place && start > told_until && is_worded(start - 1) {
            start -= 1;
        }
        while start > told_until && is_comment(start) && is_comment(start - 1) {
            start -= 1;
        }
        while end < lines.len()
            && (is_comment(end - 1) || (!is_worded(end) && !lines[end].trim_ascii().is_empty()))
        {
            end += 1;
        }
        if !told.is_empty() && (start > told_until || told_until == 0) {
            told.push_str(GAP);
        }
        for line in lines.get(start.max(told_until)..end).unwrap_or_default() {
            told.extend([line, "\n"]);
        }
        told_until = told_until.max(end);
    }
}

/// `line` without what changes when another line is added after it or around it.
fn bare(line: &str) -> &str {
    line.trim_ascii().trim_end_matches([',', ';'])
}

/// What follows the first line of a command that opens a here-document or a quoted script.
fn script_in(command: &str) -> &str {
    let (first, rest) = command.split_once('\n').unwrap_or((command, ""));
    let Some((_, closing)) = first.split_once("<<") else {
        return if first.trim_end().ends_with(['"', '\'']) {
            rest.trim_end().trim_end_matches(['"', '\''])
        } else {
            command
        };
    };
    let closing = closing.split_whitespace().next().unwrap_or("").trim_matches(['\'', '"', '-']);
    let inside = rest.split_inclusive('\n').take_while(|line| line.trim() != closing);
    &rest[..inside.map(str::len).sum()]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_is_told_by_its_own_lines_with_their_places_and_whole_comments() {
        let middle = "    a();\n    b();\n    c();\n";
        let old = format!(
            "fn settle() {{\n    round(1);\n{middle}    // Once,\n    // at noon.\n    send();\n}}"
        );
        let new = old.replace("round(1)", "round(2)").replace("noon", "night");
        let mut written = Written::default();
        written.add_change(&old, &new);
        assert_eq!(
            written.added,
            "fn settle() {\n    round(2);\n…\n    // Once,\n    // at night.\n    send();\n}\n"
        );
        assert_eq!(
            written.removed,
            "    round(1);\n…\n    // Once,\n    // at noon.\n    send();\n}\n"
        );
    }
}
