//! A tokenizer's added tokens, which are cut out of a text before the rest is split.

use aho_corasick::{AhoCorasick, MatchKind};
use serde::Deserialize;

#[derive(Deserialize)]
pub(super) struct AddedToken {
    pub content: String,
    pub normalized: bool,
    special: bool,
    single_word: bool,
    /// It takes the whitespace on its left, or on its right, with it.
    lstrip: bool,
    rstrip: bool,
}

pub(super) struct AddedTokens {
    tokens: Vec<AddedToken>,
    finder: AhoCorasick,
    are_all_special: bool,
}

impl AddedTokens {
    /// None if one is of a rare kind: for whole words only, given twice, or able to overlap another.
    pub fn new(mut tokens: Vec<AddedToken>) -> Option<Self> {
        tokens.retain(|token| !token.content.is_empty());
        tokens.sort_by(|a, b| a.content.cmp(&b.content));
        let any = |is: fn(&AddedToken) -> bool| tokens.iter().any(is);
        let is_rare = any(|token| token.single_word)
            || tokens.windows(2).any(|pair| pair[0].content == pair[1].content)
            || (any(|token| token.rstrip)
                && any(|token| token.content.starts_with(char::is_whitespace)));
        let contents = tokens.iter().map(|token| &token.content);
        let finder =
            AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(contents).ok()?;
        let are_all_special = !any(|token| !token.special);
        if is_rare { None } else { Some(Self { tokens, finder, are_all_special }) }
    }

    pub fn special(&self) -> impl Iterator<Item = String> {
        self.tokens.iter().filter(|token| token.special).map(|token| token.content.clone())
    }

    /// One for each of them in `text`, and what `count` gives for the text between.
    pub fn count(
        &self,
        text: &str,
        finds_special: bool,
        mut count: impl FnMut(&str) -> usize,
    ) -> usize {
        if self.tokens.is_empty() || (self.are_all_special && !finds_special) {
            return count(text);
        }
        let (mut tokens, mut done) = (0, 0);
        for found in self.finder.find_iter(text) {
            let token = &self.tokens[found.pattern()];
            if token.special && !finds_special {
                continue;
            }
            let (before, after) = (&text[done..found.start()], &text[found.end()..]);
            tokens += 1 + count(if token.lstrip { before.trim_end() } else { before });
            done = text.len() - if token.rstrip { after.trim_start() } else { after }.len();
        }
        tokens + count(&text[done..])
    }
}
