//! Ranking removed text against a query. A term matches inside a longer word, since an agent asks
//! for `config.rs` when the text has `src/policy/config.rs:12`.

use std::borrow::Cow;
use std::ops::Range;

use aho_corasick::AhoCorasick;
use bm25::{EmbedderBuilder, Scorer, Tokenizer};
use memchr::memrchr;
use rustc_hash::FxHashSet;

use super::removed::Piece;
use crate::text::boundary_before;
use crate::text::focus::is_unspaced;

/// A passage is a few lines: several fit a small budget, and each shows what is around its match.
const PASSAGE_BYTES: usize = 480;
/// Shorter words occur inside too many others to tell anything.
const SHORTEST_TERM: usize = 3;

/// A passage that matches.
pub(crate) struct Hit<'p> {
    pub piece: &'p Piece,
    /// Where the passage is in the text of the piece.
    pub passage: Range<usize>,
    /// Where its best match starts.
    pub at: usize,
}

/// Finds the terms of one query, and no others, since no others can add to a score.
struct Terms {
    terms: Vec<String>,
    finder: AhoCorasick,
    is_ascii: bool,
}

/// The passages that match, best first: those with the query exactly as it is spelled, and within
/// each kind by BM25. A passage that occurs several times is given once.
pub(crate) fn search<'p>(pieces: &[&'p Piece], query: &str) -> Vec<Hit<'p>> {
    let query = query.trim();
    let Some(terms) = Terms::of(query) else { return Vec::new() };
    let mut passages: Vec<Hit<'p>> = Vec::new();
    for &piece in pieces {
        let hit = |passage: Range<usize>| Hit { piece, at: passage.start, passage };
        passages.extend(passages_of(&piece.text).map(hit));
    }
    // Passages are all of about one length, so their length need not count.
    let embedder = EmbedderBuilder::<u64, _>::with_tokenizer_and_fit_to_corpus(&terms, &[]);
    let embedder = embedder.b(0.0).build();
    let mut scorer = Scorer::new();
    for (index, hit) in passages.iter().enumerate() {
        scorer.upsert(&index, embedder.embed(hit.text()));
    }

    let mut ranked = Vec::new();
    for found in scorer.matches(&embedder.embed(query)) {
        let hit = &passages[found.id];
        let exact = hit.text().find(query);
        let at = exact.or_else(|| terms.finder.find(hit.text()).map(|term| term.start()));
        let hit = Hit { at: hit.at + at.unwrap_or(0), passage: hit.passage.clone(), ..*hit };
        ranked.push(((exact.is_some(), found.score, found.id), hit));
    }
    // Of equals the latest comes first, as the likeliest to be still true.
    ranked.sort_by(|(one, _), (other, _)| {
        other.0.cmp(&one.0).then(other.1.total_cmp(&one.1)).then(other.2.cmp(&one.2))
    });
    let mut seen = FxHashSet::default();
    ranked.into_iter().map(|(_, hit)| hit).filter(|hit| seen.insert(hit.text())).collect()
}

impl<'p> Hit<'p> {
    pub fn text(&self) -> &'p str {
        &self.piece.text[self.passage.clone()]
    }
}

impl Terms {
    fn of(query: &str) -> Option<Self> {
        let query = query.to_lowercase();
        let mut terms = Vec::new();
        for word in query.split(|letter: char| letter.is_whitespace() || is_unspaced(letter)) {
            let word = word.trim_matches(|letter: char| !letter.is_alphanumeric() && letter != '_');
            if word.len() >= SHORTEST_TERM {
                terms.push(word.to_owned());
            }
        }
        // Chinese and Japanese have no spaces, so their terms are pairs of characters.
        let letters: Vec<char> = query.chars().collect();
        let pairs = letters.windows(2).filter(|pair| pair.iter().all(|&half| is_unspaced(half)));
        terms.extend(pairs.map(String::from_iter));
        let is_ascii = query.is_ascii();
        if !query.is_empty() {
            terms.push(query);
        }
        terms.sort_unstable();
        terms.dedup();
        let finder = AhoCorasick::builder().ascii_case_insensitive(true).build(&terms).ok()?;
        Some(Self { terms, finder, is_ascii })
    }
}

impl Tokenizer for &Terms {
    fn tokenize(&self, text: &str) -> Vec<String> {
        let text = if self.is_ascii { Cow::Borrowed(text) } else { text.to_lowercase().into() };
        let found = self.finder.find_overlapping_iter(text.as_ref());
        found.map(|term| self.terms[term.pattern()].clone()).collect()
    }
}

/// `text` in passages that end with a line where they can, and otherwise between two names. A run
/// with no such place is cut twice, half a passage apart, so that any name is whole in one.
fn passages_of(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut start = 0;
    std::iter::from_fn(move || {
        let rest = text.get(start..).filter(|rest| !rest.is_empty())?;
        let most = &rest[..boundary_before(rest, PASSAGE_BYTES)];
        let is_separator = |byte: u8| byte.is_ascii_whitespace() || b",;\"'()<>{}".contains(&byte);
        let is_late = |at: &usize| *at >= PASSAGE_BYTES / 3;
        let last = memrchr(b'\n', most.as_bytes()).filter(is_late);
        let last = last.or_else(|| most.bytes().rposition(is_separator).filter(is_late));
        let (length, step) = match last {
            _ if most.len() == rest.len() => (rest.len(), rest.len()),
            Some(last) => (last + 1, last + 1),
            None => (most.len(), boundary_before(most, PASSAGE_BYTES / 2)),
        };
        start += step;
        Some(start - step..start - step + length)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_whole_in_some_passage_wherever_it_stands() {
        let name = "src/deep/folder/of_the/project/settings.toml";
        for filler in ["x", "数", "a line\n", "word "] {
            for before in 0..600 {
                let text = [&filler.repeat(before), name, &filler.repeat(600)].concat();
                assert!(passages_of(&text).any(|passage| text[passage].contains(name)));
            }
        }
    }
}
