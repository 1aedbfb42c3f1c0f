//! Dividing text into the pieces that are kept or cut as one: its lines, and for a huge
//! line, its JSON members or its sentences.

use std::borrow::Cow;
use std::ops::Range;

use memchr::memchr;

use crate::text::boundary_before;

/// Only a line with more bytes than this is ever divided.
pub(crate) const HUGE_LINE: usize = 1_000;
/// The least and the most bytes in a piece of one.
const PIECE: Range<usize> = 48..400;

/// The pieces of `text`, which follow each other and each include their line end.
pub(crate) fn segments(text: &str) -> impl Iterator<Item = Range<usize>> {
    let bytes = text.as_bytes();
    let mut at = 0;
    let mut line_end = 0;
    let mut is_long = false;
    std::iter::from_fn(move || {
        let start = at;
        if start >= line_end {
            line_end =
                memchr(b'\n', bytes.get(start..)?).map_or(bytes.len(), |end| start + end + 1);
            is_long = line_end - start > HUGE_LINE;
        }
        let divides = is_long && line_end - start > 2 * PIECE.start;
        at = if divides { start + piece_length(&text[start..line_end]) } else { line_end };
        (at > start).then_some(start..at)
    })
}

fn piece_length(line: &str) -> usize {
    let most = boundary_before(line, PIECE.end);
    let bytes = line.as_bytes();
    let ends_a_thought = |&end: &usize| match bytes[..end] {
        [.., b'\\', b'n'] | [.., b'.' | b'!' | b'?' | b';', b' '] => true,
        [.., b','] | [.., b',', b' '] => {
            matches!(bytes.get(end), Some(b'"' | b'{' | b'[' | b'\\' | b'\''))
        }
        [.., 0x82 | 0x9b] => {
            ["。", "；"].iter().any(|stop| bytes[..end].ends_with(stop.as_bytes()))
        }
        _ => false,
    };
    let ends_a_word = |&end: &usize| matches!(bytes[end - 1], b' ' | b',');
    // However short the piece, a record of a list starts the next.
    let starts_record = |&end: &usize| {
        bytes[end] == b'{' && (bytes[..end].ends_with(b"},") || bytes[..end].ends_with(b"}, "))
    };
    let first_end = (2..most.min(PIECE.start)).find(starts_record);
    let last_word = || (PIECE.start..most).rev().find(ends_a_word).filter(|_| most < line.len());
    first_end
        .or_else(|| (PIECE.start..most).find(ends_a_thought))
        .or_else(last_word)
        .unwrap_or(most)
}

/// `text` as a terminal would have left it: no colour codes, and of a line that was drawn over
/// with carriage returns, only the last state.
pub(crate) fn as_displayed(text: Cow<'_, str>) -> Cow<'_, str> {
    let bytes = text.as_bytes();
    let redraws = |at: usize| !matches!(bytes.get(at + 1), Some(b'\n' | b'\r') | None);
    if memchr(0x1b, bytes).is_none() && !memchr::memchr_iter(b'\r', bytes).any(redraws) {
        return text;
    }
    let mut displayed = String::with_capacity(text.len());
    for line in text.split_inclusive('\n') {
        let last_state = line.trim_end().rfind('\r').map_or(line, |at| &line[at + 1..]);
        let mut pieces = last_state.split("\u{1b}[");
        displayed.extend(pieces.next());
        for piece in pieces {
            let code = piece
                .trim_start_matches(|first: char| first.is_ascii_digit() || ";?".contains(first));
            displayed.push_str(
                code.strip_prefix(|last: char| last.is_ascii_alphabetic()).unwrap_or(code),
            );
        }
    }
    Cow::Owned(displayed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_line_json_is_divided_between_members() {
        let row = r#"{"flight_number": "HAT170", "origin": "Oslo", "status": "available"}"#;
        let text = format!("short\n[{}]\n数据。", [row; 16].join(", "));
        let pieces: Vec<&str> = segments(&text).map(|range| &text[range]).collect();
        assert_eq!(pieces.concat(), text);
        assert!(pieces.len() > 6);
        assert!(
            pieces[2..pieces.len() - 1].iter().all(|piece| piece.starts_with(['"', '{'])),
            "{pieces:?}"
        );
    }

    #[test]
    fn colours_and_redrawn_lines_are_gone() {
        let text = "\u{1b}[1;31mFAILED\u{1b}[0m a\r\n 10%\r 60%\r100%\r\n";
        assert_eq!(as_displayed(text.into()), "FAILED a\r\n100%\r\n");
    }
}
