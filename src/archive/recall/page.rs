//! Removed text as it is printed: each piece under its turn and role, within a number of tokens.

use super::removed::Piece;
use super::search::Hit;
use crate::text::boundary_before;
use crate::text::shorten::cut;
use crate::tokens::TokenCounter;

const ELLIPSIS: &str = "…";
const LABELS: [&str; 2] = ["[turn ", "[earlier turn "];
/// More than any token holds, so that a long text is not counted whole to find its start.
const MOST_BYTES_A_TOKEN: usize = 32;

pub(crate) struct Page<'c> {
    pub text: String,
    room: usize,
    counter: &'c dyn TokenCounter,
    /// Makes text fit to print. It comes before counting, since it can add tokens.
    escape: fn(&str) -> String,
}

impl<'c> Page<'c> {
    pub fn new(tokens: usize, counter: &'c dyn TokenCounter, escape: fn(&str) -> String) -> Self {
        Self { text: String::new(), room: tokens, counter, escape }
    }

    /// Adds `pieces` whole, less their first `skip` bytes. If the page fills, gives the number of
    /// bytes to skip for the next.
    pub fn add_pieces(&mut self, pieces: &[&Piece], skip: usize) -> Option<usize> {
        let mut passed = 0;
        for piece in pieces {
            let start = boundary_before(&piece.text, skip.saturating_sub(passed));
            let rest = &piece.text[start..];
            let mut shown =
                &rest[..boundary_before(rest, self.room.saturating_mul(MOST_BYTES_A_TOKEN))];
            while !shown.is_empty() {
                let Err(excess) = self.add(piece, start, start + shown.len()) else { break };
                let tokens = self.counter.count(shown).saturating_sub(excess);
                shown = cut::head(shown, tokens, self.counter);
            }
            if shown.len() < rest.len() {
                return Some(passed + start + shown.len());
            }
            passed += piece.text.len();
        }
        None
    }

    /// Adds `hits` while they fit, and gives their number. The first is narrowed around its match
    /// if it must be.
    pub fn add_hits(&mut self, hits: &[Hit<'_>]) -> usize {
        let whole =
            |hit: &&Hit<'_>| self.add(hit.piece, hit.passage.start, hit.passage.end).is_ok();
        let shown = hits.iter().take_while(whole).count();
        let Some(Hit { piece, passage, at }) = hits.first().filter(|_| shown == 0) else {
            return shown;
        };
        let mut widths = std::iter::successors(Some(passage.len()), |width| Some(width * 3 / 4));
        let mut narrowed = widths.by_ref().take_while(|&width| width > 0).map(|width| {
            let start = at.saturating_sub(width / 5).max(passage.start);
            [start, start + width].map(|edge| boundary_before(&piece.text, edge))
        });
        usize::from(narrowed.any(|[start, end]| self.add(piece, start, end).is_ok()))
    }

    /// Adds a range of `piece`, or gives the tokens by which that is too long.
    fn add(&mut self, piece: &Piece, start: usize, end: usize) -> Result<(), usize> {
        let Piece { turn, speaker, text, restarts, .. } = piece;
        let before = if start > 0 { ELLIPSIS } else { "" };
        let after = if end < text.len() { ELLIPSIS } else { "" };
        let mut section = format!("{}{turn}, {speaker}]\n", LABELS[usize::from(*restarts > 0)]);
        for line in [before, &text[start..end], after].concat().lines() {
            // A tool's output must not pass for a piece that a person typed.
            let is_label = LABELS.iter().any(|label| line.starts_with(label));
            section.extend([if is_label { " " } else { "" }, line, "\n"]);
        }
        // A section ends its line and the next opens with a bracket, so their counts add up.
        let section = (self.escape)(&section);
        let tokens = self.counter.count(&section);
        self.room = self.room.checked_sub(tokens).ok_or_else(|| tokens - self.room)?;
        self.text.push_str(&section);
        Ok(())
    }
}
