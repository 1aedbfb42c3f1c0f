//! What a shell command does, from the programs that it names.

mod file_events;
mod words;

use words::{Joint, Program, is_redirection, operands, programs};

use super::action::{Action, Effect, FileEvent, Origin};
use super::paths::{in_folder, name_of};
use crate::text::one_line;

/// How many programs name a command in brief, and how much of each.
const MOST_PROGRAMS: usize = 3;
const PROGRAM_CHARS: usize = 120;
/// A longer command is a script, and is told by its programs.
const LONGEST_COMMAND: usize = 400;
const MOST_LINES: usize = 6;

const FILE_READERS: [&str; 8] = ["cat", "sed", "head", "tail", "nl", "less", "bat", "Get-Content"];
const LISTERS: [&str; 15] = [
    "grep",
    "rg",
    "find",
    "ls",
    "wc",
    "tree",
    "awk",
    "pwd",
    "which",
    "sort",
    "uniq",
    "cut",
    "fd",
    "jq",
    "Get-ChildItem",
];
/// These only prepare for the program that matters.
const PRELUDES: [&str; 13] = [
    "cd", "export", "source", "echo", "printf", "sleep", "set", "mkdir", "true", "for", "done",
    "fi", "chmod",
];
const WRAPPERS: [&str; 9] =
    ["sudo", "time", "timeout", "env", "npx", "xargs", "do", "then", "nohup"];
const CHECKERS: [&str; 21] = [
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
    "pyright",
    "vet",
    "tsc",
    "check",
    "typecheck",
    "build",
    "make",
];
/// The subcommands, of any program, that reach beyond the working tree or cannot be undone.
const DEEDS: [&str; 22] = [
    "install",
    "upgrade",
    "uninstall",
    "push",
    "commit",
    "merge",
    "rebase",
    "reset",
    "revert",
    "cherry-pick",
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
    "edit",
];
const ACTORS: [&str; 7] = ["scp", "rsync", "mail", "sendmail", "kill", "pkill", "dropdb"];
/// What these print comes from another machine.
const CLIENTS: [&str; 13] = [
    "curl", "wget", "http", "gh", "glab", "aws", "gcloud", "az", "kubectl", "psql", "mysql", "ssh",
    "jira",
];

