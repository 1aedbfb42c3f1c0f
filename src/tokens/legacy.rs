//! [`LegacyCounter`] counts for the encodings of GPT-2 and GPT-3 through tiktoken-rs, and keeps
//! from it the long runs of whitespace that overflow its regex engine.

use std::collections::HashSet;

use tiktoken_rs::CoreBPE;

use super::TokenCounter;

/// Far below the million characters at which the regex engine gives up.
const LONG_RUN: usize = 10_000;

pub(super) struct LegacyCounter {
    pub name: &'static str,
    pub encoding: &'static CoreBPE,
}

impl LegacyCounter {
    /// `count` returns the errors on which `encode_ordinary` panics. No text has more tokens than
    /// bytes, so a failure cannot break a budget.
    fn count_section(&self, section: &str) -> usize {
        self.encoding.count(section, &HashSet::new()).unwrap_or(section.len())
    }
}

impl TokenCounter for LegacyCounter {
    fn name(&self) -> &str {
        self.name
    }

    fn count(&self, text: &str) -> usize {
        let mut tokens = 0;
        let mut rest = text;
        while let Some(cut) = last_of_long_whitespace(rest) {
            let (section, after) = rest.split_at(cut);
            tokens += self.count_section(section);
            rest = after;
        }
        tokens + self.count_section(rest)
    }
}

/// Finds the last character of the first long run of whitespace that other text follows. These
/// encodings start a piece there, so a cut changes no count, and they match whitespace that ends
/// a text without backtracking.
fn last_of_long_whitespace(text: &str) -> Option<usize> {
    let (mut run, mut last) = (0, 0);
    for (at, character) in text.char_indices() {
        if character.is_whitespace() {
            run += 1;
            last = at;
        } else if run >= LONG_RUN {
            return Some(last);
        } else {
            run = 0;
        }
    }
    None
}
