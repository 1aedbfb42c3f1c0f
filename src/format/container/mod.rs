//! How bytes hold messages. `split` cuts a file into transcripts, each of which is one JSON value
//! or a record a line. `location` finds the messages in a row, and `parquet` makes JSON of a table.

pub(super) mod answers;
pub(super) mod continuation;
pub(super) mod limit;
pub(super) mod location;
pub(super) mod message_lists;
#[cfg_attr(not(feature = "parquet"), path = "no_parquet.rs")]
pub(super) mod parquet;
pub(super) mod parsed_row;
pub(super) mod quoted;
pub(super) mod records;
#[cfg(feature = "files")]
pub(super) mod split;
