//! Cutting a file into transcripts. A [`Splitter`] gives the file as [`Row`]s, and every byte is in
//! exactly one of them.

mod log_rows;
mod lookahead;
mod row;
mod splitter;

pub(crate) use log_rows::LogRows;
pub(crate) use row::Row;
pub(crate) use splitter::{Contents, Splitter, row_at};
