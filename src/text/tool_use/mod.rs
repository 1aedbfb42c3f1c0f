//! What the text of a tool call or of its output holds.

pub(crate) mod arguments;
pub(crate) mod calls;
pub(crate) mod elements;
pub(crate) mod failure;
pub(crate) mod quoted;
pub(crate) mod wrapping;
