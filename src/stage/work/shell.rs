//! What a shell command does, from the programs that it names.

use super::Action;
use crate::text::one_line;

/// How many programs name a command, and how much of each.
const MOST_PROGRAMS: usize = 4;
const PROGRAM_CHARS: usize = 140;

const READERS: [&str; 17] = [
    "cat",
    "sed",
    "head",
    "tail",
    "nl",
    "grep",
    "rg",
    "find",
    "ls",
    "wc",
    "tree",
    "awk",
    "less",
    "pwd",
    "which",
    "Get-Content",
    "Get-ChildItem",
];
/// These only prepare for the program that matters.
const PRELUDES: [&str; 8] = ["cd", "export", "source", "echo", "sleep", "set", "mkdir", "true"];
const WRAPPERS: [&str; 6] = ["sudo", "time", "timeout", "env", "npx", "xargs"];
const CHECKERS: [&str; 19] = [
    "test",
    "tests",
    "pytest",
    "unittest",
    "runtests",
    "jest",
    "vitest",
    "rspec",
    "tox",
    "lint",
    "eslint",
    "clippy",
    "ruff",
    "mypy",
    "tsc",
    "check",
    "typecheck",
    "build",
    "make",
];
/// The subcommands, of any program, that reach beyond the working tree or cannot be undone.
const DEEDS: [&str; 21] = [
    "install",
    "uninstall",
    "push",
    "commit",
    "merge",
    "rebase",
    "reset",
    "revert",
    "restore",
    "publish",
    "deploy",
    "apply",
    "delete",
    "destroy",
    "create",
    "upload",
    "send",
    "restart",
    "close",
    "comment",
    "rm",
];
const ACTORS: [&str; 8] = ["scp", "rsync", "mail", "sendmail", "kill", "pkill", "dropdb", "rm"];

/// One program with its arguments, unquoted.
type Words = Vec<String>;

pub(super) struct Effect {
    pub action: Action,
    /// Its programs with their arguments, less those that only prepare, read or filter.
    pub program: String,
    pub written: Vec<String>,
    /// A later program may be what failed, after the files were written.
    pub goes_on_after_writing: bool,
}

pub(super) fn effect_of(command: &str) -> Effect {
    let mut effect = Effect {
        action: Action::Read,
        program: String::new(),
        written: Vec::new(),
        goes_on_after_writing: false,
    };
    let mut told = Vec::new();
    for words in programs(command).into_iter().filter(|words| !words.is_empty()) {
        let is_setting = |word: &&String| {
            word.contains('=') || WRAPPERS.contains(&&***word) || word.starts_with(char::is_numeric)
        };
        let words: Vec<&str> = words.iter().skip_while(is_setting).map(String::as_str).collect();
        let files = written_by(&words);
        let action = if files.is_empty() { action_of(&words) } else { Action::Changed };
        effect.goes_on_after_writing = files.is_empty() && !effect.written.is_empty();
        effect.written.extend(files.into_iter().map(str::to_owned));
        effect.action = effect.action.max(action);
        if words.first().is_some_and(|it| !READERS.contains(it) && !PRELUDES.contains(it)) {
            let own = words.iter().take_while(|word| !is_redirection(word));
            told.push((action, one_line(&Vec::from_iter(own.copied()).join(" "), PROGRAM_CHARS)));
        }
    }
    if told.len() > MOST_PROGRAMS {
        told.retain(|(action, _)| *action == effect.action);
    }
    let told: Vec<String> = told.into_iter().take(MOST_PROGRAMS).map(|it| it.1).collect();
    effect.program = told.join("; ");
    effect
}

fn action_of(words: &[&str]) -> Action {
    let [path, arguments @ ..] = words else { return Action::Read };
    let program = path.rsplit('/').next().unwrap_or(path);
    let has = |those: &[&str]| arguments.iter().any(|word| those.contains(word));
    let operands = || arguments.iter().filter(|word| !word.starts_with('-'));
    let is_checker = |word: &&str| {
        let stem = word.rsplit('/').next().unwrap_or(word).split('.').next().unwrap_or(word);
        !word.contains(' ') && stem.split([':', '_', '-']).any(|part| CHECKERS.contains(&part))
    };
    // After the name of a checker, such a word selects tests. `make deploy` is no check, though.
    let leading = || std::iter::once(path).chain(operands().take(3));
    let mut subcommands = leading().take_while(|word| **word == "make" || !is_checker(word));
    let is_deed = match program {
        _ if READERS.contains(&program) || PRELUDES.contains(&program) => return Action::Read,
        _ if has(&["--dry-run", "--help"]) => false,
        "curl" | "http" => has(&["POST", "PUT", "PATCH", "DELETE", "-XPOST", "-XPUT", "-XDELETE"]),
        "git" if has(&["branch", "tag"]) => has(&["-d", "-D", "-a", "--delete"]),
        "git" if has(&["checkout", "switch"]) => has(&["-b", "-c", "--"]),
        "git" if has(&["log", "diff", "show", "status", "grep", "blame"]) => return Action::Read,
        "rm" => operands().any(|file| !is_scratch(file)),
        _ => ACTORS.contains(&program) || subcommands.any(|word| DEEDS.contains(word)),
    };
    let is_check =
        !["git", "rm", "test"].contains(path) && !has(&["add"]) && leading().any(is_checker);
    match (is_deed, is_check) {
        (true, _) => Action::Acted,
        (false, true) => Action::Checked,
        (false, false) => Action::Ran,
    }
}

