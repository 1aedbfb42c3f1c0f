//! Names and lines: the pieces of text that an agent copies into later calls, and cannot make up.

use crate::text::mask_of;

const LOWER: u8 = 1;
const UPPER: u8 = 2;
const DIGIT: u8 = 4;
const DOT: u8 = 8;
/// `_` and `/`, either of which makes a run a name.
const JOINER: u8 = 16;
const OTHER_MARK: u8 = 32;

/// The class of each byte; 0 if it cannot be part of a name.
const CLASSES: [u8; 256] = {
    let mut table = [0; 256];
    let mut index = 0;
    while index < 256 {
        table[index] = match index as u8 {
            b'a'..=b'z' => LOWER,
            b'A'..=b'Z' => UPPER,
            b'0'..=b'9' => DIGIT,
            b'.' => DOT,
            b'_' | b'/' => JOINER,
            b'@' | b':' | b'-' => OTHER_MARK,
            _ => 0,
        };
        index += 1;
    }
    table
};

fn class(byte: u8) -> u8 {
    CLASSES[usize::from(byte)]
}

/// The runs of letters, digits and `_./@:-` in `text` that are at least `shortest` long, less
/// the words that are all small letters.
///
/// It takes 64 bytes at a time, a bit for each, since a branch at every word is mispredicted.
#[inline]
pub(crate) fn runs(text: &str, shortest: usize) -> impl Iterator<Item = &str> {
    let bytes = text.as_bytes();
    let mut window = 0;
    let mut next_window = 0;
    let mut inside = 0_u64;
    let mut pending = 0_u64;
    std::iter::from_fn(move || {
        while pending == 0 {
            window = next_window;
            let rest = bytes.get(window..).filter(|rest| !rest.is_empty())?;
            [inside, pending] = masks(rest);
            if inside == u64::MAX {
                next_window += rest.iter().take_while(|&&byte| class(byte) != 0).count();
                pending = 0;
                match &text[window..next_window] {
                    word if word.bytes().all(|byte| class(byte) == LOWER) => continue,
                    run => return Some(trimmed(run)),
                }
            }
            // A run that reaches the end of the window starts the next.
            next_window += 64 - inside.leading_ones() as usize;
            inside &= u64::MAX >> inside.leading_ones();
            let long_starts = (1..shortest).fold(inside, |long, _| long & long >> 1);
            pending &= (1..shortest).fold(long_starts, |long, _| long | long << 1);
        }
        let at = pending.trailing_zeros();
        let start = at + 1 - (inside << (63 - at)).leading_ones();
        let end = at + (inside >> at).trailing_ones();
        pending &= u64::MAX << end;
        Some(trimmed(&text[window + start as usize..window + end as usize]))
    })
}

/// Of the first 64 `bytes`: those that can be part of a name, and those of them that are not small
/// letters.
#[inline]
fn masks(bytes: &[u8]) -> [u64; 2] {
    let is_small = |byte: u8| byte.wrapping_sub(b'a') < 26;
    // `-./`, the digits and `:` follow each other, as do `@` and the capitals.
    let is_other =
        |byte: u8| (byte.wrapping_sub(b'-') < 14) | (byte.wrapping_sub(b'@') < 27) | (byte == b'_');
    let others = mask_of(bytes, is_other);
    [mask_of(bytes, is_small) | others, others]
}

/// `run` from its first letter, digit or underscore to its last.
pub(crate) fn trimmed(run: &str) -> &str {
    let is_inner = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
    let start = run.bytes().position(is_inner).unwrap_or(0);
    run.get(start..run.bytes().rposition(is_inner).map_or(0, |last| last + 1)).unwrap_or("")
}

/// Whether a run is an identifier, a path or a long number, and not a word of prose.
pub(crate) fn is_name(run: &str) -> bool {
    let mut previous = 0;
    let mut digits = 0;
    (5..=160).contains(&run.len())
        && run.bytes().map(class).any(|class| {
            let telling_after = match class {
                LOWER => DOT | DIGIT,
                UPPER => LOWER | DIGIT,
                DIGIT => LOWER | UPPER,
                _ => 0,
            };
            digits = if class == DIGIT { digits + 1 } else { 0 };
            std::mem::replace(&mut previous, class) & telling_after != 0
                || class == JOINER
                || digits == 4
        })
}

/// The names in `text`, in order.
pub(crate) fn names(text: &str) -> impl Iterator<Item = &str> {
    runs(text, 5).filter(|run| is_name(run))
}

/// `line` without its space and diff marks, if it is long enough to be copied and not retyped.
pub(crate) fn copyable(line: &str) -> Option<&str> {
    let line = line.trim_ascii();
    let line = after_all(line, |byte| byte == b'+' || byte == b'-').trim_ascii_start();
    let length = if line.is_ascii() { line.len() } else { line.chars().count() };
    (24..=200).contains(&length).then_some(line)
}

/// `line` without the line number, and perhaps the path, that a viewer or a search put before it.
pub(crate) fn without_line_number(line: &str) -> &str {
    fn after_number(text: &str) -> Option<&str> {
        let rest = after_all(text, |byte| byte.is_ascii_digit());
        let marks = ["\t", ":", "→", "|", " |", "-", "  "];
        (rest.len() < text.len())
            .then(|| marks.iter().find_map(|mark| rest.strip_prefix(mark)))
            .flatten()
    }
    let text = line.trim_ascii_start();
    let after_path = || {
        // A path is never indented.
        let path = if text.len() == line.len() { text } else { "" };
        let colon = path.bytes().position(|byte| byte == b':' || class(byte) == 0)?;
        after_number(text[colon..].strip_prefix(':')?)
    };
    after_number(text).or_else(after_path).unwrap_or(line)
}

/// `text` after the ASCII bytes at its start that are `skipped`.
fn after_all(text: &str, skipped: impl Fn(u8) -> bool) -> &str {
    &text[text.bytes().take_while(|&byte| skipped(byte)).count()..]
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn runs_are_the_same_wherever_a_window_ends(
            text in "([a-c]{0,7}|[aB1_.-]{0,7}|a{60,70}|[ ,é\n]){0,60}",
            shortest in 1_usize..7,
        ) {
            let all = text.split(|letter: char| !letter.is_ascii() || class(letter as u8) == 0);
            let wanted = all.filter(|run| {
                run.len() >= shortest && !run.bytes().all(|byte| byte.is_ascii_lowercase())
            });
            prop_assert!(runs(&text, shortest).eq(wanted.map(trimmed)));
        }
    }

    #[test]
    fn prose_is_not_a_name() {
        let text = "Really well-known: see /src/app.rs, camelCase, Rust2024, v1.2 (a_b), 123456 and self.items.";
        let found: Vec<_> = names(text).collect();
        assert_eq!(found, ["src/app.rs", "camelCase", "Rust2024", "123456", "self.items"]);
    }

    #[test]
    fn a_line_is_the_same_however_it_was_shown() {
        let shown = ["  12\tCODE", "12→CODE", "src/a.rs:12:    CODE", "+  CODE", "CODE"];
        for line in shown.map(|line| line.replace("CODE", "let total = price * count;")) {
            assert_eq!(copyable(without_line_number(&line)), Some("let total = price * count;"));
        }
    }
}
