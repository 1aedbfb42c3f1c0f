//! Finding the files of a run, and cutting each into numbered rows.

pub(super) mod files;
mod inspect_log;
pub(super) mod lookahead;
pub(super) mod passed_over;
pub(super) mod row;
pub(super) mod shard;
pub(super) mod single;
pub(super) mod split;
