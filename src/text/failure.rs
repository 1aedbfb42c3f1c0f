//! The words by which a log tells of a failure.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};

use super::names::without_line_number;

const WORDS: [&str; 17] = [
    "Error",
    "error:",
    "error[",
    "ERROR",
    "FAIL",
    "failed",
    "Traceback",
    "Exception",
    "panicked",
    "fatal:",
    "FATAL",
    "not found",
    "错误",
    "失败",
    "异常",
    "エラー",
    "失敗",
];

/// The offsets of the words in `text` that tell of a failure. "0 failed" does not.
pub(crate) fn offsets(text: &str) -> impl Iterator<Item = usize> {
    static FINDER: LazyLock<Option<AhoCorasick>> = LazyLock::new(|| {
        AhoCorasick::builder().match_kind(MatchKind::LeftmostFirst).build(WORDS).ok()
    });
    let found = FINDER.iter().flat_map(move |finder| finder.find_iter(text));
    found.map(|found| found.start()).filter(|&at| !text[..at].ends_with(" 0 "))
}

/// Whether `line` tells of a failure, and is not code that handles one.
pub(crate) fn is_told_by(line: &str) -> bool {
    offsets(line).next().is_some() && !is_source_code(line)
}

/// The offsets of the words in `text` that come before the reason for a failure, as the type of
/// an exception does.
pub(crate) fn causes(text: &str) -> impl Iterator<Item = usize> {
    offsets(text).filter(|&at| {
        ["Error: ", "Exception: ", "error: ", "error[", "fatal: "]
            .iter()
            .any(|it| text[at..].starts_with(it))
    })
}

/// Whether `line` starts as a statement does, or is from a numbered listing.
pub(crate) fn is_source_code(line: &str) -> bool {
    let code = without_line_number(line);
    let openings = [
        "raise ", "except ", "return ", "class ", "def ", "if ", "from ", "import ", "throw ",
        "with ", "self.", "t.", "//", "#", "}", "+", "fn ", "func ",
    ];
    let is_listed =
        code.len() < line.len() && code.starts_with([' ', '\t']) && !code.contains("error");
    let code = code.trim_ascii_start();
    is_listed || openings.iter().any(|opening| code.starts_with(opening))
}
