//! Splits 64 bytes of ASCII at once. [`Masks`] holds a bit per byte for each kind of character,
//! and [`piece_ends`] derives the boundaries from them by arithmetic. Splitting piece by piece
//! costs a mispredicted branch for nearly every piece; this costs one or two for a dozen.
//!
//! Bit 0 is the first byte, so `mask << 1` reads "follows" and `mask >> 1` reads "precedes".

use super::layout::PACKED_BYTES;
use super::split::Pattern;

const WINDOW: usize = 64;

/// A window, and enough after it to read any of its pieces in one load.
pub(super) type PaddedWindow = [u8; WINDOW + PACKED_BYTES + 1];

/// Fills up the end of a text with bytes that are not ASCII, at which splitting stops.
pub(super) fn pad(text_end: &[u8]) -> PaddedWindow {
    let mut window: PaddedWindow = [0xff; WINDOW + PACKED_BYTES + 1];
    window[..text_end.len()].copy_from_slice(text_end);
    window
}

/// A bit for each offset at which a piece ends, given that one starts at offset 0. It stops
/// before the first piece that the window cannot settle, so it may be zero.
#[inline]
pub(super) fn piece_ends(pattern: Pattern, window: &PaddedWindow) -> u64 {
    let Masks { upper, lower, digit, newline, blank, space, slash, apostrophe, unknown } =
        Masks::of(window);
    let letter = upper | lower;
    let symbol = !(letter | digit | newline | blank);
    let (trailing, case_changes, possible_contractions) = match pattern {
        Pattern::O200k => {
            (newline | slash, upper & lower << 1, apostrophe & letter << 1 & letter >> 1)
        }
        Pattern::Cl100k | Pattern::Llama3 | Pattern::Qwen => (newline, 0, apostrophe & letter >> 1),
        Pattern::Gpt2 | Pattern::Gpt2AfterDigits => {
            let whitespace = blank | newline;
            let apart = if pattern == Pattern::Gpt2 { 0 } else { digit };
            let runs = run_starts(letter) | run_starts(digit) | run_starts(symbol);
            let last_blanks = whitespace & !((whitespace | apart) >> 1);
            let starts = runs & !(space << 1) | apart | run_starts(whitespace) | last_blanks;
            return starts & settled(unknown | apostrophe & lower >> 1, whitespace) & !1;
        }
    };

    // Newlines after symbols belong to the symbols' piece.
    let tails = extend_forward(newline & symbol << 1, trailing);
    let whitespace = (blank | newline) & !tails;
    let symbol_starts = run_starts(symbol & !tails) & !(space << 1);
    // A blank or a lone symbol leads the word after it.
    let word_starts = run_starts(letter) & !((blank | symbol_starts) << 1) | case_changes;
    let indents = blank & newline << 1 & !extend_backward(blank & newline >> 1, blank);
    let last_blanks = blank & !(whitespace >> 1);
    let starts = symbol_starts
        | word_starts
        | if pattern == Pattern::Qwen { digit } else { number_starts(digit) }
        | run_starts(whitespace)
        | indents
        | last_blanks;

    starts & settled(unknown | possible_contractions, whitespace) & !1
}

/// The offsets whose boundaries do not depend on the first obstacle, or on what follows the
/// window. A boundary looks one byte ahead, except in whitespace, where it looks to the run's end.
fn settled(obstacles: u64, whitespace: u64) -> u64 {
    let known = !obstacles & obstacles.wrapping_sub(1);
    let open_run_start = (known & !whitespace).checked_ilog2().map_or(0, |last| last + 1);
    known >> 1 & u64::MAX >> 63u32.saturating_sub(open_run_start)
}

fn run_starts(mask: u64) -> u64 {
    mask & !(mask << 1)
}

/// Extends each seed to the end of its run in `within`, by the carry of an addition.
fn extend_forward(seeds: u64, within: u64) -> u64 {
    (within.wrapping_add(seeds) ^ within) & within | seeds
}

/// Extends each seed to the start of its run in `within`, doubling the distance at each step.
fn extend_backward(mut seeds: u64, mut within: u64) -> u64 {
    for distance in [1, 2, 4, 8, 16, 32] {
        seeds |= seeds >> distance & within;
        within &= within >> distance;
    }
    seeds
}

/// The first digit of each run, and every third after it.
fn number_starts(digit: u64) -> u64 {
    let follows_three = digit & digit << 1 & digit << 2 & digit << 3;
    let mut starts = run_starts(digit);
    let mut latest = starts << 3 & follows_three;
    while latest != 0 {
        starts |= latest;
        latest = latest << 3 & follows_three;
    }
    starts
}

struct Masks {
    upper: u64,
    lower: u64,
    digit: u64,
    newline: u64,
    /// Whitespace other than CR and LF.
    blank: u64,
    space: u64,
    slash: u64,
    apostrophe: u64,
    /// Not ASCII, or past the end of the text.
    unknown: u64,
}

impl Masks {
    #[inline(always)]
    fn of(window: &PaddedWindow) -> Self {
        // A row for each eight bytes of text, with a byte in it for each kind.
        let mut rows = [0; 8];
        for (row, bytes) in rows.iter_mut().zip(window.as_chunks::<8>().0) {
            *row = bytes.iter().rfold(0, |row, &byte| row * 2 + KINDS[usize::from(byte)]);
        }
        let [upper, lower, digit, newline, blank, space, slash, apostrophe] = transpose_bytes(rows);
        Self {
            upper,
            lower,
            digit,
            newline,
            blank,
            space,
            slash,
            apostrophe,
            unknown: upper & lower,
        }
    }
}

/// For each byte value, a 0 or 1 for each of the first eight fields of [`Masks`]. There is no
/// room for a ninth, so a byte outside ASCII is both upper and lower case.
static KINDS: [u64; 256] = {
    let mut kinds = [0; 256];
    let mut value = 0;
    while value < kinds.len() {
        let byte = value as u8;
        kinds[value] = u64::from_le_bytes([
            matches!(byte, b'A'..=b'Z' | 0x80..) as u8,
            matches!(byte, b'a'..=b'z' | 0x80..) as u8,
            byte.is_ascii_digit() as u8,
            matches!(byte, b'\r' | b'\n') as u8,
            matches!(byte, b' ' | b'\t' | 0x0b | 0x0c) as u8,
            (byte == b' ') as u8,
            (byte == b'/') as u8,
            (byte == b'\'') as u8,
        ]);
        value += 1;
    }
    kinds
};

/// Transposes an 8 by 8 matrix of bytes, by swapping ever smaller corners.
#[inline(always)]
fn transpose_bytes(mut rows: [u64; 8]) -> [u64; 8] {
    for (size, corner) in
        [(4, 0x0000_0000_ffff_ffff), (2, 0x0000_ffff_0000_ffff), (1, 0x00ff_00ff_00ff_00ff)]
    {
        for pair in 0..4 {
            let row = pair / size * size + pair;
            let difference = (rows[row] >> (8 * size) ^ rows[row + size]) & corner;
            rows[row] ^= difference << (8 * size);
            rows[row + size] ^= difference;
        }
    }
    rows
}
