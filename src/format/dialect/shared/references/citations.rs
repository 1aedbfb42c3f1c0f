//! Citations name their source by its place among the documents, or the search results, of the whole
//! request. When a source goes, so do its citations, and those of later sources are renumbered.

use memchr::memmem;

use crate::format::json::{ElementEdit, Json, Object, Splices};

/// One way of numbering sources, as Anthropic and as Bedrock spell it.
struct Numbering {
    element_type: &'static str,
    element_key: &'static str,
    index_keys: [&'static str; 2],
}

const NUMBERINGS: [Numbering; 2] = [
    Numbering {
        element_type: "document",
        element_key: "document",
        index_keys: ["document_index", "documentIndex"],
    },
    Numbering {
        element_type: "search_result",
        element_key: "searchResult",
        index_keys: ["search_result_index", "searchResultIndex"],
    },
];
/// A fetched page is a document in a result in an element of a message.
const DEEPEST: usize = 3;

/// The sources of the messages so far.
#[derive(Default)]
pub(super) struct Sources {
    /// By numbering and by old index: the new index, if it stays.
    new_indices: [Vec<Option<usize>>; 2],
    kept: [usize; 2],
}

pub(super) fn may_be_in(json: &[u8]) -> bool {
    memmem::find(json, b"\"citations\"").is_some()
}

impl Sources {
    /// Notes the sources of the next message, and which of them it still has once it is `edited`.
    pub fn add(&mut self, message: Json<'_>, edited: Option<Json<'_>>) {
        for (nth, numbering) in NUMBERINGS.iter().enumerate() {
            let mut before = Vec::new();
            let mut after = Vec::new();
            numbering.find(&message.fields(), DEEPEST, &mut before);
            numbering.find(&edited.map(Json::fields).unwrap_or_default(), DEEPEST, &mut after);
            let mut after = after.into_iter().peekable();
            for source in before {
                if after.next_if(|kept| kept.0 == source.0).is_some() {
                    self.new_indices[nth].push(Some(self.kept[nth]));
                    self.kept[nth] += 1;
                } else {
                    self.new_indices[nth].push(None);
                }
            }
        }
    }

    /// `message` with citations that are right again, if any were not.
    pub fn renumbered(&self, message: &str) -> Option<String> {
        let has_lost = |nth: usize| self.kept[nth] < self.new_indices[nth].len();
        if !(has_lost(0) || has_lost(1)) || !may_be_in(message.as_bytes()) {
            return None;
        }
        let mut splices = Splices::new(message.as_bytes());
        for (_, element) in Json(message).fields().get("content")?.elements_with_fields() {
            let list =
                element.get("citations").or(element.object("citationsContent").get("citations"));
            let citations = list.map(Json::elements).unwrap_or_default();
            let mut edits = vec![ElementEdit::default(); citations.len()];
            for (citation, edit) in citations.iter().zip(&mut edits) {
                match self.index_in(&citation.fields()) {
                    Some((old, Some(new))) => splices.replace(old.0, new.to_string()),
                    Some((_, None)) => edit.is_removed = true,
                    None => {}
                }
            }
            splices.edit_array(&citations, edits.into_iter());
        }
        splices.into_string().ok()
    }

    /// The index that `citation` has, and the one that it should have.
    fn index_in<'a>(&self, citation: &Object<'a>) -> Option<(Json<'a>, Option<usize>)> {
        let places =
            Vec::from_iter(citation.object("location").members().map(|(_, place)| place.fields()));
        NUMBERINGS.iter().zip(&self.new_indices).find_map(|(numbering, new_indices)| {
            let old = places
                .iter()
                .chain([citation])
                .find_map(|place| place.first_of(&numbering.index_keys))?;
            Some((old, *new_indices.get(old.0.parse::<usize>().ok()?)?))
        })
    }
}

impl Numbering {
    fn find<'a>(&self, holder: &Object<'a>, depth: usize, found: &mut Vec<Json<'a>>) {
        let content = holder.get("content").or(holder.object("toolResult").get("content"));
        let Some(content) = content.filter(|_| depth > 0) else { return };
        for element in if content.is_array() { content.elements() } else { vec![content] } {
            let fields = element.fields();
            if fields.kind() == self.element_type || fields.get(self.element_key).is_some() {
                found.push(element);
            } else {
                self.find(&fields, depth - 1, found);
            }
        }
    }
}
