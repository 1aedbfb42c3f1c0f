//! The pieces of GPT-2's pattern: a contraction in lower case, or a run of one kind of character
//! with at most one space before it.

use super::classes::class_at;
use super::layout::class::{BLANK, LETTER, NEWLINE, NUMBER, SYMBOL};

const WHITESPACE: u8 = BLANK | NEWLINE;

/// The length in bytes of the first piece of `text`. The text ends where `class_at` gives no class.
#[inline(always)]
pub(super) fn piece_length(text: &str, class_at: impl Fn(&str, usize) -> (u8, usize)) -> usize {
    match text.as_bytes() {
        [b'\'', b's' | b't' | b'm' | b'd', ..] => return 2,
        [b'\'', b'r' | b'v', b'e', ..] | [b'\'', b'l', b'l', ..] => return 3,
        _ => {}
    }
    let start = usize::from(text.starts_with(' '));
    let kind = class_at(text, start).0 & (LETTER | NUMBER | SYMBOL);
    let (wanted, mut last, mut end) = if kind == 0 { (WHITESPACE, 0, 0) } else { (kind, 0, start) };
    loop {
        match class_at(text, end) {
            (class, next) if class & wanted != 0 => (last, end) = (end, next),
            // The last of several blanks is left to lead what follows.
            (class, _) if kind == 0 && class != 0 && last > 0 => return last,
            _ => return end,
        }
    }
}

/// The same where each digit is a piece, and ends the text before it. `tokenizers` knows digits
/// from the standard library, whose Unicode may be newer than that of our classes.
pub(super) fn piece_length_after_digits(text: &str) -> usize {
    let up_to_digit = |text: &str, at: usize| match class_at(text, at) {
        (NUMBER, _) => (0, at),
        (_, next) if next > at + 1 && text[at..].starts_with(char::is_numeric) => (0, at),
        other => other,
    };
    match up_to_digit(text, 0) {
        (0, _) => class_at(text, 0).1,
        _ => piece_length(text, up_to_digit),
    }
}
