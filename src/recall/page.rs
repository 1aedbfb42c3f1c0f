//! Recalled text as it is printed: each piece under a label, in order, within a number of tokens.

use std::collections::BTreeMap;
use std::ops::Range;

use super::changes::Changes;
use super::piece::Piece;
use super::search::{Hit, passages_of};
use crate::text::shorten::cut;
use crate::text::{boundary_before, inert};
use crate::tokens::TokenCounter;
use crate::transcript::PartKind;

const ELLIPSIS: &str = "…";
const LABELS: [&str; 2] = ["[turn ", "[earlier turn "];
/// More than any token holds, so that a long text is not counted whole to find its start.
const MOST_BYTES_A_TOKEN: usize = 32;

/// The index of a piece, and a range of its text.
type Excerpt = (usize, Range<usize>);

pub(super) struct Page<'p> {
    pieces: &'p [Piece],
    /// The indices of those that may be shown, ascending.
    wanted: &'p [usize],
    tokens: usize,
    counter: &'p dyn TokenCounter,
    changes: Changes<'p>,
}

impl<'p> Page<'p> {
    pub fn new(
        pieces: &'p [Piece],
        wanted: &'p [usize],
        tokens: usize,
        counter: &'p dyn TokenCounter,
    ) -> Self {
        Self { pieces, wanted, tokens, counter, changes: Changes::new(pieces) }
    }

    /// The wanted pieces whole, less their first `skip` bytes. If the page fills, also the number
    /// of bytes to skip for the next.
    pub fn of_pieces(&self, skip: usize) -> (String, Option<usize>) {
        let mut order = self.wanted.to_vec();
        // Where a number has two meanings, the present one must not be crowded out.
        order.sort_by_key(|&index| self.pieces[index].restarts);
        let mut page = String::new();
        let mut room = self.tokens;
        let mut passed = 0;
        let mut previous = None;
        for index in order {
            let text = &self.pieces[index].text;
            let start = boundary_before(text, skip.saturating_sub(passed));
            let rest = &text[start..];
            let mut shown = &rest[..boundary_before(rest, room.saturating_mul(MOST_BYTES_A_TOKEN))];
            while !shown.is_empty() {
                let range = start..start + shown.len();
                let section = self.section(index, &[range], previous);
                // A section ends its line and the next opens with a bracket, so their counts add up.
                let tokens = self.counter.count(&section);
                if tokens <= room {
                    page += &section;
                    room -= tokens;
                    previous = Some(index);
                    break;
                }
                let fewer = self.counter.count(shown).saturating_sub(tokens - room);
                shown = cut::head(shown, fewer, self.counter);
            }
            if shown.len() < rest.len() {
                return (page, Some(passed + start + shown.len()));
            }
            passed += text.len();
        }
        (page, None)
    }

    /// As many of the best `hits` as fit, and the rank of the first that does not.
    pub fn of_hits<'h>(
        &self,
        hits: impl Iterator<Item = (usize, &'h Hit)>,
    ) -> (String, Option<usize>) {
        // Labels are left out of this sum, so it takes all hits that can fit, and few more.
        let mut candidates = Vec::new();
        let mut tokens = 0;
        for (rank, hit) in hits {
            candidates.push((rank, hit));
            if tokens > self.tokens {
                break;
            }
            tokens += self.counter.count(&self.pieces[hit.piece].text[hit.passage.clone()]);
        }
        let page_of = |count: usize| {
            let excerpts = candidates[..count].iter().flat_map(|(_, hit)| self.with_output(hit));
            self.fitting(excerpts)
        };
        let counts = Vec::from_iter(1..=candidates.len());
        let count = counts.partition_point(|&count| page_of(count).is_some());
        let rank_of = |count: usize| candidates.get(count).map(|(rank, _)| *rank);
        match candidates.first() {
            Some((_, best)) if count == 0 => match self.narrowed(best) {
                Some(page) => (page, rank_of(1)),
                None => (String::new(), rank_of(0)),
            },
            _ => (page_of(count).unwrap_or_default(), rank_of(count)),
        }
    }

