//! What the formats of sessions share: indexing the records of a file, and editing one.

pub(super) mod echo;
pub(super) mod editor;
pub(super) mod ids;
mod joined;
pub(super) mod listed;
pub(super) mod log;
pub(super) mod slots;
pub(super) mod tree;
