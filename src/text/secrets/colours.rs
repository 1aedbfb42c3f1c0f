//! A terminal's colour codes, which stand between a name and its value, and even inside a key
//! that a search has highlighted.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::built_in;

/// The escape character may be written out, as programs and logs spell it.
static CODE: LazyLock<Regex> = LazyLock::new(|| {
    built_in(r"(?:\x1b|\\+(?:u001[bB]|x1[bB]|033|e)|\^\[|␛)(?:\[[0-9;:?]{0,40}[A-Za-z]|\(B)")
});

/// A text without its codes.
pub(super) struct Plain {
    pub text: String,
    /// For each code, where it stood in `text`, and the length of all codes up to it.
    removed: Vec<(usize, usize)>,
}

impl Plain {
    /// None if `source` has no code.
    pub fn of(source: &str) -> Option<Self> {
        let mut plain = Self { text: String::new(), removed: Vec::new() };
        let mut at = 0;
        for code in CODE.find_iter(source) {
            plain.text.push_str(&source[at..code.start()]);
            at = code.end();
            plain.removed.push((plain.text.len(), at - plain.text.len()));
        }
        if at == 0 {
            return None;
        }
        plain.text.push_str(&source[at..]);
        Some(plain)
    }

    /// Where `range` of the text is in the source, without the codes at its edges.
    pub fn source(&self, range: Range<usize>) -> Range<usize> {
        let shift = |offset: usize| {
            let codes = self.removed.partition_point(|(at, _)| *at <= offset);
            self.removed[..codes].last().map_or(0, |(_, length)| *length)
        };
        range.start + shift(range.start)..range.end + shift(range.end.saturating_sub(1))
    }
}

pub(super) fn ends_with_code(text: &str) -> bool {
    let tail = &text[crate::text::boundary_before(text, text.len().saturating_sub(50))..];
    CODE.find_iter(tail).any(|code| code.end() == tail.len())
}