    /// The passage of `hit`. If it is of a call, also the ends of that call's output.
    fn with_output(&self, hit: &Hit) -> Vec<Excerpt> {
        let mut excerpts = vec![(hit.piece, hit.passage.clone())];
        let call = &self.pieces[hit.piece];
        let later = &self.wanted[self.wanted.partition_point(|&index| index <= hit.piece)..];
        let mut in_turn = later.iter().take_while(|&&index| self.pieces[index].turn == call.turn);
        if call.kind == PartKind::Call
            && let Some(&output) = in_turn.find(|&&index| self.pieces[index].shares_call_with(call))
        {
            let mut passages = passages_of(&self.pieces[output].text);
            let ends = [passages.next(), passages.last()];
            excerpts.extend(ends.into_iter().flatten().map(|end| (output, end)));
        }
        excerpts
    }

    /// A page with only as much around the match of `hit` as fits.
    fn narrowed(&self, Hit { piece, passage, at, .. }: &Hit) -> Option<String> {
        let widths = std::iter::successors(Some(passage.len()), |width| Some(width * 3 / 4));
        widths.take_while(|&width| width > 0).find_map(|width| {
            let start = at.saturating_sub(width / 5).clamp(passage.start, passage.end - width);
            let [start, end] =
                [start, start + width].map(|edge| boundary_before(&self.pieces[*piece].text, edge));
            self.fitting([(*piece, start..end)].into_iter()).filter(|_| start < end)
        })
    }

    /// `excerpts` in order, with those that touch joined, if they fit.
    fn fitting(&self, excerpts: impl Iterator<Item = Excerpt>) -> Option<String> {
        let mut excerpts = Vec::from_iter(excerpts);
        excerpts.sort_by_key(|(_, range)| range.start);
        let mut by_piece: BTreeMap<usize, Vec<Range<usize>>> = BTreeMap::new();
        for (index, range) in excerpts {
            let ranges = by_piece.entry(index).or_default();
            match ranges.last_mut() {
                Some(last) if range.start <= last.end => last.end = last.end.max(range.end),
                _ => ranges.push(range),
            }
        }
        let mut page = String::new();
        let mut previous = None;
        for (&index, ranges) in &by_piece {
            page += &self.section(index, ranges, previous);
            previous = Some(index);
        }
        (self.counter.count(&page) <= self.tokens).then_some(page)
    }

    /// The `ranges` of the piece at `index` under its label. `previous` is the piece above it.
    fn section(&self, index: usize, ranges: &[Range<usize>], previous: Option<usize>) -> String {
        let whole = &self.pieces[index].text;
        let mut text = String::new();
        let mut end = 0;
        for range in ranges {
            if range.start > end {
                let starts_line = whole[..range.start].ends_with('\n');
                text.extend([ELLIPSIS, if starts_line && end > 0 { "\n" } else { "" }]);
            }
            text += &whole[range.clone()];
            end = range.end;
        }
        if end < whole.len() {
            text += ELLIPSIS;
        }
        let mut section = self.label(index, &text, previous);
        for line in text.lines() {
            // A tool's output must not pass for a piece that a person typed.
            let is_label = LABELS.iter().any(|label| line.starts_with(label));
            section.extend([if is_label { " " } else { "" }, line, "\n"]);
        }
        inert(&section)
    }

    /// The line that says whose `text` is, which call it is from, and what has become of it.
    fn label(&self, index: usize, text: &str, previous: Option<usize>) -> String {
        let piece = &self.pieces[index];
        let mut label = format!("[{}, {}", turn_name(piece), piece.role_name());
        match piece.kind {
            PartKind::Call => label += " calls",
            PartKind::Reasoning => label += " reasoning",
            _ => {}
        }
        if let Some(call) = &piece.call {
            label.extend([if call.tool.is_empty() { "" } else { " " }, &call.tool]);
            let is_evident = match piece.kind {
                PartKind::Call => {
                    text == piece.text || text.contains(call.subject.trim_end_matches(ELLIPSIS))
                }
                _ => previous.is_some_and(|above| self.pieces[above].shares_call_with(piece)),
            };
            if !is_evident && !call.subject.is_empty() {
                label.extend([": ", &call.subject]);
            }
        }
        if let Some((what, editor)) = self.changes.to(index, text) {
            label += &format!("; {what} in {}", turn_name(editor));
        }
        label + "]\n"
    }
}

fn turn_name(piece: &Piece) -> String {
    format!("{}turn {}", if piece.restarts > 0 { "earlier " } else { "" }, piece.turn)
}
