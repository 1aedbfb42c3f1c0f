//! How a call ended, in its result's own words.

use memchr::memmem;

use super::Action;
use crate::stage::gist;
use crate::text::shorten::gaps;
use crate::text::{boundary_before, failure, one_line};

const VERDICT_CHARS: usize = 140;
/// How many of an output's last lines may hold its verdict.
const CLOSING_LINES: usize = 12;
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
const REFUSAL_PHRASES: [&str; 8] = [
    "could not",
    "not found",
    "no such",
    "no replacement",
    "not been",
    "not allowed",
    "want to proceed",
    "not applied",
];

#[derive(Clone, Debug, Default)]
pub(in crate::stage) struct Outcome {
    pub has_failed: bool,
    /// It was turned down before it ran.
    pub was_refused: bool,
    pub exit_code: Option<u32>,
    /// The line that tells of a failure or a result, or the only line. It may be empty.
    pub verdict: String,
    /// The output has no more to say than that.
    pub is_whole: bool,
}

impl Outcome {
    /// `is_error` is the format's own mark.
    pub(super) fn of(output: &str, is_error: bool, action: Action, is_shell: bool) -> Self {
        let lines = || gist::telling_lines(output).filter(|line| !gaps::is_marker(line));
        let first = lines().next().unwrap_or("");
        let exit_code = exit_code(output);
        let is_prose_result =
            !is_shell && !matches!(action, Action::Read | Action::Ran | Action::Checked);
        let was_refused =
            is_turned_down(first) || (is_prose_result && exit_code.is_none() && denies(first));
        let closing = || lines().rev().take(CLOSING_LINES);
        let failure = || closing().find(|line| failure::is_told_by(line));
        // A pipe hides the exit code, so a program's own last word counts too.
        let ends_badly = is_shell && action == Action::Acted && failure().is_some();
        let has_failed =
            is_error || was_refused || exit_code.is_some_and(|it| it != 0) || ends_badly;
        let is_one_line = lines().nth(1).is_none();
        let verdict = match action {
            _ if was_refused => Some(first),
            Action::Read | Action::Planned if !has_failed => None,
            Action::Changed if !has_failed && !is_shell => None,
            _ if is_one_line => Some(first),
            Action::Checked => {
                // Of several suites, the one that failed is the result.
                let tallies = || closing().filter(|line| is_tally(line));
                let failed = tallies().filter(|line| failure::is_told_by(line));
                let is_echo = |line: &&str| line.starts_with(['$', '>']) || line.contains("] $ ");
                (failed.min_by_key(|line| *line == "FAIL").or_else(|| tallies().next()))
                    .or_else(failure)
                    .or_else(|| closing().find(|line| !is_echo(line)))
            }
            Action::Acted if !has_failed => closing().find(|line| is_receipt(line)).or(Some(first)),
            _ => has_failed.then(failure).flatten(),
        };
        let verdict = verdict.unwrap_or("").trim_matches(['=', ' ']);
        let verdict =
            verdict.trim_start_matches("<tool_use_error>").trim_end_matches("</tool_use_error>");
        let is_whole = is_one_line && !verdict.is_empty() && verdict.len() <= VERDICT_CHARS;
        Self {
            has_failed,
            was_refused,
            exit_code,
            verdict: one_line(verdict, VERDICT_CHARS),
            is_whole,
        }
    }

    /// What follows the call where it is told: ` → failed: …`, ` → …` or nothing.
    pub fn arrow(&self) -> String {
        let status = match self.exit_code {
            Some(code @ 1..) => format!("exit {code}"),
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

/// Whether a harness or a person stopped the call, whatever it was.
fn is_turned_down(first_line: &str) -> bool {
    let openings = ["The user ", "User ", "Permission ", "Tool call ", "apply_patch ", "patch "];
    first_line.starts_with("<tool_use_error>")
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
    words.any(|word| REFUSALS.contains(&word)) || REFUSAL_PHRASES.iter().any(|it| line.contains(it))
}

/// Whether `line` sums up a run of tests or a build.
fn is_tally(line: &str) -> bool {
    let counted = [" passed", " failed", " passing", " failing", " error", " problem", " issue"];
    let follows_figure = |word: &&str| {
        // `contains` starts faster than `find`.
        let found = line.contains(word).then(|| line.find(word)).flatten();
        found.is_some_and(|at| line[..at].ends_with(|last: char| last.is_ascii_digit()))
    };
    counted.iter().any(follows_figure)
        || line == "FAIL"
        || ["ℹ fail ", "# fail "].iter().any(|it| line.starts_with(it))
        || ["OK", "ok ", "PASS", "FAILED (", "FAIL\t", "BUILD "]
            .iter()
            .any(|it| line.starts_with(it))
}

/// Whether `line` names what a deed made: an address, a pushed branch or a commit.
fn is_receipt(line: &str) -> bool {
    let commit = line.strip_prefix('[').and_then(|it| it.split_once("] ")?.0.rsplit_once(' '));
    commit.is_some_and(|(_, hash)| hash.len() >= 7 && hash.bytes().all(|it| it.is_ascii_hexdigit()))
        || line.starts_with("https://")
        || line.contains(" -> ")
}

/// The exit code that a harness states at either end of an output.
fn exit_code(output: &str) -> Option<u32> {
    let labels = [
        "<returncode>",
        "xit code: ",
        "xit code ",
        "exited with code ",
        "exit_code\":",
        "returncode\":",
    ];
    let head = &output[..boundary_before(output, 200)];
    let tail = &output[boundary_before(output, output.len().saturating_sub(100))..];
    [head, tail].into_iter().find_map(|end| {
        labels.iter().find_map(|label| {
            let rest = &end[memmem::find(end.as_bytes(), label.as_bytes())? + label.len()..];
            rest.trim_start().split(|next: char| !next.is_ascii_digit()).next()?.parse().ok()
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_verdict_is_the_line_that_says_how_it_ended() {
        let cases = [
            (Action::Checked, "FAIL\tapp/db\nok  \tapp/web\nFAIL\n", "FAIL app/db"),
            (Action::Checked, "compiling\nfinished\n[lint] $ run ./...\n", "finished"),
            (
                Action::Acted,
                "Running hooks\n[main 3f2a9c1] Cap it\n 1 file\n",
                "[main 3f2a9c1] Cap it",
            ),
        ];
        for (action, output, verdict) in cases {
            assert_eq!(Outcome::of(output, false, action, true).verdict, verdict);
        }
    }
}