fn written_by<'w>(words: &[&'w str]) -> Vec<&'w str> {
    let operands = |rest: &[&'w str]| -> Vec<&'w str> {
        let own = rest.iter().take_while(|word| !is_redirection(word));
        own.copied().filter(|word| !word.is_empty() && !word.starts_with('-')).collect()
    };
    let edits_in_place = words.iter().any(|word| word.starts_with("-i") || *word == "-pi");
    let mut files = match words {
        ["cat" | "echo" | "printf", rest @ ..] => {
            rest.iter().skip_while(|word| **word != ">").skip(1).take(1).copied().collect()
        }
        ["tee" | "touch", rest @ ..] => operands(rest),
        ["sed" | "perl", rest @ ..] if edits_in_place => {
            let is_script = |word: &&str| word.starts_with("s/") || word.contains([' ', ';', '\\']);
            operands(rest).into_iter().skip(1).filter(|word| !is_script(word)).collect()
        }
        ["mv" | "cp", rest @ ..] => operands(rest).pop().into_iter().collect(),
        _ => Vec::new(),
    };
    files.retain(|file| !file.starts_with("/dev/") && !file.contains(['$', '&', '{']));
    files
}

fn is_redirection(word: &str) -> bool {
    word.starts_with(['>', '<']) || word.starts_with("2>")
}

fn is_scratch(file: &str) -> bool {
    ["/tmp/", "__pycache__", ".pyc", ".bak", ".tmp"].iter().any(|mark| file.contains(mark))
}

/// The programs of a command, past its quotes and here-documents. A redirection is the word `>`.
fn programs(command: &str) -> Vec<Words> {
    let (mut programs, mut word) = (vec![Words::new()], String::new());
    let (mut quote, mut document_end) = (None, None::<String>);
    for line in command.split_inclusive('\n') {
        if document_end.is_some() {
            document_end.take_if(|end| line.trim() == end);
            continue;
        }
        let mut characters = line.chars().chain((!line.ends_with('\n')).then_some('\n')).peekable();
        while let Some(character) = characters.next() {
            match (quote, character) {
                (Some(open), _) if open == character => quote = None,
                (None | Some('"'), '\\') => word.extend(characters.next().filter(|it| *it != '\n')),
                (Some(_), _) => word.push(character),
                (None, '"' | '\'') => quote = Some(character),
                (None, '#') if word.is_empty() => {
                    while characters.next_if(|it| *it != '\n').is_some() {}
                }
                (None, '>') if word == "2" => word.push('>'),
                (None, '&') if word.ends_with('>') => word.push('&'),
                (None, ' ' | '\t' | '\r' | '\n' | ';' | '|' | '&' | '>') => {
                    let Some(words) = programs.last_mut() else { break };
                    if word == "<<" {
                        continue;
                    } else if let Some(end) =
                        word.strip_prefix("<<").filter(|it| !it.starts_with('<'))
                    {
                        document_end = Some(end.trim_start_matches('-').to_owned());
                    }
                    words.extend((!word.is_empty()).then(|| std::mem::take(&mut word)));
                    if character == '>' && words.last().is_none_or(|last| last != ">") {
                        words.push(">".to_owned());
                    } else if "\n;|&".contains(character) && !words.is_empty() {
                        programs.push(Words::new());
                    }
                }
                (None, _) => word.push(character),
            }
        }
    }
    programs
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_has_the_action_of_its_weightiest_program() {
        let commands = [
            ("grep -rn 'git push' tests | head", Action::Read),
            ("git log --grep merge", Action::Read),
            ("python -c \"\nimport os; rm = 1\n\"", Action::Ran),
            ("pip install pytest", Action::Acted),
            ("rm /tmp/out.txt", Action::Ran),
            ("cd app && CI=1 timeout 60 npm run test:unit 2>&1 | tail", Action::Checked),
            ("python -m pytest -q -k delete", Action::Checked),
            ("make deploy", Action::Acted),
            ("cargo test && git push origin main", Action::Acted),
            ("gh pr create --fill", Action::Acted),
            ("curl -X DELETE localhost/v1/keys/3", Action::Acted),
        ];
        for (command, action) in commands {
            assert_eq!(effect_of(command).action, action, "{command}");
        }
    }

    #[test]
    fn a_command_is_named_by_every_program_that_its_result_may_be_of() {
        let command = "cd app && git commit -m 'Fix it' && git push 2>&1 | tail -1";
        assert_eq!(effect_of(command).program, "git commit -m Fix it; git push");
    }

    #[test]
    fn written_files_are_found_outside_here_documents_only() {
        let command =
            "cat << 'EOF' > a.sh\necho it's > inner.txt\nEOF\nsed -i 's/a/b/' b.py c.py; sh a.sh";
        let effect = effect_of(command);
        assert_eq!(effect.written, ["a.sh", "b.py", "c.py"]);
        assert!(effect.goes_on_after_writing);
    }
}
