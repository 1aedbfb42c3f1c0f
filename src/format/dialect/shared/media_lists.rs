//! Keeping a row's lists of media in step with the marks in its text.

use std::ops::Range;

use crate::format::json::splice::{ElementEdit, Splices};
use crate::format::json::{Json, Object};
use crate::text::media_marks::{self, KINDS};
use crate::transcript::{Draft, Message};

/// The entries of one list, and by message those that its marks stand for.
pub(in crate::format) struct MediaList<'a> {
    entries: Vec<Json<'a>>,
    owners: Vec<(usize, Range<usize>)>,
}

impl<'a> MediaList<'a> {
    /// The lists of `row` that `messages` have marks for. A text with a mark is then never cut.
    pub fn all_of(row: &Object<'a>, messages: &mut [Message<'_>]) -> Vec<Self> {
        let list = |[key, mark, _]: &[&str; 3]| {
            let entries = row.first_of(&[key]).filter(|list| list.is_array())?.elements();
            let in_system = row.string("system").map_or(0, |text| text.matches(mark).count());
            let (mut owners, mut seen) = (Vec::new(), in_system);
            for (index, message) in messages.iter().enumerate() {
                let own: usize =
                    message.parts.iter().map(|it| it.text().matches(mark).count()).sum();
                owners.extend((own > 0).then_some((index, seen..seen + own)));
                seen += own;
            }
            (seen > 0).then_some(Self { entries, owners })
        };
        let lists: Vec<Self> = KINDS.iter().filter_map(list).collect();
        for (index, _) in lists.iter().flat_map(|list| &list.owners) {
            for part in &mut messages[*index].parts {
                part.is_fixed |= media_marks::count(&part.text()) > 0;
            }
        }
        lists
    }

    /// Removes the entries of the messages that `draft` removes.
    pub fn write(&self, draft: &Draft, splices: &mut Splices<'_>) {
        let mut edits = vec![ElementEdit::default(); self.entries.len()];
        for (_, own) in self.owners.iter().filter(|(message, _)| draft.removes(*message)) {
            edits.iter_mut().take(own.end).skip(own.start).for_each(|it| it.is_removed = true);
        }
        splices.edit_array(&self.entries, edits.into_iter());
    }
}
