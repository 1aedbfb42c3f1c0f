//! How a call ended, in its result's own words.

use std::borrow::Cow;

use super::action::{Action, Effect};
use crate::text::arguments::{self, value_of};
use crate::text::failure::is_tally;
use crate::text::shorten::gaps;
use crate::text::{boundary_before, failure, ids, one_line, wrapping};

/// A longer line is told only if it says why the call failed.
const SHORT_VERDICT: usize = 140;
const LONGEST_VERDICT: usize = 240;
/// How many of an output's last lines may hold its verdict.
const CLOSING_LINES: usize = 16;
/// The same for a command that is not known to be a check.
const LAST_LINES: usize = 3;
/// How many of its first errors may say why a check failed.
const MOST_ERRORS: usize = 12;
/// The verdict on a check that gave neither a tally nor an exit code, and was not cut short.
const NO_ERROR: &str = "no error printed";
/// By these words, the first line of a result says that its call was not carried out.
const REFUSALS: [&str; 13] = [
    "error",
    "failed",
    "cannot",
    "denied",
    "rejected",
    "refused",
    "declined",
    "invalid",
    "unable",
    "aborted",
    "blocked",
    "interrupted",
    "forbidden",
];
const REFUSAL_PHRASES: [&str; 9] = [
    "could not",
    "not found",
    "no such",
    "no replacement",
    "no changes were made",
    "not been",
    "not allowed",
    "want to proceed",
    "not applied",
];
/// By these words near its start, a result says that the work goes on after it. They are in lower
/// case, and without the spaces and quotes of JSON.
const STILL_RUNNING: [&str; 15] = [
    "processrunning",
    "scriptrunning",
    "inbackground",
    "inthebackground",
    "asyncagentlaunched",
    "status>running",
    "status:running",
    "status:accepted",
    "status:queued",
    "status:started",
    "status:submitted",
    "status:spawned",
    "isstillrunning",
    "spawnedsuccessfully",
    "timed_out:true",
];

#[derive(Clone, Debug, Default)]
pub(crate) struct Outcome {
    pub has_failed: bool,
    /// It was turned down before it ran.
    pub was_refused: bool,
    /// The work goes on. These are the ids by which a later call can ask about it, if any.
    pub running: Option<Vec<String>>,
    exit_code: Option<i32>,
    /// The line that tells of a failure or a result, or the only line. It may be empty.
    pub verdict: String,
    /// The output has no more to say than that.
    pub is_whole: bool,
    /// The branch that the output says is checked out.
    pub(super) branch: Option<String>,
}

/// What a tool printed, without what its harness put around that.
struct Printed<'o> {
    text: Cow<'o, str>,
    exit_code: Option<i32>,
    /// The id of a process that has not exited.
    session: Option<String>,
}

