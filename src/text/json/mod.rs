//! JSON as text: the inside of its strings, and stepping through its values.

pub(crate) mod escapes;
pub(crate) mod json_walk;
