//! Writing to a terminal: lines, tables, colours and the progress bar.

pub(super) mod print;
pub(super) mod progress;
pub(super) mod sheet;
pub(super) mod style;
