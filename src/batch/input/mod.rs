//! Finding the files of a run, and a machine's share of them.

pub(super) mod files;
pub(super) mod globs;
pub(super) mod shard;
pub(super) mod skipped;
