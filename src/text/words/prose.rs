//! The sentences, list items and words of prose, in any script.

use std::hash::Hasher;
use std::ops::Range;

use memchr::memchr3_iter;
use rustc_hash::FxHasher;

use super::focus::is_unspaced;
use crate::text::mask_of;
use crate::text::shorten::segments::{HUGE_LINE, segments};

/// A sentence with fewer bytes, such as "Good!" or "2.", goes with the next on its line.
const LEAST_SENTENCE: usize = 20;
/// The marks that end a sentence in scripts other than Latin, and need no space after them.
const OTHER_STOPS: [char; 6] = ['。', '！', '？', '؟', '।', '۔'];
/// Words that start with the same this many letters count as one, which joins most inflections.
const STEM_LETTERS: usize = 7;

/// The sentences of `text`, which follow each other. None spans two lines.
pub(crate) fn sentences(text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut start = 0;
    for line in text.split_inclusive('\n') {
        let (line_start, line_end) = (start, start + line.len());
        let mut ends: Vec<usize> = memchr3_iter(b'.', b'!', b'?', line.as_bytes())
            .filter_map(|stop| sentence_end(line, stop))
            .collect();
        if !line.is_ascii() {
            ends.extend(line.match_indices(OTHER_STOPS).map(|(at, stop)| at + stop.len()));
            ends.retain(|&end| line[end..].contains(char::is_alphanumeric));
            ends.sort_unstable();
        }
        for end in ends.into_iter().map(|end| line_start + end).chain([line_end]) {
            if end - start > HUGE_LINE {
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

/// Where the next sentence of `line` starts, if the mark at `stop` ends one.
fn sentence_end(line: &str, stop: usize) -> Option<usize> {
    let after = line[stop + 1..].trim_start_matches(['"', ')', '*']).strip_prefix(' ')?;
    let next = after.trim_ascii_start();
    let goes_on = next.starts_with(char::is_lowercase) && line.as_bytes()[stop] == b'.';
    let abbreviations = ["e.g", "i.e", " vs", "Mr", "Mrs", "Ms", "Dr", "St", ".."];
    let is_abbreviated = abbreviations.iter().any(|word| line[..stop].ends_with(word));
    (!next.is_empty() && !goes_on && !is_abbreviated).then_some(line.len() - next.len())
}

/// Whether `sentence` only says what the speaker will do next, and gives no reason.
pub(crate) fn is_announcement(sentence: &str) -> bool {
    const FILLERS: [&str; 19] = [
        "now",
        "next",
        "first",
        "then",
        "ok",
        "okay",
        "good",
        "great",
        "perfect",
        "excellent",
        "so",
        "but",
        "wait",
        "actually",
        "finally",
        "alright",
        "right",
        "hmm",
        "thought",
    ];
    const INTENTS: [&str; 8] =
        ["i'll ", "i’ll ", "i will ", "i'm ", "i’m ", "i'm going to ", "i need to ", "i should "];
    const INQUIRIES: [&str; 22] = [
        "check",
        "look",
        "read",
        "explor",
        "search",
        "inspect",
        "examin",
        "start",
        "help",
        "run",
        "verif",
        "review",
        "see",
        "find",
        "try",
        "test",
        "investigat",
        "open",
        "now",
        "first",
        "analy",
        "think",
    ];
    let starts_with = |text: &str, opening: &str| {
        text.get(..opening.len()).is_some_and(|start| start.eq_ignore_ascii_case(opening))
    };
    let mut rest = sentence;
    while let Some((word, later)) = rest.split_once([' ', ',', '!', '.', ':'])
        && FILLERS.iter().any(|filler| filler.eq_ignore_ascii_case(word))
    {
        rest = later.trim_start_matches([' ', '-']);
    }
    let inquires = |intent: &&str| {
        starts_with(rest, intent)
            && INQUIRIES.iter().any(|verb| rest[intent.len()..].starts_with(verb))
    };
    (["let me ", "let's ", "let’s "].iter().any(|opening| starts_with(rest, opening))
        || INTENTS.iter().any(inquires))
        && ![" because ", " since ", " but "].iter().any(|reason| rest.contains(reason))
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
        digits @ 1..=3 => digits,
        _ => return None,
    };
    [". ", ") ", ".** ", "、"].iter().find_map(|mark| line[length..].strip_prefix(mark))
}

/// The place of a [numbered item](numbered_item) in its list: 2 for `2.` and for `B)`.
pub(crate) fn item_number(line: &str) -> Option<usize> {
    numbered_item(line)?;
    let label = line.trim_start_matches([' ', '#', '*', '(']);
    let figure = label.split(|next: char| !next.is_ascii_digit()).next()?;
    let letter = || usize::from(label.as_bytes()[0].to_ascii_lowercase() - b'a') + 1;
    Some(figure.parse().unwrap_or_else(|_| letter()))
}

/// Whether `sentence` ends in a question mark, past any emphasis or quote.
pub(crate) fn is_question(sentence: &str) -> bool {
    sentence.trim_end().trim_end_matches(['*', '"', ')', '_']).ends_with(['?', '？', '؟'])
}

/// Whether `sentence` has a digit, apart from its number in a list.
pub(crate) fn has_figure(sentence: &str) -> bool {
    let text = numbered_item(sentence).unwrap_or(sentence);
    // With no early exit, this takes many bytes at a time.
    text.bytes().fold(false, |found, byte| found | byte.is_ascii_digit())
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
    let plain = (both % BREAK) as usize;
    let breaks = both / BREAK;
    breaks >= 3 && plain * 100 >= line.len() * 85
}

/// Calls `visit` on each word of `text`. A name with underscores is one word. In a script without
/// spaces, each pair of characters is one.
pub(crate) fn for_each_word<'t>(text: &'t str, mut visit: impl FnMut(&'t str)) {
    let is_ascii = text.is_ascii();
    for_each_run(text, |run| {
        if is_ascii || run.is_ascii() {
            return visit(run);
        }
        for word in run.split(|character: char| !character.is_alphanumeric() && character != '_') {
            if word.contains(is_unspaced) {
                for ((at, first), second) in word.char_indices().zip(word.chars().skip(1)) {
                    visit(&word[at..at + first.len_utf8() + second.len_utf8()]);
                }
            } else if !word.is_empty() {
                visit(word);
            }
        }
    });
}

/// A number that the forms of a word share. A name from code has one of its own.
pub(crate) fn stem(word: &str) -> u64 {
    let bytes = word.as_bytes();
    let (start, rest) = bytes.split_at(bytes.len().min(STEM_LETTERS));
    let packed = start.iter().fold(0, |packed, &byte| packed << 8 | u64::from(byte | 0x20));
    if packed & 0x0080_8080_8080_8080 == 0 && (rest.is_empty() || !is_identifier(word)) {
        return packed;
    }
    let mut hasher = FxHasher::default();
    if word.is_ascii() {
        hasher.write(bytes);
    } else {
        let letters = word.chars().take(STEM_LETTERS).flat_map(char::to_lowercase);
        letters.for_each(|letter| hasher.write_u32(letter.into()));
    }
    hasher.finish()
}

/// Whether `word` has a capital, a digit or an underscore after its first character.
pub(crate) fn is_identifier(word: &str) -> bool {
    word.bytes().skip(1).any(|byte| byte.is_ascii() && !byte.is_ascii_lowercase())
}

/// Calls `visit` on each run of letters, digits, underscores and characters outside ASCII.
/// It takes 64 bytes at a time, a bit for each, since a branch at every byte is mispredicted.
fn for_each_run<'t>(text: &'t str, mut visit: impl FnMut(&'t str)) {
    let mut start = None;
    for (number, window) in text.as_bytes().chunks(64).enumerate() {
        let inside = mask_of(window, |byte| {
            ((byte | 0x20).wrapping_sub(b'a') < 26)
                | (byte.wrapping_sub(b'0') < 10)
                | (byte == b'_')
                | (byte > 127)
        });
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
    if let Some(start) = start {
        visit(&text[start..]);
    }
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
            let words = text
                .split(|letter: char| !letter.is_alphanumeric() && letter != '_')
                .filter(|word| !word.is_empty());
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
