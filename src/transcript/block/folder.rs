//! The folder that a block's paths share. The block names it once, and writes `…/` in its place.

use std::borrow::Cow;

use crate::tokens::TokenCounter;

pub(super) const SHORT: &str = "…/";

/// `text` with `…/` for each path's `folder`, which ends in a separator.
pub(super) fn shorten<'t>(text: &'t str, folder: &str) -> Cow<'t, str> {
    if folder.is_empty() || !(text.contains(folder) || text.contains(SHORT)) {
        return Cow::Borrowed(text);
    }
    // What was there before must not be taken for the folder.
    let text = text.replace(SHORT, ".../");
    let mut pieces = text.split(folder);
    let mut shortened = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let is_inside_path =
            shortened.ends_with(|last: char| last.is_alphanumeric() || "/._-".contains(last));
        let is_whole_path =
            !piece.starts_with(|next: char| next.is_alphanumeric() || "._[*".contains(next));
        shortened.extend([if is_inside_path || is_whole_path { folder } else { SHORT }, piece]);
    }
    Cow::Owned(shortened)
}

/// Counts a text as a block with this `folder` would write it.
#[derive(Clone, Copy)]
pub(crate) struct BlockCounter<'c> {
    pub folder: &'c str,
    pub counter: &'c dyn TokenCounter,
}

impl TokenCounter for BlockCounter<'_> {
    fn name(&self) -> &str {
        self.counter.name()
    }

    fn count(&self, text: &str) -> usize {
        self.counter.count(&shorten(text, self.folder))
    }
}
