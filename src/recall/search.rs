//! Ranking passages against a query, by BM25. A passage of a call or an output also counts as
//! having the words of that call, since a question names the file or the command.

use std::ops::Range;

use memchr::{memmem, memrchr};
use rustc_hash::FxHashSet;

use super::piece::{Call, Piece};
use super::shown::Shown;
use super::terms::{Terms, WHOLE_QUERY};
use crate::text::boundary_before;
use crate::transcript::PartKind;

/// A passage is a few lines: several fit a small budget, and each shows what is around its match.
const PASSAGE_BYTES: usize = 350;
/// BM25's usual `k1`: how soon more matches of one term stop counting.
const SATURATION: f32 = 1.2;
/// What was said tells more than what was printed.
const PROSE_FACTOR: f32 = 1.25;
/// A passage gains this share of the score of its better neighbour.
const NEIGHBOUR_SHARE: f32 = 0.25;
/// Below this share of the best score, a passage that has only a part of the query is weak.
const WEAK_SHARE: f32 = 0.4;
/// A longer argument is what a call writes, and says nothing of the call's other passages.
const LONGEST_ARGUMENT: usize = 200;

/// A passage that matches.
pub(super) struct Hit {
    /// The index of its piece.
    pub piece: usize,
    /// Where the passage is in the text of the piece.
    pub passage: Range<usize>,
    /// Where its best match starts.
    pub at: usize,
    score: f32,
    coverage: Coverage,
}

/// How much of the query a passage has, which ranks it before its score does.
#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
enum Coverage {
    Part,
    /// In any case, and a single word in any form.
    Whole,
    AsSpelled,
}

/// The passages of the `wanted` pieces that match at all, best first.
pub(super) fn search(pieces: &[Piece], wanted: &[usize], query: &str) -> Vec<Hit> {
    let Some(mut terms) = Terms::of(query) else { return Vec::new() };
    let mut index = Index::new(terms.len());
    for &piece in wanted.iter().filter(|&&piece| !pieces[piece].is_recall()) {
        index.add(&mut terms, piece, &pieces[piece]);
    }
    let mut hits = index.scored();
    let exact = memmem::Finder::new(query);
    for hit in &mut hits {
        let piece = &pieces[hit.piece];
        if hit.coverage == Coverage::Whole
            && let Some(at) = exact.find(piece.text[hit.passage.clone()].as_bytes())
        {
            hit.at = hit.passage.start + at;
            hit.coverage = Coverage::AsSpelled;
        }
        if matches!(piece.kind, PartKind::Text | PartKind::Submission) {
            hit.score *= PROSE_FACTOR;
        }
    }
    let own: Vec<f32> = hits.iter().map(|hit| hit.score).collect();
    for (at, hit) in hits.iter_mut().enumerate().filter(|(_, hit)| hit.score > 0.0) {
        let neighbours = [at.wrapping_sub(1), at + 1].map(|at| own.get(at).copied().unwrap_or(0.0));
        hit.score += NEIGHBOUR_SHARE * neighbours[0].max(neighbours[1]);
    }
    hits.retain(|hit| hit.score > 0.0);
    // Of equals the latest comes first, as the likeliest to be still true.
    hits.reverse();
    hits.sort_by(|one, other| {
        other.coverage.cmp(&one.coverage).then(other.score.total_cmp(&one.score))
    });
    hits
}

/// The `ranked` hits that tell something new, each with its rank, until they turn weak.
pub(super) fn worth_showing<'h>(
    ranked: &'h [Hit],
    pieces: &'h [Piece],
    shown: &'h Shown,
) -> impl Iterator<Item = (usize, &'h Hit)> {
    let mut seen = FxHashSet::default();
    let mut is_whole = vec![None; pieces.len()];
    let mut best: f32 = 0.0;
    let new = ranked.iter().enumerate().map_while(move |(rank, hit)| {
        if hit.coverage == Coverage::Part && hit.score < best * WEAK_SHARE {
            return None;
        }
        let piece = &pieces[hit.piece];
        let text = &piece.text[hit.passage.clone()];
        let is_new = !*is_whole[hit.piece].get_or_insert_with(|| shown.has_whole(piece))
            && seen.insert(text)
            && !shown.has(text);
        // What is shown already may answer another question, unless it has all of this one.
        if is_new || hit.coverage > Coverage::Part {
            best = best.max(hit.score);
        }
        Some(is_new.then_some((rank, hit)))
    });
    new.flatten()
}

/// How often each passage has each term of one query.
struct Index {
    passages: Vec<Hit>,
    /// A passage, a term and its count, where that is not 0.
    counts: Vec<(u32, u32, f32)>,
    /// By term: how many passages have it.
    spread: Vec<f32>,
}

impl Index {
    fn new(terms: usize) -> Self {
        Self { passages: Vec::new(), counts: Vec::new(), spread: vec![0.0; terms] }
    }

    fn add<'t>(&mut self, terms: &mut Terms<'t>, index: usize, piece: &'t Piece) {
        let mut of_call = vec![0.0_f32; terms.len()];
        if let Some(Call { tool, subject, arguments }) = piece.call.as_deref() {
            let values = arguments.iter().map(|argument| &argument.value);
            for text in
                values.filter(|value| value.len() <= LONGEST_ARGUMENT).chain([tool, subject])
            {
                terms.find(text, |term, weight, _| of_call[term] = of_call[term].max(weight));
            }
        }
        let mut counts = of_call.clone();
        for passage in passages_of(&piece.text) {
            counts.copy_from_slice(&of_call);
            let mut first = None;
            let mut coverage = Coverage::Part;
            terms.find(&piece.text[passage.clone()], |term, weight, at| {
                counts[term] += weight;
                first.get_or_insert(at);
                if term == WHOLE_QUERY && weight >= 1.0 {
                    (first, coverage) = (Some(at), Coverage::Whole);
                }
            });
            for (term, &count) in counts.iter().enumerate().filter(|(_, count)| **count > 0.0) {
                self.counts.push((self.passages.len() as u32, term as u32, count));
                self.spread[term] += count.min(1.0);
            }
            let at = passage.start + first.unwrap_or(0);
            self.passages.push(Hit { piece: index, passage, at, score: 0.0, coverage });
        }
    }

    /// Every passage, in order.
    fn scored(self) -> Vec<Hit> {
        let Self { mut passages, counts, spread } = self;
        let total = passages.len() as f32;
        let rarity: Vec<f32> = spread
            .iter()
            .map(|spread| (1.0 + (total - spread + 0.5) / (spread + 0.5)).ln())
            .collect();
        for (passage, term, count) in counts {
            // Passages are all of about one length, so their length need not count.
            passages[passage as usize].score +=
                rarity[term as usize] * count / (count + SATURATION);
        }
        passages
    }
}

/// `text` in passages that end with a line where they can, or else with a sentence, or between two
/// names. A run with no such place is cut twice, half a passage apart, so that any name is whole in one.
pub(super) fn passages_of(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut start = 0;
    std::iter::from_fn(move || {
        let rest = text.get(start..).filter(|rest| !rest.is_empty())?;
        let most = &rest[..boundary_before(rest, PASSAGE_BYTES)];
        let is_separator = |byte: u8| byte.is_ascii_whitespace() || b",;\"'()<>{}".contains(&byte);
        let is_late = |at: &usize| *at >= PASSAGE_BYTES / 3;
        let last = memrchr(b'\n', most.as_bytes()).filter(is_late);
        let last = last.or_else(|| most.rfind(". ").map(|stop| stop + 1).filter(is_late));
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
