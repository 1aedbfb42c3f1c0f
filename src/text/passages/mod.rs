//! Cutting a text into passages that can each be understood alone, or with the one that they lean
//! on. [`of_output`] is for what a tool printed or a call wrote, and [`of_prose`] for what was said.

mod output;
mod prose;

use std::ops::Range;

pub(crate) use output::of_output;
pub(crate) use prose::of_prose;

/// A part of a text that is kept or dropped as one.
#[derive(Clone, Debug, Eq, PartialEq)]
pub(crate) struct Piece {
    pub range: Range<usize>,
    /// The index of the piece that must stay if this one does, such as its heading.
    pub needs: Option<usize>,
    /// If not, it stays only when another piece needs it.
    pub stands_alone: bool,
    pub shape: Shape,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum Shape {
    Sentence,
    /// The first sentence of a list item, or a row of a table.
    Item,
    /// A heading, or a line that ends in a colon.
    Title,
    /// A whole fenced block.
    Fence,
    /// It only says what comes next: "Let me check.", or a lead-in that ends the text.
    Announcement,
    /// Lines of an output.
    Lines,
    /// Lines that nearly all repeat the one before, but for their figures.
    Filler,
    /// An error, or the one odd line of a log, with the lines that explain it.
    Failure,
}

impl Piece {
    pub fn new(range: Range<usize>, shape: Shape) -> Self {
        Self { range, needs: None, stands_alone: true, shape }
    }
}
