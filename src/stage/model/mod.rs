//! The stages in which a model writes the summary.

pub(super) mod map_reduce;
pub(super) mod passage;
pub(super) mod qa;
mod reasoning;
pub(super) mod reply;
pub(super) mod structured;
