//! Keeping a row's lists of media in step with the marks in its text.

use std::ops::Range;

use crate::format::json::{ElementEdit, Json, Object, Splices};
use crate::text::media_marks::{IMAGE, KINDS, Kind};
use crate::transcript::{Draft, Message, Part, PartKind, Standing};

/// The lists of one kind of mark, and by message the entries that its marks stand for.
pub(crate) struct MediaList<'a> {
    lists: Vec<Vec<Json<'a>>>,
    owners: Vec<(usize, Range<usize>)>,
}

impl<'a> MediaList<'a> {
    /// The lists of `row` that `messages` have marks for. A part with a mark is then never cut.
    pub fn all_of(row: &Object<'a>, messages: &mut [Message<'_>]) -> Vec<Self> {
        let objects = row.object("objects");
        let list_at = |key: &&str| {
            row.get(key).or(objects.get(key)).map(Json::elements).filter(|list| !list.is_empty())
        };
        let mut found = Vec::new();
        for kind in &KINDS {
            let Some(list) = kind.keys.iter().find_map(list_at) else { continue };
            let length = list.len();
            let companions =
                kind.companions.iter().filter_map(list_at).filter(|other| other.len() == length);
            let mut seen = row.string("system").map_or(0, |text| text.matches(kind.mark).count());
            let mut owners = Vec::new();
            for (index, message) in messages.iter_mut().enumerate() {
                let first = seen;
                for part in &mut message.parts {
                    let marks = marks_in(part, kind);
                    seen += marks;
                    part.is_fixed |= marks > 0;
                    // A box names its image by number, or else is in the first.
                    if marks > 0 && kind.mark == IMAGE && objects.first_of(&["bbox"]).is_some() {
                        part.standing = Standing::Needed;
                    }
                }
                if seen > first {
                    owners.push((index, first..seen));
                }
            }
            if seen > 0 {
                found.push(Self { lists: companions.chain([list]).collect(), owners });
            }
        }
        found
    }

    /// Removes the entries of the messages that `draft` removes.
    pub fn write(&self, draft: &Draft, splices: &mut Splices<'_>) {
        let mut edits = vec![ElementEdit::default(); self.lists.first().map_or(0, Vec::len)];
        for (_, own) in self.owners.iter().filter(|(message, _)| draft.removes(*message)) {
            edits.iter_mut().take(own.end).skip(own.start).for_each(|edit| edit.is_removed = true);
        }
        for list in &self.lists {
            splices.edit_array(list, edits.iter().cloned());
        }
    }
}

/// An image with no data of its own is a mark too, as TRL writes them.
fn marks_in(part: &Part<'_>, kind: &Kind) -> usize {
    let is_placeholder = |part: &&Part<'_>| {
        let is_bare = part.media.as_ref().is_some_and(|media| media.data.is_blank());
        is_bare && kind.mark == IMAGE && part.kind == PartKind::Image
    };
    part.text().matches(kind.mark).count()
        + part.attachments.iter().chain([part]).filter(is_placeholder).count()
}
