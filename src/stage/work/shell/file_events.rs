//! The files that one program of a shell command reads, writes, moves or removes.

use memchr::memmem;

use super::words::operands;
use crate::stage::work::action::FileEvent::{
    self, Edited, Moved, Read, Removed, Restored, Written,
};

/// `script` is the program's here-document, if it has one.
pub(super) fn of(words: &[&str], script: &str) -> Vec<FileEvent> {
    let each = |event: fn(String) -> FileEvent, files: Vec<&str>| -> Vec<FileEvent> {
        files.into_iter().map(|file| event(file.to_owned())).collect()
    };
    let has = |flag: &str| words.contains(&flag);
    let mut events = match words {
        ["cat" | "nl" | "less" | "bat" | "Get-Content", rest @ ..] => {
            each(Read, operands(rest, &[]))
        }
        ["head" | "tail", rest @ ..] => each(Read, operands(rest, &["-n", "-c"])),
        ["tee", rest @ ..] => each(if has("-a") { Edited } else { Written }, operands(rest, &[])),
        ["touch", rest @ ..] => each(Written, operands(rest, &[])),
        ["sed" | "perl", rest @ ..] => {
            let script_flags = ["-e", "-f", "--expression", "-pe", "-ne", "-pie"];
            let mut files = operands(rest, &script_flags);
            let has_script_flag =
                |word: &&str| script_flags.contains(word) || word.starts_with("--expression=");
            if !rest.iter().any(has_script_flag) && !files.is_empty() {
                files.remove(0);
            }
            let edits = |flag: &&str| {
                flag.starts_with("--in-place")
                    || flag.strip_prefix('-').is_some_and(|flags| {
                        flags.trim_start_matches(['E', 'r', 'n', 'p', '0']).starts_with('i')
                    })
            };
            if rest.iter().any(edits) {
                each(Edited, files)
            } else {
                each(Read, if words[0] == "sed" { files } else { Vec::new() })
            }
        }
        ["rm" | "unlink", rest @ ..] => each(Removed, operands(rest, &[])),
        ["git", "rm", rest @ ..] if !has("--cached") => each(Removed, operands(rest, &[])),
        ["mv", rest @ ..] | ["git", "mv", rest @ ..] => {
            destinations(operands(rest, &[])).map(|(from, to)| Moved { from, to }).collect()
        }
        ["cp", rest @ ..] => destinations(operands(rest, &[])).map(|(_, to)| Written(to)).collect(),
        ["git", "checkout", rest @ ..] if !has("-b") && !has("-B") => {
            // With a revision or a side, the file gets another version and not its own.
            let (before, after) =
                rest.split_at(rest.iter().position(|word| *word == "--").unwrap_or(0));
            let takes_other = operands(before, &[]).iter().any(|revision| *revision != "HEAD");
            let is_change = takes_other || has("--ours") || has("--theirs");
            let mut files = operands(after, &[]);
            // Without `--`, a word that has no extension is a branch.
            files.retain(|file| has("--") || has_extension(file));
            each(if is_change { Edited } else { Restored }, files)
        }
        ["git", "restore", rest @ ..] if !has("--staged") || has("--worktree") => {
            each(Restored, operands(rest, &["--source", "-s"]))
        }
        ["git", "reset", ..] if has("--hard") => vec![Restored(".".to_owned())],
        ["git", "stash", "pop" | "apply", ..] => vec![FileEvent::Unstashed],
        ["git", "stash"] | ["git", "stash", "push" | "save" | "-u", ..] => vec![FileEvent::Stashed],
        [python, rest @ ..] if python.starts_with("python") => {
            let inline = rest.iter().skip_while(|word| **word != "-c").nth(1);
            each(Edited, written_by_python(inline.unwrap_or(&script)))
        }
        _ => Vec::new(),
    };
    for pair in words.windows(2) {
        match pair {
            [">", file] => events.push(Written((*file).to_owned())),
            [">>", file] => events.push(Edited((*file).to_owned())),
            _ => {}
        }
    }
    events.retain(|event| match event {
        Read(file) | Written(file) | Edited(file) => is_one_file(file),
        Moved { from, to } => is_one_file(from) && is_one_file(to),
        Removed(files) | Restored(files) => !files.contains(['$', '`', '{']),
        FileEvent::Stashed | FileEvent::Unstashed => true,
    });
    events
}

/// Whether `word` names a file by itself, with nothing for the shell to fill in.
fn is_one_file(word: &str) -> bool {
    !word.starts_with("/dev/")
        && word.len() < 300
        && word.contains(char::is_alphabetic)
        && !word.contains(['$', '&', '{', '*', '`', '\n', '(', ')', ';', '|', '='])
}

fn has_extension(path: &str) -> bool {
    path.rsplit('/').next().is_some_and(|name| name.contains('.'))
}

/// Each source of `mv` or `cp` with the path that it gets.
fn destinations(mut operands: Vec<&str>) -> impl Iterator<Item = (String, String)> {
    let target = operands.pop().unwrap_or_default();

    let is_several = operands.len() > 1;
    operands.into_iter().map(move |source| {
        let is_folder = is_several
            || target.ends_with(['/', '.'])
            || (has_extension(source) && !has_extension(target));
        let name = source.rsplit('/').next().unwrap_or(source);
        let to = if is_folder {
            format!("{}/{name}", target.trim_end_matches('/'))
        } else {
            target.to_owned()
        };
        (source.to_owned(), to)
    })
}

/// The files that a short Python program opens for writing, where it spells their paths out.
pub(super) fn written_by_python(script: &str) -> Vec<&str> {
    fn literal(text: &str) -> Option<&str> {
        let text = text.trim().trim_start_matches("pathlib.").trim_start_matches("Path(");
        let quote = text.chars().next().filter(|first| "'\"".contains(*first))?;
        let (inside, rest) = text[1..].split_once(quote)?;
        rest.trim_matches([')', ';', ' ']).is_empty().then_some(inside)
    }
    // A program that changes its folder may mean any file by a relative path.
    if !["'w", "\"w", "'a'", "\"a\"", "write_text"].iter().any(|mark| script.contains(mark))
        || script.contains("chdir")
    {
        return Vec::new();
    }
    let value_of = |name: &str| {
        let lines = script.lines().filter(|line| line.trim_ascii_start().starts_with(name.trim()));
        let assignments = lines.filter_map(|line| line.split_once('='));
        let mut own = assignments.filter(|(left, _)| left.trim() == name.trim());
        literal(own.next()?.1).filter(|_| own.next().is_none())
    };
    let opened = memmem::find_iter(script.as_bytes(), b"open(").filter_map(|at| {
        let (file, mode) = script[at + "open(".len()..].lines().next()?.split_once(',')?;
        let writes =
            ["'w", "\"w", "'a", "\"a"].iter().any(|start| mode.trim_start().starts_with(start));
        writes.then_some(file)
    });
    let calls = memmem::find_iter(script.as_bytes(), b".write_text(");
    let written = calls.filter_map(|at| script[..at].rsplit('\n').next());
    opened
        .chain(written)
        .take(16)
        .filter_map(|file| literal(file).or_else(|| value_of(file)))
        .filter(|file| is_one_file(file))
        .collect()
}