impl Outcome {
    /// `is_error` is the format's own mark.
    pub(super) fn of(output: &str, is_error: bool, effect: &Effect) -> Self {
        if let Some(told) = gaps::description_in(output) {
            return Self::told_by(told, is_error);
        }
        let Printed { text, exit_code, session } = Printed::of(output, effect);
        let lines = || {
            let lines = text.lines().map(str::trim_ascii);
            lines
                .filter(|line| line.contains(char::is_alphanumeric) && !wrapping::is_wrapping(line))
        };
        let first = lines().next().unwrap_or("");
        let is_one_line = lines().all(|line| line == first);
        let reach = match effect.action {
            _ if is_error || exit_code.is_some_and(|code| code != 0) => CLOSING_LINES,
            Action::Read | Action::Planned => 0,
            Action::Ran | Action::Changed if effect.is_shell => LAST_LINES,
            _ => CLOSING_LINES,
        };
        let closing: Vec<&str> = lines().rev().take(reach).collect();
        let error = || cause_in(&closing, effect.action == Action::Checked);
        let receipt = || closing.iter().copied().find(|line| is_receipt(line));

        let answers_in_words =
            !effect.is_shell && (effect.action > Action::Ran || first.starts_with("Error"));
        let was_refused =
            exit_code.is_none() && (is_turned_down(first) || (answers_in_words && denies(first)));
        let trusts_exit_code = exit_code.is_some() && !effect.hides_exit_code;
        let ends_badly = effect.is_shell
            && effect.action == Action::Acted
            && !trusts_exit_code
            && receipt().is_none()
            && error().is_some();
        let has_failed = exit_code.map_or(is_error, |code| code != 0) || was_refused || ends_badly;
        let may_go_on = effect.action > Action::Planned && exit_code.is_none() && !has_failed;
        let running = match session {
            Some(id) => Some(vec![id]),
            None if may_go_on => running_ids(output),
            None => None,
        };

        let only_line = Some(first).filter(|line| is_one_line && line.len() <= SHORT_VERDICT);
        let verdict = match effect.action {
            _ if was_refused && is_turned_down(first) => first.split_inclusive(". ").next(),
            _ if was_refused => {
                Some(first).filter(|line| !line.starts_with('{') || line.len() <= LONGEST_VERDICT)
            }
            _ if running.is_some() => None,
            Action::Planned if !has_failed => None,
            Action::Changed if !has_failed && !effect.is_shell => tally(&closing),
            _ if only_line.is_some()
                && (has_failed || !effect.shares_output || effect.action < Action::Checked) =>
            {
                only_line
            }
            Action::Checked => {
                let tally = tally(&closing).filter(|line| !has_failed || failure::is_told_by(line));
                let is_clean = || {
                    !has_failed
                        && !trusts_exit_code
                        && !effect.hides_exit_code
                        && !failure::is_told_by(&text)
                };
                let verdict = tally.or_else(|| error().filter(|_| has_failed || !trusts_exit_code));
                verdict.or_else(|| is_clean().then_some(NO_ERROR))
            }
            Action::Acted if !has_failed => receipt(),
            _ if effect.is_shell && effect.action > Action::Planned => {
                tally(&closing[..closing.len().min(LAST_LINES)])
                    .or_else(|| error().filter(|_| has_failed))
            }
            _ => error().filter(|_| has_failed),
        };
        let verdict =
            verdict.filter(|line| !gaps::is_marker(line)).unwrap_or("").trim_matches(['=', ' ']);
        let verdict = verdict.strip_prefix("<tool_use_error>").unwrap_or(verdict);
        let verdict = verdict.strip_suffix("</tool_use_error>").unwrap_or(verdict);
        let is_failed_check = !is_one_line && is_tally(verdict) && failure::is_told_by(verdict);
        let verdict = if is_failed_check {
            with_cause(verdict, &text)
        } else {
            one_line(verdict, LONGEST_VERDICT)
        };
        Self {
            is_whole: first.is_empty() || (is_one_line && !verdict.is_empty()),
            has_failed,
            was_refused,
            running,
            // That a check passed is worth saying. That a pipe's last program did is not.
            exit_code: exit_code.filter(|&code| {
                code != 0 || (effect.action == Action::Checked && trusts_exit_code)
            }),
            verdict,
            branch: if effect.subject.contains("git ") {
                lines().rev().find_map(branch_in)
            } else {
                None
            },
        }
    }

    /// What an earlier compaction left of an outcome, in the line that stands for the output.
    fn told_by(description: &str, is_error: bool) -> Self {
        let told = description.split_once("→ ").map_or("", |(_, told)| told);
        let (status, verdict) = told.split_once(": ").unwrap_or((told, ""));
        let exit_code = status.strip_prefix("exit ").and_then(|code| code.parse().ok());
        let has_status = exit_code.is_some() || status == "failed";
        Self {
            has_failed: is_error || (has_status && exit_code != Some(0)),
            exit_code,
            verdict: if has_status { verdict } else { told }.to_owned(),
            is_whole: true,
            ..Self::default()
        }
    }

    /// What follows the call where it is told: ` → failed: …`, ` → …` or nothing.
    pub fn arrow(&self) -> String {
        let status = match self.exit_code {
            _ if self.running.is_some() => "started".to_owned(),
            Some(code) if code != 0 || self.verdict.is_empty() => format!("exit {code}"),
            _ if self.has_failed => "failed".to_owned(),
            _ => String::new(),
        };
        match (status.as_str(), self.verdict.as_str()) {
            ("", "") => String::new(),
            (only, "") | ("", only) => format!(" → {only}"),
            (status, verdict) => format!(" → {status}: {verdict}"),
        }
    }
}

