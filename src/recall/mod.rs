//! Getting removed text back. A [`Past`] is all that a conversation has held, as [`Piece`]s, with
//! what the transcript still shows of it. A [`Lookup`] picks turns of it, or has `search` rank its
//! passages, and a `page` shows as much as fits.

mod changes;
mod history;
mod lookup;
mod numbering;
mod page;
mod past;
mod piece;
mod search;
mod shown;
mod terms;
mod tool;

pub(crate) use history::History;
pub use lookup::{Lookup, RecallError, recall};
pub(crate) use numbering::has_marks;
pub(crate) use past::Past;
pub(crate) use piece::{Piece, oldest_of_each, pieces_of};
pub(crate) use shown::Shown;
pub(crate) use tool::ROLES;
pub use tool::recall_tool_schema;
