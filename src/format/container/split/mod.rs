//! Cutting a file into transcripts. A [`Splitter`] gives the file as [`Row`]s, and every byte is in
//! exactly one of them.

mod inspect_log;
mod lookahead;
mod row;
mod single;
mod splitter;

pub(crate) use row::Row;
pub(crate) use single::row_at;
pub(crate) use splitter::{Contents, Splitter};
