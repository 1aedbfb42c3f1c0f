//! Splits text into the pieces that are merged separately. [`Pattern`] does by table look-up what
//! an encoding's regular expression does, one piece at a time and for any character.

use super::layout::CLASS_BLOCK;
use super::layout::class::{BLANK, LETTER, LOWER, NEWLINE, NUMBER, SYMBOL, UPPER};

/// The regular expression of an encoding.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::tokens) enum Pattern {
    O200k,
    Cl100k,
    /// As cl100k, but whitespace that ends a text is split like any other.
    Llama3,
    /// As Llama 3, with each digit alone.
    Qwen,
    Gpt2,
    /// GPT-2's, after each digit has been set apart.
    Gpt2AfterDigits,
}

impl Pattern {
    /// The length in bytes of the first piece of `text`, which is not empty.
    pub(super) fn piece_length(self, text: &str) -> usize {
        let (class, second) = class_at(text, 0);
        let word = match self {
            Self::O200k => o200k_word_end(text, class, second),
            Self::Cl100k | Self::Llama3 | Self::Qwen => cl100k_word_end(text, class, second),
            Self::Gpt2 => return gpt2_piece_length(text, class_at),
            Self::Gpt2AfterDigits => return gpt2_piece_length_after_digits(text),
        };
        if let Some(end) = word {
            end
        } else if class & NUMBER != 0 {
            if self == Self::Qwen { second } else { number_end(text, second) }
        } else if class & SYMBOL != 0
            || text.starts_with(' ') && class_at(text, second).0 & SYMBOL != 0
        {
            self.symbols_end(text, second)
        } else {
            self.whitespace_end(text)
        }
    }

    fn symbols_end(self, text: &str, from: usize) -> usize {
        let end = run_end(text, from, SYMBOL);
        let trails = |byte: &&u8| match byte {
            b'\r' | b'\n' => true,
            b'/' => self == Self::O200k,
            _ => false,
        };
        end + text.as_bytes()[end..].iter().take_while(trails).count()
    }

    fn whitespace_end(self, text: &str) -> usize {
        let mut last = 0;
        let mut end = 0;
        let mut after_newline = None;
        while let (class @ (BLANK | NEWLINE), next) = class_at(text, end) {
            (last, end) = (end, next);
            if class == NEWLINE {
                after_newline = Some(end);
            }
        }
        let ends_text = end == text.len();
        match after_newline {
            Some(_) if ends_text && self == Self::Cl100k => end,
            Some(after_newline) => after_newline,
            None if ends_text || last == 0 => end,
            // The last blank may lead the next piece.
            None => last,
        }
    }
}

fn o200k_word_end(text: &str, first_class: u8, second: usize) -> Option<usize> {
    let end = if first_class & LETTER != 0 {
        cased_word(text, 0)?.end
    } else if first_class & (BLANK | SYMBOL) != 0 {
        let is_mark = first_class & LOWER != 0;
        match cased_word(text, second) {
            Some(word) if word.has_lower || !is_mark => word.end,
            // A mark is a lower-case word itself, and the pattern tries those before capitals.
            _ if is_mark => second,
            _ => return None,
        }
    } else {
        return None;
    };
    Some(contraction_end(text, end).unwrap_or(end))
}

struct CasedWord {
    end: usize,
    has_lower: bool,
}

/// Matches `UPPER* LOWER+` at `start`, or failing that `UPPER+`.
fn cased_word(text: &str, start: usize) -> Option<CasedWord> {
    let (mut at, mut after_caseless) = (start, None);
    loop {
        let (class, next) = class_at(text, at);
        match (class & UPPER != 0, class & LOWER != 0) {
            (true, true) => after_caseless = Some(next),
            (true, false) => {}
            (false, true) => {
                return Some(CasedWord { end: run_end(text, next, LOWER), has_lower: true });
            }
            (false, false) => {
                let end = after_caseless.unwrap_or(at);
                return (end > start)
                    .then_some(CasedWord { end, has_lower: after_caseless.is_some() });
            }
        }
        at = next;
    }
}

fn cl100k_word_end(text: &str, first_class: u8, second: usize) -> Option<usize> {
    contraction_end(text, 0).or_else(|| {
        let is_word = first_class & LETTER != 0
            || first_class & (BLANK | SYMBOL) != 0 && class_at(text, second).0 & LETTER != 0;
        is_word.then(|| run_end(text, second, LETTER))
    })
}

fn contraction_end(text: &str, at: usize) -> Option<usize> {
    let length = match text.as_bytes()[at..].strip_prefix(b"'")? {
        [b's' | b'S' | b't' | b'T' | b'm' | b'M' | b'd' | b'D', ..] => 2,
        [b'r' | b'R' | b'v' | b'V', b'e' | b'E', ..] | [b'l' | b'L', b'l' | b'L', ..] => 3,
        // The long s, U+017F, folds to `s`.
        [0xc5, 0xbf, ..] => 3,
        _ => return None,
    };
    Some(at + length)
}

/// A piece holds at most three digits.
fn number_end(text: &str, second: usize) -> usize {
    (1..3).fold(second, |end, _| match class_at(text, end) {
        (NUMBER, next) => next,
        _ => end,
    })
}

fn run_end(text: &str, from: usize, wanted: u8) -> usize {
    let mut end = from;
    loop {
        let (class, next) = class_at(text, end);
        if class & wanted == 0 {
            return end;
        }
        end = next;
    }
}

const WHITESPACE: u8 = BLANK | NEWLINE;

/// The length in bytes of GPT-2's first piece of `text`: a contraction in lower case, or a run of
/// one kind of character with at most one space before it. The text ends where `class_at` gives
/// no class.
#[inline(always)]
fn gpt2_piece_length(text: &str, class_at: impl Fn(&str, usize) -> (u8, usize)) -> usize {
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
fn gpt2_piece_length_after_digits(text: &str) -> usize {
    let up_to_digit = |text: &str, at: usize| match class_at(text, at) {
        (NUMBER, _) => (0, at),
        (_, next) if next > at + 1 && text[at..].starts_with(char::is_numeric) => (0, at),
        other => other,
    };
    match up_to_digit(text, 0) {
        (0, _) => class_at(text, 0).1,
        _ => gpt2_piece_length(text, up_to_digit),
    }
}

// `build.rs` made these tables.
static CLASS_INDEX: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/classes.index"));
static CLASS_BLOCKS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/classes.blocks"));

/// The class of the character at `at`, and where the next one starts. The end has no class.
#[inline(always)]
fn class_at(text: &str, at: usize) -> (u8, usize) {
    match text.as_bytes().get(at) {
        Some(&byte) if byte.is_ascii() => (CLASS_BLOCKS[usize::from(byte)], at + 1),
        Some(_) => wide_class_at(text, at),
        None => (0, at),
    }
}

fn wide_class_at(text: &str, at: usize) -> (u8, usize) {
    text[at..].chars().next().map_or((0, at), |character| {
        let code = character as usize;
        let block = usize::from(CLASS_INDEX[code / CLASS_BLOCK]);
        (CLASS_BLOCKS[block * CLASS_BLOCK + code % CLASS_BLOCK], at + character.len_utf8())
    })
}
