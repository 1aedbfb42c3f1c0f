//! The stages in which a model writes the summary.

mod map_reduce;
pub(crate) mod passage;
pub(super) mod qa;
mod reasoning;
mod reply;
pub(super) mod structured;
