//! An estimate of Claude's tokens, whose tokenizer is not public. It starts from the count in
//! `o200k_base`, and adds for what Claude's smaller vocabulary splits further.
//! `benches/claude_tokens.py` fits the weights to the usage that real sessions record.

use super::fast::FastCounter;
use super::{TokenCounter, ToolOverhead};

/// What each thing adds, in hundredths of a token.
struct Weights {
    token: u64,
    small_letter: u64,
    capital: u64,
    /// A run of punctuation with no double quote in it.
    run_of_marks: u64,
    mark_before_letter: u64,
}

pub(super) struct ClaudeCounter {
    name: &'static str,
    base: FastCounter,
    weights: Weights,
    tool_overhead: ToolOverhead,
}

impl ClaudeCounter {
    /// The overhead of a call is the median of what short responses cost beyond their text.
    pub fn new(is_newer: bool) -> Self {
        let base = FastCounter::o200k("o200k_base");
        if is_newer {
            Self {
                name: "claude-4.7-estimate",
                base,
                weights: Weights {
                    token: 101,
                    small_letter: 11,
                    capital: 84,
                    run_of_marks: 64,
                    mark_before_letter: 4,
                },
                tool_overhead: ToolOverhead { call: 64, result: 26 },
            }
        } else {
            Self {
                name: "claude-4.6-estimate",
                base,
                weights: Weights {
                    token: 92,
                    small_letter: 4,
                    capital: 25,
                    run_of_marks: 45,
                    mark_before_letter: 36,
                },
                tool_overhead: ToolOverhead { call: 48, result: 16 },
            }
        }
    }
}

impl TokenCounter for ClaudeCounter {
    fn name(&self) -> &str {
        self.name
    }

    fn count(&self, text: &str) -> usize {
        let weights = &self.weights;
        let mut hundredths = self.base.count(text) as u64 * weights.token;
        let (mut previous, mut is_in_plain_run) = (b' ', false);
        // The space ends a last run of marks.
        for byte in text.bytes().chain([b' ']) {
            let follows_mark = previous.is_ascii_punctuation();
            if byte.is_ascii_punctuation() {
                is_in_plain_run = byte != b'"' && (is_in_plain_run || !follows_mark);
            } else if follows_mark {
                if is_in_plain_run {
                    hundredths += weights.run_of_marks;
                }
                if byte.is_ascii_alphabetic() && previous != b'"' {
                    hundredths += weights.mark_before_letter;
                }
                is_in_plain_run = false;
            }
            hundredths += match byte {
                b'a'..=b'z' => weights.small_letter,
                b'A'..=b'Z' => weights.capital,
                _ => weight_beyond_ascii(byte),
            };
            previous = byte;
        }
        hundredths.div_ceil(100) as usize
    }

    fn tool_overhead(&self) -> ToolOverhead {
        self.tool_overhead
    }
}

/// What a character adds that starts with `byte`. The sessions have too few of them, so these are
/// set against the ctok package, on translated messages in ten languages.
fn weight_beyond_ascii(byte: u8) -> u64 {
    match byte {
        // An accent also stands for the plain words of its language.
        0xc3..=0xc5 => 150,
        0xd0..=0xd3 => 18,
        0xc6..=0xdf => 45,
        0xe0..=0xe1 => 60,
        // Kana, then Han, then Hangul.
        0xe3 => 10,
        0xe4..=0xe9 => 48,
        0xea..=0xed => 75,
        0xf0.. => 200,
        _ => 0,
    }
}
