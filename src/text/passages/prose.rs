//! The passages of prose: sentences, list items, rows and fenced blocks, each with what it leans on.

use std::ops::Range;

use super::{Piece, Shape};
use crate::text::prose::{self, sentences};

/// A longer numbered list is a document, whose items may be kept one by one.
const MOST_OPTIONS: usize = 16;
/// A list with bullets is kept all or none too, if it has no more bytes than this.
const SHORT_LIST: usize = 200;
/// A sentence that opens so cannot be understood without the one before it.
const LEANING: [&str; 12] = [
    "This ",
    "That ",
    "That's ",
    "These ",
    "Those ",
    "It ",
    "It's ",
    "They ",
    "Instead",
    "Otherwise",
    "However",
    "Which ",
];

/// A list item whose details may still follow.
struct Item {
    /// None if it is a heading, whose details are not indented.
    indent: Option<usize>,
    piece: usize,
}

struct List {
    indent: Option<usize>,
    /// None if it has bullets.
    last_number: Option<usize>,
    items: Vec<usize>,
}

#[derive(Default)]
struct Splitter<'t> {
    text: &'t str,
    pieces: Vec<Piece>,
    heading: Option<usize>,
    /// The line that ended in a colon or a question mark, or the header of the table in hand.
    lead_in: Option<usize>,
    /// Outermost first.
    open_items: Vec<Item>,
    lists: Vec<List>,
}

/// The passages of `text`, in order. Each is without the space after it.
pub(crate) fn of_prose(text: &str) -> Vec<Piece> {
    let mut splitter = Splitter { text, ..Splitter::default() };
    let mut start = 0;
    while start < text.len() {
        start = splitter.read_line(start);
    }
    splitter.finish()
}

