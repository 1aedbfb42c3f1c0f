//! Cutting a text down to its head and tail, within [`Limits`].

use std::ops::Range;

use memchr::{memchr, memchr_iter, memrchr, memrchr_iter};

use super::gaps::{self, line_count};
use super::segments::HUGE_LINE;
use crate::text::boundary_before;
use crate::tokens::TokenCounter;

/// About what a marker costs.
pub(crate) const MARKER_TOKENS: usize = 12;

/// The most that a text may hold, its marker included.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub(crate) struct Limits {
    pub lines: usize,
    pub tokens: usize,
}

impl Limits {
    pub const NONE: Self = Self { lines: usize::MAX, tokens: usize::MAX };

    /// These limits, with no more than `tokens`.
    pub fn capped(self, tokens: usize) -> Self {
        Self { tokens: self.tokens.min(tokens), ..self }
    }

    pub fn allow(self, text: &str, tokens: usize) -> bool {
        tokens <= self.tokens && (self.lines == usize::MAX || line_count(text) <= self.lines)
    }
}

/// The head and tail of `text`, which has `tokens`, and their count. With limits too tight
/// for anything else, the result is the marker alone.
pub(crate) fn head_and_tail(
    text: &str,
    tokens: usize,
    limits: Limits,
    turn: usize,
    counter: &dyn TokenCounter,
) -> (String, usize) {
    let (head, tail) = ends_by_lines(text, limits.lines);
    let bytes_per_token = text.len() as f64 / tokens.max(1) as f64;
    let room = limits.tokens.saturating_sub(MARKER_TOKENS) as f64;
    let mut bytes = ((room * bytes_per_token) as usize).min(head + tail);
    loop {
        let tail_share = tail.min((bytes / 2).max(bytes.saturating_sub(head)));
        let kept =
            [0..head_end(text, bytes - tail_share), tail_start(text, tail_share)..text.len()];
        let shortened = gaps::with_cheapest_gap(text, kept, turn, counter);
        let count = counter.count(&shortened);
        if bytes == 0 || limits.allow(&shortened, count) {
            return (shortened, count);
        }
        let fitting = room / count.saturating_sub(MARKER_TOKENS).max(1) as f64;
        bytes = (bytes as f64 * fitting.min(1.0) * 0.97) as usize;
    }
}

/// The longest start of `text` that has at most `tokens`, ended at a line where one is near.
pub(crate) fn head<'t>(text: &'t str, tokens: usize, counter: &dyn TokenCounter) -> &'t str {
    let mut head = text;
    loop {
        let count = counter.count(head);
        if count <= tokens || head.is_empty() {
            return head;
        }
        let bytes = head.len() as f64 * tokens as f64 / count as f64;
        let end = boundary_before(head, (bytes as usize).min(head.len() - 1));
        let line_start = line_around(head, end).start;
        head = &head[..if line_start >= end / 2 { line_start } else { end }];
    }
}

/// The bytes at each end of `text` that a limit of `lines` leaves, one line being the marker.
fn ends_by_lines(text: &str, lines: usize) -> (usize, usize) {
    if line_count(text) <= lines {
        return (text.len() - text.len() / 2, text.len() / 2);
    }
    let kept = lines.saturating_sub(1);
    let body = text.strip_suffix('\n').unwrap_or(text).as_bytes();
    let head = (kept - kept / 2).checked_sub(1).and_then(|n| memchr_iter(b'\n', body).nth(n));
    let tail = (kept / 2).checked_sub(1).and_then(|n| memrchr_iter(b'\n', body).nth(n));
    (head.map_or(0, |at| at + 1), tail.map_or(0, |at| text.len() - at - 1))
}

/// The whole lines of `text` that are within `range`.
pub(super) fn whole_lines(text: &str, range: Range<usize>) -> Range<usize> {
    let start = tail_start(text, text.len().saturating_sub(range.start));
    start..head_end(text, range.end).max(start)
}

/// The end of the whole lines within the first `bytes`. A huge line is cut where they end.
fn head_end(text: &str, bytes: usize) -> usize {
    let end = boundary_before(text, bytes);
    let line = line_around(text, end);
    if line.len() > HUGE_LINE || end == text.len() { end } else { line.start }
}

/// The start of the whole lines within the last `bytes`. A huge line is cut where they start.
fn tail_start(text: &str, bytes: usize) -> usize {
    let start = boundary_before(text, text.len().saturating_sub(bytes));
    let line = line_around(text, start);
    if line.len() > HUGE_LINE || start == line.start { start } else { line.end }
}

/// The line that has the offset `at`, with its line end.
fn line_around(text: &str, at: usize) -> Range<usize> {
    let (before, after) = text.as_bytes().split_at(at);
    let start = memrchr(b'\n', before).map_or(0, |end| end + 1);
    start..memchr(b'\n', after).map_or(text.len(), |end| at + end + 1)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tokens::load_counter;

    fn cut(text: &str, limits: Limits) -> (String, usize) {
        let counter = load_counter("o200k_base").unwrap();
        head_and_tail(text, counter.count(text), limits, 3, &*counter)
    }

    #[test]
    fn the_marker_is_one_of_the_lines() {
        let text: String = (1..=100).map(|line| format!("line {line}\n")).collect();
        let lines = |lines| cut(&text, Limits { lines, ..Limits::NONE }).0;
        assert_eq!(lines(4), "line 1\nline 2\n[turn 3: 97 lines cut]\nline 100\n");
        assert_eq!(lines(1), "[turn 3: 100 lines cut]");
    }

    #[test]
    fn a_few_short_lines_give_way_to_an_ellipsis_and_not_to_a_dearer_marker() {
        assert_eq!(cut("a\nb\nc\nd\ne\n", Limits { lines: 3, ..Limits::NONE }).0, "a\n…\ne\n");
    }

    #[test]
    fn one_long_line_keeps_both_ends_within_the_tokens() {
        let text = format!("START {} END", "数据😀 ".repeat(5_000));
        let (shortened, tokens) = cut(&text, Limits::NONE.capped(100));
        assert!((70..=100).contains(&tokens), "{tokens}");
        assert!(shortened.starts_with("START ") && shortened.ends_with(" END"));
        assert!(shortened.contains(" chars cut]"));
    }
}
