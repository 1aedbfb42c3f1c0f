//! The sentences, list items and words of prose, in any script.

use std::ops::Range;

use memchr::memchr3_iter;
use unicode_segmentation::UnicodeSegmentation;

use super::focus::is_unspaced;
use super::shorten::segments::segments;

/// A sentence with fewer bytes, such as "Good!" or "2.", goes with the next on its line.
const LEAST_SENTENCE: usize = 20;
/// With more, it is data or a run-on, and is divided as a long line is.
const MOST_SENTENCE: usize = 480;

/// The sentences of `text`, which follow each other. None spans two lines.
pub(crate) fn sentences(text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut start = 0;
    for line in text.split_inclusive('\n') {
        let (line_start, line_end) = (start, start + line.len());
        // Finding the bounds is slow, and most lines have none inside.
        let is_stop = |at: usize| line.as_bytes().get(at + 1) == Some(&b' ');
        let may_divide =
            !line.is_ascii() || memchr3_iter(b'.', b'!', b'?', line.as_bytes()).any(is_stop);
        let inner = if may_divide { line } else { "" }.split_sentence_bound_indices().skip(1);
        let inner = inner.map(|(at, _)| line_start + at).filter(|&at| ends_sentence(&text[..at]));
        for end in inner.chain([line_end]) {
            if end - start > MOST_SENTENCE {
                let pieces = segments(&text[start..end]);
                found.extend(pieces.map(|piece| start + piece.start..start + piece.end));
            } else if end == line_end || end - start >= LEAST_SENTENCE {
                found.push(start..end);
            } else {
                continue;
            }
            start = end;
        }
    }
    found
}

/// Unicode also sees an end inside `a.B` and `x?y`, and after a title or an example.
fn ends_sentence(before: &str) -> bool {
    let abbreviations = ["e.g. ", "i.e. ", " vs. ", "Mr. ", "Mrs. ", "Ms. ", "Dr. ", "St. "];
    before.ends_with(|last: char| last == ' ' || !last.is_ascii())
        && !abbreviations.iter().any(|abbreviation| before.ends_with(abbreviation))
}

/// What follows the bullet or the number of a list item, if `line` is one.
pub(crate) fn list_item(line: &str) -> Option<&str> {
    let line = line.trim_start();
    let bulleted = ["- ", "* ", "• "].iter().find_map(|bullet| line.strip_prefix(bullet));
    bulleted.or_else(|| numbered_item(line))
}

/// What follows `1.`, `2)`, `(3)` or `B)`, if `line` starts so, even in bold or as a heading.
pub(crate) fn numbered_item(line: &str) -> Option<&str> {
    let line = line.trim_start_matches([' ', '#', '*', '(']);
    let length = match line.bytes().take_while(u8::is_ascii_digit).count() {
        0 if line.starts_with(|first| matches!(first, 'A'..='F' | 'a'..='f')) => 1,
        digits @ 1..=2 => digits,
        _ => return None,
    };
    [". ", ") ", ".** ", "、"].iter().find_map(|mark| line[length..].strip_prefix(mark))
}

/// Whether `sentence` ends in a question mark, past any emphasis or quote.
pub(crate) fn is_question(sentence: &str) -> bool {
    sentence.trim_end().trim_end_matches(['*', '"', ')', '_']).ends_with(['?', '？', '؟'])
}

/// Whether most of `line` is words, as opposed to code, paths or figures.
pub(crate) fn is_wordy(line: &str) -> bool {
    const PLAIN: u64 = 1;
    const BREAK: u64 = 1 << 32;
    const TALLIES: [u64; 256] = {
        let mut tallies = [0; 256];
        let mut byte = 0;
        while byte < 256 {
            tallies[byte] = match byte as u8 {
                b' ' | 0x80.. => PLAIN + BREAK,
                b'a'..=b'z' | b'A'..=b'Z' | b',' | b'.' | b'\'' => PLAIN,
                _ => 0,
            };
            byte += 1;
        }
        tallies
    };
    let both = line.bytes().fold(0_u64, |sum, byte| sum.wrapping_add(TALLIES[usize::from(byte)]));
    let (plain, breaks) = ((both % BREAK) as usize, both / BREAK);
    breaks >= 3 && plain * 100 >= line.len() * 85
}

/// Calls `visit` on each word of `text`. In a script without spaces, each pair of characters is one.
pub(crate) fn for_each_word<'t>(text: &'t str, mut visit: impl FnMut(&'t str)) {
    if text.is_ascii() {
        return for_each_ascii_word(text, visit);
    }
    let runs = text.split(|character: char| !character.is_alphanumeric());
    for run in runs.filter(|run| !run.is_empty()) {
        if run.is_ascii() || !run.contains(is_unspaced) {
            visit(run);
            continue;
        }
        for ((at, first), second) in run.char_indices().zip(run.chars().skip(1)) {
            visit(&run[at..at + first.len_utf8() + second.len_utf8()]);
        }
    }
}

/// It takes 64 bytes at a time, a bit for each, since a branch at every byte is mispredicted.
fn for_each_ascii_word<'t>(text: &'t str, mut visit: impl FnMut(&'t str)) {
    let mut start = None;
    for (number, window) in text.as_bytes().chunks(64).enumerate() {
        let is_inside = |byte: u8| (byte | 0x20).wrapping_sub(b'a') < 26 || byte.is_ascii_digit();
        let inside = window.iter().rfold(0, |bits, &byte| bits << 1 | u64::from(is_inside(byte)));
        let mut edges = inside ^ (inside << 1 | u64::from(start.is_some()));
        while edges != 0 {
            let at = number * 64 + edges.trailing_zeros() as usize;
            edges &= edges - 1;
            match start.take() {
                Some(start) => visit(&text[start..at]),
                None => start = Some(at),
            }
        }
    }
    start.into_iter().for_each(|start| visit(&text[start..]));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_are_the_same_wherever_a_window_ends() {
        for length in 0..200 {
            let text = "An @[`{ 429, retry_later: ".repeat(4) + &"x".repeat(length);
            let (text, mut found) = (&text[length % 7..], Vec::new());
            for_each_word(text, |word| found.push(word));
            let words = text.split(|it: char| !it.is_alphanumeric()).filter(|it| !it.is_empty());
            assert_eq!(found, Vec::from_iter(words));
        }
    }

    #[test]
    fn sentences_end_at_stops_and_lines_but_not_inside_code() {
        let text = "Good! The key is read by os.Getenv in main.go. It is empty, e.g. On CI.\n\
                    - 服务器返回了一个错误代码。我们稍后再试一次。\n";
        let found: Vec<&str> = sentences(text).into_iter().map(|range| &text[range]).collect();
        let expected = [
            "Good! The key is read by os.Getenv in main.go. ",
            "It is empty, e.g. On CI.\n",
            "- 服务器返回了一个错误代码。",
            "我们稍后再试一次。\n",
        ];
        assert_eq!(found, expected);
    }

    #[test]
    fn list_items_are_found_however_they_are_marked() {
        for line in ["- cap it", "  2. cap it", "**3.** cap it", "### 4) cap it", "(b) cap it"] {
            assert_eq!(list_item(line), Some("cap it"), "{line}");
        }
        assert_eq!(list_item("2024. A good year"), None);
    }
}
