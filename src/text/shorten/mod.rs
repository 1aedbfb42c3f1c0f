//! Leaving parts of a text out, and marking where.

pub(crate) mod cut;
pub(crate) mod data;
pub(crate) mod gaps;
pub(crate) mod pasted;
pub(crate) mod segments;
