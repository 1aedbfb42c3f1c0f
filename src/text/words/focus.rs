//! Matching text against what the user asked to keep.

use regex::{Regex, RegexBuilder};

/// Words of a request that say nothing about its subject.
const FILLER: [&str; 24] = [
    "the",
    "and",
    "for",
    "with",
    "that",
    "this",
    "about",
    "from",
    "keep",
    "focus",
    "all",
    "any",
    "what",
    "which",
    "how",
    "are",
    "was",
    "were",
    "not",
    "details",
    "everything",
    "anything",
    "please",
    "preserve",
];

/// The telling words of a focus message.
pub(crate) struct Focus {
    terms: Option<Regex>,
}

impl Focus {
    pub fn new(message: &str) -> Self {
        let words = message
            .split(|character: char| !character.is_alphanumeric() && !"_./-".contains(character));
        let mut terms = Vec::new();
        for word in words.map(|word| word.trim_matches(['.', '-'])) {
            let characters: Vec<char> = word.chars().collect();
            if characters.len() > 2 && characters.iter().any(|&character| is_unspaced(character)) {
                // Chinese and Japanese have no spaces, so their terms are pairs of characters.
                let pairs =
                    characters.windows(2).filter(|pair| pair.iter().all(|&half| is_unspaced(half)));
                terms.extend(pairs.map(String::from_iter));
                terms.extend(
                    word.split(is_unspaced).filter(|latin| latin.len() >= 3).map(regex::escape),
                );
            } else if word.len() >= 3
                && !FILLER.iter().any(|filler| filler.eq_ignore_ascii_case(word))
            {
                let singular = word.strip_suffix('s').filter(|stem| stem.len() >= 4);
                terms.push(regex::escape(singular.unwrap_or(word)));
            }
        }
        let build = || RegexBuilder::new(&terms.join("|")).case_insensitive(true).build().ok();
        Self { terms: (!terms.is_empty()).then(build).flatten() }
    }

    pub fn is_empty(&self) -> bool {
        self.terms.is_none()
    }

    pub fn matches(&self, text: &str) -> bool {
        self.terms.as_ref().is_some_and(|terms| terms.is_match(text))
    }
}

/// Whether `character` is of a script that is written without spaces.
pub(crate) fn is_unspaced(character: char) -> bool {
    matches!(character, '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{f900}'..='\u{faff}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_telling_words_match() {
        let focus = Focus::new("Keep the Invoices and 毛利率");
        assert!(focus.matches("one invoice is late") && focus.matches("毛利下降"));
        assert!(!focus.matches("keep the change"));
    }
}