impl Splitter<'_> {
    /// Reads the line at `start`, or the block that it opens, and gives the end of that.
    fn read_line(&mut self, start: usize) -> usize {
        let mut end = self.line_end(start);
        let line = self.text[start..end].trim_ascii();
        let indent = self.text[start..end].len() - self.text[start..end].trim_ascii_start().len();
        if line.starts_with("```") && line.matches("```").count() == 1 {
            let closing = self.text[end..].find("```");
            end = closing.map_or(self.text.len(), |at| self.line_end(end + at));
            let needs = self.lead_in.take().or(self.parent(indent));
            self.push(start..end, Shape::Fence, needs);
        } else if line.starts_with('|') {
            let next_end = self.line_end(end);
            if self.text[end..next_end].contains("--") && !is_worded(&self.text[end..next_end]) {
                end = next_end;
                let needs = self.lead_in.or(self.parent(indent));
                self.lead_in = Some(self.push(start..end, Shape::Title, needs));
            } else {
                self.push(start..end, Shape::Item, self.lead_in.or(self.heading));
            }
        } else if is_heading(line) {
            self.read_heading(start..end, line);
        } else if prose::list_item(line).is_some() {
            self.read_item(start..end, indent);
        } else if is_worded(line) {
            let lead_in = self.lead_in.take().filter(|&piece| piece + 1 == self.pieces.len());
            let parent = self.parent(indent);
            self.read_sentences(start..end, Shape::Sentence, lead_in.or(parent), parent);
        }
        end
    }

    fn read_heading(&mut self, range: Range<usize>, line: &str) {
        self.open_items.clear();
        if prose::numbered_item(line).is_some() {
            let piece = self.push(range, Shape::Item, self.lead_in.or(self.heading));
            self.open_items.push(Item { indent: None, piece });
            self.add_to_list(piece, None);
        } else {
            let lead_in = self.lead_in.filter(|&piece| piece + 1 == self.pieces.len());
            self.heading = Some(self.push(range, Shape::Title, lead_in));
        }
        self.lead_in = None;
    }

    fn read_item(&mut self, range: Range<usize>, indent: usize) {
        while self.open_items.pop_if(|item| item.indent >= Some(indent)).is_some() {}
        let outer = self.open_items.last().map(|item| item.piece);
        // The later of the two is the nearer.
        let needs = self.lead_in.max(outer).or(self.heading);
        let piece = self.pieces.len();
        let lead_in = self.lead_in;
        self.read_sentences(range, Shape::Item, needs, Some(piece));
        if self.pieces.len() > piece {
            self.open_items.push(Item { indent: Some(indent), piece });
            self.add_to_list(piece, Some(indent));
        }
        // Whatever an item leads to is within it, and its siblings still follow the list's lead-in.
        self.lead_in = lead_in;
    }

    /// The first sentence has `shape` and `needs`. The others need `parent`, or the one before.
    fn read_sentences(
        &mut self,
        line: Range<usize>,
        mut shape: Shape,
        mut needs: Option<usize>,
        parent: Option<usize>,
    ) {
        let first = self.pieces.len();
        for range in sentences(&self.text[line.clone()]) {
            let range = line.start + range.start..line.start + range.end;
            let sentence = self.text[range.clone()].trim_ascii();
            let previous = self.pieces.len().checked_sub(1);
            let follows_sentence =
                self.pieces.last().is_some_and(|last| last.shape == Shape::Sentence);
            let leans = shape == Shape::Sentence
                && follows_sentence
                && LEANING.iter().any(|opening| sentence.starts_with(opening));
            if leans {
                needs = previous;
            }
            if shape == Shape::Sentence && prose::is_announcement(sentence) {
                shape = Shape::Announcement;
            }
            self.push(range, shape, needs);
            shape = Shape::Sentence;
            needs = parent;
        }
        let last = self.pieces.len().saturating_sub(1);
        if last >= first
            && let Some(piece) = self.pieces.last_mut()
            && piece.shape != Shape::Item
            && self.text[piece.range.clone()].trim_end_matches('*').ends_with([':', '：'])
        {
            piece.shape = Shape::Title;
            self.lead_in = Some(last);
        }
    }

    /// The item or the heading that a paragraph with this `indent` stands under.
    fn parent(&mut self, indent: usize) -> Option<usize> {
        while self.open_items.pop_if(|item| item.indent >= Some(indent)).is_some() {}
        self.open_items.last().map(|item| item.piece).or(self.heading)
    }

    /// Adds `piece` to the list that it goes on with, or starts a list with it.
    fn add_to_list(&mut self, piece: usize, indent: Option<usize>) {
        let number = prose::item_number(&self.text[self.pieces[piece].range.clone()]);
        let continues = |list: &&mut List| {
            list.indent == indent
                && list.last_number.map(|last| last + 1) == number
                && (number.is_some() || list.items.last() == Some(&piece.wrapping_sub(1)))
        };
        match self.lists.iter_mut().rev().take(MOST_OPTIONS).find(continues) {
            Some(list) => {
                list.last_number = number;
                list.items.push(piece);
            }
            None => self.lists.push(List { indent, last_number: number, items: vec![piece] }),
        }
    }

    fn finish(mut self) -> Vec<Piece> {
        let count = self.pieces.len();
        for (index, piece) in self.pieces.iter_mut().enumerate() {
            if piece.shape == Shape::Title && index + 1 == count {
                piece.shape = Shape::Announcement;
            }
            piece.stands_alone = piece.shape != Shape::Title;
        }
        // Numbered items stay all or none: each needs the one before, and only the last is chosen.
        let bytes = |list: &List| {
            list.items.iter().map(|&item| self.pieces[item].range.len()).sum::<usize>()
        };
        self.lists.retain(|list| {
            list.items.len() <= MOST_OPTIONS
                && (list.last_number.is_some() || bytes(list) <= SHORT_LIST)
        });
        let mut last_of_list: Vec<usize> = (0..count).collect();
        for List { items, .. } in &self.lists {
            items.iter().for_each(|&item| last_of_list[item] = items[items.len() - 1]);
        }
        for piece in &mut self.pieces {
            piece.needs = piece.needs.map(|needed| last_of_list[needed]);
        }
        for pair in self.lists.iter().flat_map(|list| list.items.windows(2)) {
            self.pieces[pair[0]].stands_alone = false;
            // Where the numbers go on under a new heading, that stands between the two.
            let heading = self.pieces[pair[1]]
                .needs
                .filter(|heading| (pair[0] + 1..pair[1]).contains(heading));
            let heading = heading.filter(|&heading| self.pieces[heading].shape == Shape::Title);
            self.pieces[heading.unwrap_or(pair[1])].needs = Some(pair[0]);
        }
        self.pieces
    }

    fn push(&mut self, range: Range<usize>, shape: Shape, needs: Option<usize>) -> usize {
        let end = range.start + self.text[range.clone()].trim_ascii_end().len();
        self.pieces.push(Piece { needs, ..Piece::new(range.start..end, shape) });
        self.pieces.len() - 1
    }

    fn line_end(&self, start: usize) -> usize {
        let rest = &self.text.as_bytes()[start..];
        start + memchr::memchr(b'\n', rest).map_or(rest.len(), |end| end + 1)
    }
}

