//! How a dialect spells what we add, and finds what we change.

use super::site::Located;
use crate::format::Item;

#[derive(Clone, Copy)]
pub(crate) struct Style {
    /// Reads the items of one message, or one item that holds several. Few messages are edited, so
    /// those are read again and no sites are kept for the others.
    pub locate: for<'a> fn(&[Item<'a>]) -> Vec<Located<'a>>,
    /// A user message whose content is this JSON.
    pub user_message: fn(&str) -> String,
    /// The `type` of a text element; empty where elements have none.
    pub text_type: &'static str,
    /// Mends what else an item says of itself, given its JSON as it would be written.
    pub retouch: Option<fn(&str, Place) -> Option<String>>,
}

/// Where an item of the output stands.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    /// From 1.
    pub number: usize,
    /// It is new, or not as it was.
    pub is_edited: bool,
}

impl Style {
    /// The style of messages with a `role` and a `content`.
    pub const fn chat(locate: for<'a> fn(&[Item<'a>]) -> Vec<Located<'a>>) -> Self {
        let user_message = |content: &str| format!(r#"{{"role":"user","content":{content}}}"#);
        Self { locate, user_message, text_type: "text", retouch: None }
    }
}