/// The effect of `command`, which starts in `folder` if that is known.
pub(super) fn effect_of(command: &str, folder: Option<&str>) -> Effect {
    let mut effect = Effect {
        action: Action::Read,
        origin: Origin::Listing,
        is_shell: true,
        folder: folder.map(str::to_owned),
        ..Effect::default()
    };
    let programs = programs(command);
    let mut told: Vec<(Action, Vec<&str>)> = Vec::new();
    let mut weightiest = 0;
    for (index, program) in programs.iter().enumerate() {
        let words = own_words(program);
        let Some(name) = words.first().map(|path| path.rsplit('/').next().unwrap_or(path)) else {
            continue;
        };
        if let ["cd", target, ..] = words[..] {
            let is_known = !target.contains(['$', '~']) && target != "-";
            effect.folder = is_known.then(|| in_folder(effect.folder.as_deref(), target));
        }
        let script = &command[program.document.clone()];
        // What follows `||` runs only if something went wrong.
        let events =
            if program.joint == Joint::Or { Vec::new() } else { file_events::of(&words, script) };
        if matches!(events.last(), Some(FileEvent::Written(path)) if path.ends_with(".py")) {
            effect.script_edits =
                file_events::written_by_python(script).into_iter().map(str::to_owned).collect();
        }
        let changes = events.iter().any(|event| !matches!(event, FileEvent::Read(_)));
        let action = match action_of(name, &words) {
            Action::Read | Action::Ran if changes => Action::Changed,
            action => action,
        };
        effect.files_before_last = effect.files.len();
        effect
            .files
            .extend(events.into_iter().map(|event| event.in_folder(effect.folder.as_deref())));
        effect.branch = branch_of(&words).or(effect.branch);
        effect.script = script_of(name, &words).map(str::to_owned).or(effect.script);
        if program.joint != Joint::Pipe || action > Action::Read {
            effect.origin = effect.origin.max(origin_of(name, action));
        }
        if action >= effect.action && action > Action::Read {
            weightiest = index;
        }
        effect.action = effect.action.max(action);
        if action > Action::Read {
            let before_redirection = words.into_iter().take_while(|word| !is_redirection(word));
            told.push((action, before_redirection.collect()));
        }
    }
    effect.hides_exit_code =
        programs.iter().skip(weightiest + 1).any(|program| program.joint != Joint::And);

    let prints = |program: &&Program| {
        program.joint != Joint::Pipe && !["cd", "export", "source"].contains(&&*program.words[0])
    };
    effect.shares_output = programs.iter().filter(prints).count()
        > told.iter().filter(|(action, _)| *action == effect.action).count();
    if effect.action > Action::Changed {
        told.retain(|(action, _)| *action == effect.action);
    }
    let first_words = programs.iter().map(own_words).find(|words| words.first() != Some(&"cd"));
    let main = told.last().map(|(_, words)| words.clone()).or(first_words).unwrap_or_default();
    effect.program = program_of(&main);
    let each = told.iter().take(MOST_PROGRAMS).map(|(_, words)| briefly(words));
    let brief = each.reduce(|all, next| all + "; " + &next).unwrap_or_else(|| briefly(&main));
    effect.brief = format!("`{brief}`");
    // That a script was written is plain from its being run.
    let writes_own_script = match (&effect.files[..], &effect.script) {
        ([FileEvent::Written(path)], Some(script)) => name_of(path) == name_of(script),
        _ => false,
    };
    effect.subject = match as_typed(command, &programs) {
        _ if writes_own_script && effect.action == Action::Changed => {
            format!("`{}`", briefly(&main))
        }
        Some(typed) => typed,
        None if effect.shares_output && !brief.ends_with('…') => format!("`{brief}` and more"),
        None => effect.brief.clone(),
    };
    effect
}

/// The words of `program` from its name on.
fn own_words(program: &Program) -> Vec<&str> {
    let words = program.words.iter().map(String::as_str);
    let is_setting = |word: &&str| {
        word.contains('=') || WRAPPERS.contains(word) || word.starts_with(char::is_numeric)
    };
    let mut words: Vec<&str> = words.skip_while(is_setting).collect();
    if let ["git", "-C", _, ..] = words[..] {
        words.drain(1..3);
    }
    words
}

/// The command as it was typed, if that is short without its here-documents and its first `cd`.
fn as_typed(command: &str, programs: &[Program]) -> Option<String> {
    let mut typed = String::new();
    let mut start = 0;
    for document in programs.iter().map(|program| &program.document) {
        if document.start > start {
            let closing = command[document.end..].split_inclusive('\n').next().unwrap_or("");
            typed.extend([command[start..document.start].trim_end(), " …\n"]);
            start = document.end + closing.len();
        }
    }
    typed.push_str(&command[start..]);
    let moved = typed.trim().strip_prefix("cd ").and_then(|rest| rest.split_once(" && "));
    let typed =
        moved.filter(|(folder, _)| !folder.contains('\n')).map_or(typed.trim(), |(_, rest)| rest);
    let lines: Vec<&str> =
        typed.lines().map(without_paging).filter(|line| !line.is_empty()).collect();
    (typed.len() <= LONGEST_COMMAND && lines.len() <= MOST_LINES)
        .then(|| format!("`{}`", lines.join("\n")))
}

/// `line` without an ending that only says how much of its output to show.
fn without_paging(line: &str) -> &str {
    let is_pager = |program: &str| {
        let options = program.strip_prefix("head").or(program.strip_prefix("tail"));
        options.is_some_and(|options| {
            options.bytes().all(|byte| byte.is_ascii_digit() || b" -n".contains(&byte))
        })
    };
    let line = line.trim_ascii();
    let line = match line.rsplit_once(" | ") {
        Some((before, last)) if is_pager(last) => before,
        _ => line,
    };
    line.strip_suffix(" 2>&1").unwrap_or(line)
}

