//! The names and words of a transcript, and what is known of each.

use std::ops::Range;

use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(in crate::stage::extract) enum Class {
    Name,
    Line,
}

pub(in crate::stage::extract) struct Item<'m> {
    pub text: &'m str,
    pub class: Class,
    pub worth: f32,
    /// The first message that has it, even inside a longer name.
    pub first_message: usize,
    /// The last unit that has it.
    pub last_unit: usize,
    /// The last that a record may quote.
    pub last_shown: Option<usize>,
    /// The names that a call has used and that are inside this one.
    pub(super) inner: Range<usize>,
    pub(super) evidence: Evidence,
}

#[derive(Default)]
pub(super) struct Evidence {
    pub(super) typed: f32,
    pub said: f32,
    pub(super) latest: f32,
    pub passages: u32,
    pub(super) last_passage: Option<usize>,
    pub(super) is_in_output: bool,
    pub(super) is_written: bool,
    pub(super) is_read: bool,
    pub(super) is_called: bool,
}

#[derive(Default)]
pub(in crate::stage::extract) struct Index<'m> {
    pub items: Vec<Item<'m>>,
    pub(super) ids: FxHashMap<(&'m str, bool), u32>,
    pub(super) mentions: Vec<u32>,
    /// Where the mentions of each unit start, and where the last ends.
    pub(super) starts: Vec<u32>,
    pub(super) inner: Vec<u32>,
}
