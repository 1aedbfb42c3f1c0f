//! Mending what relies on content that a draft removes: cache marks and citations.

mod cache_marks;
mod citations;

use std::ops::Range;

use cache_marks::CacheMark;
use citations::Sources;

use crate::format::json::Json;

/// What becomes of one item of a list.
#[derive(Default)]
pub(super) struct Outcome {
    /// A new message before it.
    pub inserted: Option<String>,
    /// None if it goes.
    pub json: Option<String>,
    /// It is a user message that has been edited, as the one that takes a block is.
    pub may_hold_block: bool,
}

pub(super) fn may_be_in(row: &[u8]) -> bool {
    cache_marks::may_be_in(row) || citations::may_be_in(row)
}

/// Mends the `outcomes` of `items`. New text elements have the type `text_type`.
pub(super) fn mend(items: &[Json<'_>], outcomes: &mut [Outcome], text_type: &str) {
    let mut sources = Sources::default();
    for (&item, outcome) in items.iter().zip(&mut *outcomes) {
        sources.add(item, outcome.json.as_deref().map(Json));
        let Some(json) = &mut outcome.json else { continue };
        if let Some(renumbered) = sources.renumbered(json) {
            *json = renumbered;
        }
        if let Some(marked) = CacheMark::of(item).and_then(|mark| mark.added_to(json, text_type)) {
            *json = marked;
        }
    }
    let mut start = 0;
    while start < outcomes.len().min(items.len()) {
        let gone = outcomes[start..].iter().take_while(|outcome| outcome.json.is_none()).count();
        let gap = start..start + gone;
        start = gap.end + 1;
        let mark = items[gap.clone()].iter().rev().find_map(|&item| CacheMark::of(item));
        if let Some(mark) = mark
            && let Some(heir) = heir_of(gap, outcomes)
            && let Some(marked) = mark.added_to(heir, text_type)
        {
            *heir = marked;
        }
    }
}

/// The message that has the block for `gap`, or else the last before it.
fn heir_of(gap: Range<usize>, outcomes: &mut [Outcome]) -> Option<&mut String> {
    let (earlier, later) = outcomes.split_at_mut(gap.end);
    let previous = earlier[..gap.start].last_mut();
    let is_in_previous = previous.as_ref().is_some_and(|previous| previous.may_hold_block);
    match later.first_mut() {
        Some(Outcome { inserted: Some(message), .. }) => Some(message),
        Some(next) if next.may_hold_block && !is_in_previous => next.json.as_mut(),
        _ => previous?.json.as_mut(),
    }
}
