//! How the bytes of one transcript hold its messages: as one row, or as a record a line; where
//! in a row they are; and Parquet, whose rows become JSON.

pub(super) mod answers;
pub(super) mod continuation;
pub(super) mod limit;
pub(super) mod location;
pub(super) mod message_lists;
#[cfg_attr(not(feature = "parquet"), path = "no_parquet.rs")]
pub(super) mod parquet;
pub(super) mod quoted;
pub(super) mod records;
pub(super) mod row;