impl<'o> Printed<'o> {
    fn of(output: &'o str, effect: &Effect) -> Self {
        let body = wrapping::body(output);
        let mut printed = Self {
            exit_code: wrapping::exit_code(output, &body),
            text: output[body].into(),
            session: None,
        };
        // Some harnesses wrap a command's output in JSON.
        let may_be_wrapper = printed.exit_code.is_none() || effect.action != Action::Read;
        let is_json = printed.text.starts_with(if effect.is_shell { "{" } else { "{\"output\"" });
        if may_be_wrapper && is_json {
            let members = arguments::of(&printed.text);
            if let Some(text) = value_of(&members, &["output", "stdout"]) {
                let code = value_of(&members, &["exitcode", "returncode"])
                    .and_then(|code| code.parse().ok());
                let session = value_of(&members, &["sessionid"])
                    .filter(|_| code.or(printed.exit_code).is_none());
                let errors = value_of(&members, &["stderr"]).unwrap_or("");
                printed = Self {
                    text: format!("{text}\n{errors}").into(),
                    exit_code: code.or(printed.exit_code),
                    session: session.map(str::to_owned),
                };
            }
        }
        printed
    }
}

/// The ids in `output`, if it says that its work goes on.
fn running_ids(output: &str) -> Option<Vec<String>> {
    let opening = &output[..boundary_before(output, 400)];
    let marks = ["unning", "ackground", "aunched", "status", "pawned", "_id", "timed_out"];
    if !marks.iter().any(|mark| opening.contains(mark)) {
        return None;
    }
    let start = opening.bytes().take(200).filter(|byte| !b" \"".contains(byte));
    let start: String = start.map(|byte| char::from(byte.to_ascii_lowercase() & 0x7f)).collect();
    let is_spawned = || start.starts_with("{agent_id:") && !start.contains("status");
    if !STILL_RUNNING.iter().any(|words| start.contains(words)) && !is_spawned() {
        return None;
    }
    let found = ids::find(opening).filter(|id| !id.label.eq_ignore_ascii_case("chunk"));
    Some(found.take(2).map(|id| id.value.to_owned()).collect())
}

/// Whether a harness or a person stopped the call, whatever it was.
fn is_turned_down(first_line: &str) -> bool {
    let openings = ["The user ", "User ", "Permission ", "Tool call", "apply_patch ", "patch "];
    first_line.starts_with("<tool_use_error>")
        || first_line.starts_with("Please always provide EXACTLY ONE")
        || (openings.iter().any(|opening| first_line.starts_with(opening)) && denies(first_line))
}

fn denies(first_line: &str) -> bool {
    let line = first_line[..boundary_before(first_line, 200)].to_ascii_lowercase();
    if line.starts_with('{') {
        let data = line.replace(' ', "");
        let marks = [
            "\"error\":\"",
            "\"error\":{",
            "\"success\":false",
            "\"ok\":false",
            ":\"error\"",
            ":\"failed\"",
        ];
        return marks.iter().any(|mark| data.contains(mark)) && !data.contains("\"error\":\"\"");
    }
    let mut words =
        line.split_whitespace().map(|word| word.trim_matches([':', '.', ',', '[', ']', '!']));
    !line.contains("successfully")
        && (words.any(|word| REFUSALS.contains(&word))
            || REFUSAL_PHRASES.iter().any(|phrase| line.contains(phrase)))
}

/// The line that sums up a run of tests. Of several suites, the one that failed is the result.
fn tally<'o>(closing: &[&'o str]) -> Option<&'o str> {
    let tallies =
        || closing.iter().copied().filter(|line| is_tally(line) && line.len() <= LONGEST_VERDICT);
    let failed = tallies().filter(|line| failure::is_told_by(line));
    failed.min_by_key(|line| *line == "FAIL").or_else(|| tallies().next())
}

/// The line that says best why a command failed, among its `closing` lines, the last first: a
/// check's first finding, the last exception, or the first error.
fn cause_in<'o>(closing: &[&'o str], is_check: bool) -> Option<&'o str> {
    let lines = || closing.iter().copied();
    let errors = || lines().filter(|line| failure::is_told_by(line) && !is_tally(line));
    let finding = lines().rfind(|line| is_check && is_diagnostic(line));
    finding.or_else(|| errors().find(|line| is_exception(line))).or_else(|| errors().next_back())
}

