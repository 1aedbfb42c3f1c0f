//! The words by which a log tells of a failure.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};

use crate::text::boundary_before;
use crate::text::names::without_line_number;

/// Few and short enough for the finder to use wide instructions.
const WORDS: [&str; 19] = [
    "Error",
    "error",
    "ERR",
    "FAIL",
    "ailed",
    "Exception",
    "panic",
    "fatal",
    "FATAL",
    "CRITICAL",
    "not found",
    "No such file",
    "denied",
    "Segmentation fault",
    "错误",
    "失败",
    "异常",
    "エラー",
    "失敗",
];
/// How far from one of those words its line is looked at.
const NEAR: usize = 200;

/// An offset in each line of `text` that reports an error. Code that handles one does not, nor
/// does "0 failed".
pub(crate) fn errors(text: &str) -> impl Iterator<Item = usize> {
    static FINDER: LazyLock<Option<AhoCorasick>> = LazyLock::new(|| {
        AhoCorasick::builder().match_kind(MatchKind::LeftmostFirst).build(WORDS).ok()
    });
    let found = FINDER.iter().flat_map(move |finder| finder.find_iter(text));
    let reports = found.filter(|found| {
        let (before, after) = (&text[..found.start()], &text[found.end()..]);
        is_report(before, &text[found.range()], after)
            && !is_source_code(line_at(text, found.start()))
    });
    reports.map(|found| found.start())
}

/// Whether `line` reports an error.
pub(crate) fn is_told_by(line: &str) -> bool {
    errors(line).next().is_some()
}

/// Whether a trimmed `line` sums up a run of tests or of a linter.
pub(crate) fn is_tally(line: &str) -> bool {
    let counted = ["passed", "failed", "passing", "failing", "error", "problem", "issue"];
    let follows_figure = |at: usize| {
        let figure =
            line.as_bytes()[..at].iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
        (1..7).contains(&figure)
            && (figure == at || b" (".contains(&line.as_bytes()[at - figure - 1]))
    };
    let mut spaces =
        (1..line.len()).filter(|&at| line.as_bytes()[at] == b' ' && follows_figure(at));
    (!line.ends_with(':')
        && spaces.any(|at| counted.iter().any(|word| line[at + 1..].starts_with(word))))
        || matches!(line, "FAIL" | "OK" | "PASS")
        || ["ℹ fail ", "# fail ", "OK (", "ok  ", "FAILED (", "FAIL\t", "BUILD "]
            .iter()
            .any(|opening| line.starts_with(opening))
}

/// Whether a trimmed `line` is a tally, or says only that what a task runner ran has failed.
pub(crate) fn sums_up(line: &str) -> bool {
    is_tally(line)
        || ["task failed", "exited with code", "make: ***"].iter().any(|words| line.contains(words))
}

/// Whether `word` is used as a log uses it, and not as a part of a name or of a sentence.
fn is_report(before: &str, word: &str, after: &str) -> bool {
    let is_inside_name =
        before.ends_with(|last: char| last.is_alphanumeric() || "_./-".contains(last));
    let is_counted = before.strip_suffix(' ').is_some_and(|count| {
        let figure = count.trim_end_matches(|last: char| last.is_ascii_digit());
        figure.len() < count.len() && &count[figure.len()..] != "0"
    });
    let gives_cause = after.starts_with(": ") || after.starts_with(":\n");
    match word {
        "Error" | "Exception" => after.starts_with(": "),
        "error" | "fatal" | "panic" => {
            let is_level = ["[", "level=", "level\":\"", "level\": \""]
                .iter()
                .any(|lead| before.ends_with(lead));
            let is_linted = before.ends_with("  ") && after.starts_with("  ");
            let has_code = [" TS", "[", "ked at", "\": \"", "\":\""]
                .iter()
                .any(|mark| after.starts_with(mark));
            let is_empty = after.starts_with("\": \"\"") || after.starts_with("\":\"\"");
            !is_inside_name
                && !is_empty
                && (gives_cause || is_level || is_linted || has_code || is_counted)
        }
        "ailed" => match before.strip_suffix(['f', 'F']) {
            Some(before) if before.ends_with(" 0 ") || before == "0 " => false,
            Some(before) => {
                !before.ends_with(|last: char| last.is_alphanumeric() || "_\"'`".contains(last))
            }
            None => false,
        },
        "ERR" | "FAIL" | "FATAL" | "CRITICAL" => {
            let rest = ["OR", "ED", "URE"]
                .iter()
                .find_map(|ending| after.strip_prefix(ending))
                .unwrap_or(after);
            !is_inside_name
                && !rest.starts_with(|next: char| next.is_alphanumeric() || "_(".contains(next))
        }
        _ => true,
    }
}

/// The line of `text` that has the offset `at`, as far as it is near.
pub(crate) fn line_at(text: &str, at: usize) -> &str {
    let (before, after) = text.as_bytes().split_at(at);
    let from = at.saturating_sub(NEAR);
    let start = memchr::memrchr(b'\n', &before[from..]).map_or(from, |end| from + end + 1);
    let length = memchr::memchr(b'\n', &after[..after.len().min(NEAR)]);
    let end = boundary_before(text, at + length.unwrap_or(NEAR));
    &text[boundary_before(text, start)..end]
}

/// Whether `line` starts as a statement does, or is from a numbered listing.
pub(crate) fn is_source_code(line: &str) -> bool {
    let code = without_line_number(line);
    let openings = [
        "raise ", "except ", "return ", "class ", "def ", "if ", "from ", "import ", "throw ",
        "with ", "self.", "t.", "//", "#", "}", "+", "fn ", "func ", "print(", "log.", "logger.",
        "console.", "fmt.", "assert", "echo ",
    ];
    let is_listed = code.len() < line.len()
        && (code.starts_with('\t') || code.starts_with("  "))
        && !code.contains("error");
    let code = code.trim_ascii_start();
    is_listed || openings.iter().any(|opening| code.starts_with(opening))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_report_is_an_error_and_a_mention_is_not() {
        let reports = [
            "KeyError: 'currency'",
            "10:02:11 ERROR pool exhausted",
            "ts=3 level=error msg=timeout",
            "src/a.ts(3,1): error TS2304: no such name",
            "  31:32  error  Unexpected call",
            "npm ERR! code 1",
            "2 failed, 9 passed",
            "bash: jq: command not found",
            r#"{"error": "mailbox is full"}"#,
        ];
        for line in reports {
            assert!(is_told_by(line), "{line}");
        }
        let mentions = [
            "9 passed, 0 failed, 0 errors",
            "test_error_pages ... ok",
            "raise ValueError(\"Error: bad\")",
            "LOG_ERROR_LEVEL = 3",
            "src/errors.py",
            r#"{"error": "", "ok": true}"#,
        ];
        for line in mentions {
            assert!(!is_told_by(line), "{line}");
        }
    }
}
