//! Where the rows of a run go, with their archives and their marks.

pub(super) mod archiver;
pub(super) mod destination;
pub(super) mod mark_transfer;
pub(super) mod outlet;
pub(super) mod rejects;
pub(super) mod sink;