/// The `tally` of a check that failed, after the first test or finding that `output` blames and
/// the exception that it ends in.
fn with_cause(tally: &str, output: &str) -> String {
    let lines = failure::errors(output).take(MOST_ERRORS).map(|at| failure::line_at(output, at));
    let lines = lines.map(|line| line.trim_matches(['=', ' ', '-', '\t', '\r']));
    let is_cause = |line: &&str| line.len() <= SHORT_VERDICT && !failure::sums_up(line);
    let causes: Vec<&str> = lines.filter(is_cause).collect();
    let first = causes
        .first()
        .copied()
        .or_else(|| output.lines().filter(is_cause).find(|line| is_diagnostic(line)));
    let exception = causes.iter().copied().rfind(|line| is_exception(line));
    let exception = exception.filter(|_| !first.is_some_and(is_exception));
    // Go's closing line says only that the package failed.
    let tally = Some(tally)
        .filter(|tally| first.is_none() || !(tally.starts_with("FAIL\t") || *tally == "FAIL"));
    let told: Vec<&str> = [first, exception, tally].into_iter().flatten().collect();
    one_line(&told.join(" … "), 2 * LONGEST_VERDICT)
}

fn is_exception(line: &str) -> bool {
    line.contains("Error: ") || line.contains("Exception: ")
}

/// Whether `line` starts as a compiler's or a linter's finding does: `src/a.go:81:15: `.
fn is_diagnostic(line: &str) -> bool {
    let place = line.split_once(": ").map_or("", |(place, _)| place);
    let is_figure = |part: &str| part.parse::<u32>().is_ok();
    !place.contains(' ')
        && place.rsplit(':').take(2).filter(|part| is_figure(part)).count() == 2
        && place.contains('.')
        && !line.contains("warning")
}

/// Whether `line` names what a deed made: an address, a pushed branch or a commit.
fn is_receipt(line: &str) -> bool {
    let is_push =
        line.contains(" -> ") && !line.contains("rejected") && line.len() <= SHORT_VERDICT;
    // Git names the address that it pushed to, and one for a request that nobody has made yet.
    let is_address = line.rsplit(' ').next().is_some_and(|word| word.starts_with("https://"))
        && line.len() <= SHORT_VERDICT
        && !["To ", "From ", "remote:"].iter().any(|opening| line.starts_with(opening));
    committed_branch(line).is_some() || is_address || is_push
}

/// The branch in `[main 3f2a9c1] Cap it`.
fn committed_branch(line: &str) -> Option<&str> {
    let (branch, hash) = line.strip_prefix('[')?.split_once("] ")?.0.rsplit_once(' ')?;
    (hash.len() >= 7 && hash.bytes().all(|byte| byte.is_ascii_hexdigit())).then_some(branch)
}

fn branch_in(line: &str) -> Option<String> {
    let openings =
        ["On branch ", "Switched to a new branch ", "Switched to branch ", "Already on "];
    let stated = openings.iter().find_map(|opening| line.strip_prefix(opening));
    let branch = stated.or_else(|| committed_branch(line))?.trim_end_matches(" (root-commit)");
    Some(one_line(branch.trim_matches('\''), 120))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stage::work::shell::effect_of;

    #[test]
    fn the_verdict_is_the_line_that_says_how_it_ended_or_nothing() {
        let cases = [
            ("go test ./...", "FAIL\tapp/db\nok  \tapp/web\nFAIL\n", " → FAIL app/db"),
            ("make lint", "compiling\nsee the notes above\n", " → no error printed"),
            ("make lint | head -2", "compiling\nsee the notes above\n", ""),
            ("make lint", "Exit code: 0\nOutput:\nerror: slow disk\nall done\n", " → exit 0"),
            (
                "npm test && tsc",
                "Exit code 2\n9 passed\na.ts: error TS1: no\n",
                " → exit 2: a.ts: error TS1: no",
            ),
            (
                "git commit -am x",
                "Running hooks\n[main 3f2a9c1] x\n 1 file\n",
                " → [main 3f2a9c1] x",
            ),
            (
                "git push | tail",
                "Exit code: 0\nOutput:\nTo host\nerror: no refs\n",
                " → failed: error: no refs",
            ),
            ("make test", r#"{"output": "a\n2 failed\n", "exit_code": 1}"#, " → exit 1: 2 failed"),
        ];
        for (command, output, arrow) in cases {
            assert_eq!(Outcome::of(output, false, &effect_of(command, None)).arrow(), arrow);
        }
    }
}
