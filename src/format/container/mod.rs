//! How the bytes of one transcript hold its messages: as one row, or as a record a line.

pub(super) mod continuation;
pub(super) mod limit;
pub(super) mod message_lists;
pub(super) mod records;
pub(super) mod row;