/// `## Findings`, or a line that is all in bold.
fn is_heading(line: &str) -> bool {
    let bold =
        line.strip_prefix("**").and_then(|rest| rest.trim_end_matches(':').strip_suffix("**"));
    let is_bold = bold.is_some_and(|inside| {
        inside.len() < 100 && !inside.contains("**") && !inside.ends_with(['.', '!', '?'])
    });
    is_bold || (line.starts_with('#') && line.trim_start_matches('#').starts_with(' '))
}

/// Whether `line` is more than a rule or a bare tag.
fn is_worded(line: &str) -> bool {
    let is_tag = line.starts_with('<') && line.ends_with('>') && !line.contains(' ');
    line.contains(char::is_alphanumeric) && !is_tag
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What stays if the piece that has `chosen` does.
    fn kept_with<'t>(text: &'t str, chosen: &str) -> Vec<&'t str> {
        let pieces = of_prose(text);
        let mut next = pieces.iter().position(|piece| text[piece.range.clone()].contains(chosen));
        let mut kept = Vec::new();
        while let Some(index) = next {
            kept.push(index);
            next = pieces[index].needs;
        }
        kept.sort_unstable();
        kept.into_iter().map(|index| &text[pieces[index].range.clone()]).collect()
    }

    #[test]
    fn a_detail_brings_its_lead_in_and_every_numbered_option() {
        let text = "It took a while to find.\nThere are three ways:\n1. Round each line.\n   \
                    - The ledger would drift.\n2. Round the sum.\n3. Use cents.\nAll are small.";
        let kept = [
            "There are three ways:",
            "1. Round each line.",
            "   - The ledger would drift.",
            "2. Round the sum.",
            "3. Use cents.",
        ];
        assert_eq!(kept_with(text, "drift"), kept);
        let alone = of_prose(text).into_iter().filter(|piece| piece.stands_alone);
        assert!(alone.map(|piece| &text[piece.range]).all(|piece| !kept[..2].contains(&piece)));
    }

    #[test]
    fn a_list_that_goes_on_under_another_heading_keeps_both() {
        let text = "## Faults\n1. It drifts.\n## Wishes\n2. Be faster.";
        assert_eq!(kept_with(text, "faster"), Vec::from_iter(text.lines()));
    }

    #[test]
    fn a_row_brings_its_header_and_a_sentence_what_it_points_at() {
        let table = "## Costs\n| Plan | Price |\n|---|---|\n| Basic | 4 |\n| Gold | 9 |";
        assert_eq!(
            kept_with(table, "Gold"),
            ["## Costs", "| Plan | Price |\n|---|---|", "| Gold | 9 |"]
        );
        let text = "The build is green again. The cache key has no date. This makes it stale.";
        assert_eq!(
            kept_with(text, "stale"),
            ["The cache key has no date.", "This makes it stale."]
        );
    }

    #[test]
    fn a_fenced_block_is_one_passage_under_its_lead_in() {
        let text = "The fix:\n\n```py\nx = 1\n\n# 1. once\n```\nDone.";
        assert_eq!(kept_with(text, "once"), ["The fix:", "```py\nx = 1\n\n# 1. once\n```"]);
    }
}