/// The program and as many whole arguments as are short. A message is told by its first line.
fn briefly(words: &[&str]) -> String {
    let mut brief = String::new();
    for (index, word) in words.iter().enumerate() {
        let is_script = index > 0 && matches!(words[index - 1], "-c" | "-e") && word.contains('\n');
        let has_text = |line: &&str| !line.trim().is_empty() && !line.starts_with("$(cat");
        let line = one_line(word.lines().find(has_text).unwrap_or(""), PROGRAM_CHARS);
        if index > 0 && (is_script || brief.len() + line.len() > PROGRAM_CHARS) {
            brief.push_str(" …");
            break;
        }
        let quote = match (line.contains([' ', '|']), line.contains('"')) {
            (_, true) => "'",
            (true, false) => "\"",
            (false, false) => "",
        };
        let is_cut =
            word.trim_ascii().contains('\n') && index > 0 && !words[index - 1].ends_with('m');
        let space = if index > 0 { " " } else { "" };
        brief.extend([space, quote, &line, if is_cut { " …" } else { "" }, quote]);
    }
    brief
}

/// The words up to the one that says what is done: `go test`, `npm run lint`, `python check.py`.
fn program_of(words: &[&str]) -> String {
    let plain = words.iter().take_while(|word| !is_redirection(word) && !word.contains(' '));
    let plain: Vec<&str> = plain.filter(|word| !word.starts_with('-')).take(4).copied().collect();
    let length = plain.iter().position(|word| is_checker(word)).map_or(1, |at| at + 1);
    let names = plain.iter().take(length).map(|word| word.rsplit('/').next().unwrap_or(word));
    let names: Vec<&str> =
        names.skip_while(|name| length > 1 && name.starts_with("python")).collect();
    one_line(&names.join(" "), 40)
}

fn is_checker(word: &str) -> bool {
    let stem = word.rsplit('/').next().unwrap_or(word).split('.').next().unwrap_or(word);
    !word.contains(' ') && stem.split([':', '_', '-']).any(|part| CHECKERS.contains(&part))
}

fn origin_of(name: &str, action: Action) -> Origin {
    if CLIENTS.contains(&name) {
        Origin::Service
    } else if action > Action::Read || name == "git" {
        Origin::Command
    } else if FILE_READERS.contains(&name) {
        Origin::File
    } else {
        Origin::Listing
    }
}

fn action_of(name: &str, words: &[&str]) -> Action {
    if FILE_READERS.contains(&name) || LISTERS.contains(&name) || PRELUDES.contains(&name) {
        return Action::Read;
    }
    let arguments = &words[1..];
    let has = |those: &[&str]| arguments.iter().any(|word| those.contains(word));
    let operands = operands(arguments, &[]);
    // After the name of a checker, such a word selects tests. `make deploy` is no check, though.
    let leading = || words[..1].iter().chain(operands.iter().take(3));
    let mut subcommands = leading().take_while(|word| **word == "make" || !is_checker(word));
    let is_deed = match (name, operands.first().copied().unwrap_or("")) {
        _ if has(&["--dry-run", "--help"]) || arguments.last() == Some(&"-h") => false,
        (_, subcommand) if subcommand.ends_with("help") => false,
        ("curl" | "http", _) | ("gh", "api") => {
            has(&["POST", "PUT", "PATCH", "DELETE", "-XPOST", "-XPUT", "-XDELETE"])
                || arguments.iter().any(|word| word.contains("mutation"))
        }
        ("git", "branch" | "tag") => {
            let lists = has(&["--list", "-l", "--contains", "--merged", "--points-at"]);
            if lists || operands.len() < 2 || (operands[0] == "branch" && has(&["-a", "-r"])) {
                return Action::Read;
            }
            true
        }
        ("git", "checkout" | "switch") => has(&["-b", "-B", "-c"]),
        (
            "git",
            "log" | "diff" | "show" | "status" | "grep" | "blame" | "ls-tree" | "rev-parse",
        ) => {
            return Action::Read;
        }
        ("git", "worktree") => has(&["add", "remove"]),
        ("git", "apply" | "stash") => false,
        ("git", subcommand) => DEEDS.contains(&subcommand),
        ("rm" | "mv" | "cp" | "touch" | "tee" | "test" | "diff", _) => return Action::Ran,
        _ => ACTORS.contains(&name) || subcommands.any(|word| DEEDS.contains(word)),
    };
    // A script that the agent wrote to try something out is no check, whatever its name.
    let runs_script = script_of(name, words).is_some_and(|script| !script.contains("runtests"))
        && !name.ends_with("sh")
        && !has(&["test"]);
    if is_deed {
        Action::Acted
    } else if name != "git"
        && !runs_script
        && !has(&["add"])
        && leading().any(|word| is_checker(word))
    {
        Action::Checked
    } else {
        Action::Ran
    }
}

