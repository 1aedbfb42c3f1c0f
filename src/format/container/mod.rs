//! How the bytes of one transcript hold its messages: as one row, or as a record a line.

#[cfg(feature = "files")]
pub(super) mod continuation;
pub(super) mod limit;
pub(super) mod location;
#[cfg(feature = "files")]
pub(super) mod message_lists;
pub(super) mod records;
pub(super) mod row;
