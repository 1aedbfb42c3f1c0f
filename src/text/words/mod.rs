//! The words of a text: its sentences, names and ids, and the instructions in it.

pub(crate) mod focus;
pub(crate) mod ids;
pub(crate) mod names;
pub(crate) mod prose;
pub(crate) mod rules;