/// The file that an interpreter is given to run.
fn script_of<'w>(name: &str, words: &[&'w str]) -> Option<&'w str> {
    let interprets = ["python", "node", "bun", "bash", "ruby", "tsx"]
        .iter()
        .any(|runner| name.starts_with(runner));
    words.get(1).copied().filter(|file| (interprets || name == "sh") && file.contains('.'))
}

/// The branch that a program makes and switches to. Its output tells of other switches.
fn branch_of(words: &[&str]) -> Option<String> {
    let ["git", "checkout" | "switch", ..] = words else { return None };
    let flag = words.iter().position(|word| ["-b", "-B", "-c"].contains(word))?;
    words.get(flag + 1).filter(|name| !name.contains('$')).map(|name| one_line(name, PROGRAM_CHARS))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_has_the_action_of_its_weightiest_program() {
        let commands = [
            ("grep -rn 'git push' tests | head", Action::Read),
            ("git log --grep merge", Action::Read),
            ("git branch -a --list '*/fees'", Action::Read),
            ("git tag", Action::Read),
            ("python -c \"\nimport os; rm = 1\n\"", Action::Ran),
            ("python test_my_idea.py", Action::Ran),
            ("pip install pytest", Action::Acted),
            ("rm out.txt", Action::Changed),
            ("cd app && CI=1 timeout 60 npm run test:unit 2>&1 | tail", Action::Checked),
            ("python -m pytest -q -k delete", Action::Checked),
            ("make deploy", Action::Acted),
            ("cargo test && git push origin main", Action::Acted),
            ("git branch -D fees", Action::Acted),
            ("gh pr create --fill", Action::Acted),
            ("curl -X DELETE localhost/v1/keys/3", Action::Acted),
        ];
        for (command, action) in commands {
            assert_eq!(effect_of(command, None).action, action, "{command}");
        }
    }

    #[test]
    fn a_command_is_named_by_every_program_that_its_result_may_be_of() {
        let command = "cd app && git commit -m 'Fix it' && git push 2>&1 | tail -1";
        assert_eq!(effect_of(command, None).brief, "`git commit -m \"Fix it\"; git push`");
    }

    #[test]
    fn written_files_are_found_outside_here_documents_and_scripts_only() {
        let command = "cat << 'EOF' > a.sh\necho it's > inner.txt\nEOF\n\
            sed -i '' -e 's|a|b|' -e s/c/d/ b.py; echo no >&2; cd sub && perl -pi -e s/a/b/ c.py";
        let effect = effect_of(command, Some("/srv"));
        let edited = |path: &str| FileEvent::Edited(path.to_owned());
        let written = FileEvent::Written("/srv/a.sh".to_owned());
        assert_eq!(effect.files, [written, edited("/srv/b.py"), edited("/srv/sub/c.py")]);
    }
}
