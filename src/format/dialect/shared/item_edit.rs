//! Splicing a draft's changes into the sites of a message's parts.

use super::site::{MessageSite, Site, streams, text_element, text_of_element};
use crate::format::json::{ElementEdit, Json, Splices};
use crate::transcript::{Change, Message, MessageEdit, Part, Replacement};

/// The changes to the messages that share some items. Each list among them is edited once.
pub(crate) struct ItemEdit<'e, 's, 'a> {
    /// The type of new text elements.
    kind: &'e str,
    splices: &'e mut Splices<'s>,
    /// Elements that go, each after its list.
    removed: Vec<(Json<'a>, Json<'a>)>,
    /// A list with a new first element, or a new last one.
    extended: Option<(Json<'a>, Option<String>, Option<String>)>,
}

impl<'e, 's, 'a> ItemEdit<'e, 's, 'a> {
    pub fn new(kind: &'e str, splices: &'e mut Splices<'s>) -> Self {
        Self { kind, splices, removed: Vec::new(), extended: None }
    }

    pub fn add(&mut self, site: &MessageSite<'a>, message: &Message<'_>, edit: &MessageEdit) {
        if edit.is_removed {
            return site.own.iter().for_each(|&own| self.remove(own));
        }
        for (&index, change) in &edit.parts {
            match (site.parts.get(index), message.parts().get(index), change) {
                (Some(&site), Some(part), Change::Rewrite(new)) => self.rewrite(site, part, new),
                (Some(&site @ Site::Element { .. }), _, Change::Remove) => self.remove(site),
                (Some(Site::Element { element, .. }), _, Change::Marker(marker)) => {
                    self.splices.replace(element.0, text_element(self.kind, marker));
                }
                _ => {}
            }
        }
        let [first, last] = [&edit.prepended, &edit.appended]
            .map(|text| text.as_ref().map(|text| text_element(self.kind, text)));
        if let Some(list) = site.list.filter(|_| first.is_some() || last.is_some()) {
            self.extended = Some((list, first, last));
        }
    }

    fn remove(&mut self, site: Site<'a>) {
        match site {
            Site::Element { list, element, .. } => self.removed.push((list, element)),
            Site::String(string) => self.splices.set_string(string, ""),
            _ => {}
        }
    }

    fn rewrite(&mut self, site: Site<'a>, part: &Part<'_>, new: &Replacement) {
        let kind = self.kind;
        let splices = &mut *self.splices;
        match site {
            Site::String(string) | Site::Element { string: Some(string), .. } => {
                splices.set_string(string, &new.text);
            }
            Site::Output { content, copy } => {
                match super::content::is_part_list(content) {
                    true => write_pieces(content, text_of_element, new, kind, splices),
                    false => splices.set_string(content, &new.text),
                }
                if let Some(copy) = copy {
                    write_copy(copy, &part.text(), &new.text, splices);
                }
            }
            Site::Headed { list, heading, string } => {
                splices.set_string(string, &new.text);
                self.removed.push((list, heading));
            }
            Site::Pieces { list, text_of } => write_pieces(list, text_of, new, kind, splices),
            Site::Streams(list) => {
                for (nth, stream) in streams(list).into_iter().enumerate() {
                    splices.set_string(stream, if nth == 0 { &new.text } else { "" });
                }
            }
            Site::Data(value) => splices.replace(value.0, new.text.clone()),
            Site::Fixed | Site::Element { .. } => {}
        }
    }

    pub fn finish(mut self) {
        let start = |json: &Json<'_>| self.splices.span(json.0).start;
        self.removed.sort_by_key(|(list, element)| (start(list), start(element)));
        let mut groups: Vec<_> =
            self.removed.chunk_by(|left, right| same(left.0, right.0)).collect();
        if let Some((list, mut first, mut last)) = self.extended {
            if list.is_empty() {
                let both = [first.take(), last].into_iter().flatten();
                last = both.reduce(|first, last| first + "," + &last);
            }
            let own = groups.iter().position(|group| same(group[0].0, list));
            edit_list(list, own.map_or(&[], |own| groups.remove(own)), first, self.splices);
            if let Some(last) = last {
                self.splices.append_element(list, &last, !list.is_empty());
            }
        }
        for group in groups {
            edit_list(group[0].0, group, None, self.splices);
        }
    }
}

fn same(left: Json<'_>, right: Json<'_>) -> bool {
    std::ptr::eq(left.0, right.0)
}

/// `removed` is in the order of the list.
fn edit_list(
    list: Json<'_>,
    removed: &[(Json<'_>, Json<'_>)],
    mut first: Option<String>,
    splices: &mut Splices<'_>,
) {
    let elements = list.elements();
    let mut removed = removed.iter().peekable();
    let edits = elements.iter().map(|&element| ElementEdit {
        inserted_before: first.take(),
        is_removed: removed.next_if(|&&(_, gone)| same(gone, element)).is_some(),
    });
    splices.edit_array(&elements, edits);
}

/// An output that was a list keeps its first text element, with any marks on it, for the new text.
fn write_pieces(
    list: Json<'_>,
    text_of: for<'e> fn(Json<'e>) -> Option<Json<'e>>,
    new: &Replacement,
    kind: &str,
    splices: &mut Splices<'_>,
) {
    let elements = list.elements();
    let strings: Vec<_> = elements.iter().map(|&element| text_of(element)).collect();
    let first_text = strings.iter().position(|text| text.is_some_and(|text| text.is_string()));
    let mut new_element = first_text.is_none().then(|| text_element(kind, &new.text));
    let edits = strings.iter().enumerate().map(|(index, string)| ElementEdit {
        inserted_before: new_element.take(),
        is_removed: Some(index) != first_text && (string.is_some() || new.drops_attachments),
    });
    splices.edit_array(&elements, edits);
    if let Some(string) = first_text.and_then(|first| strings[first]) {
        splices.set_string(string, &new.text);
    }
}

/// The copy gets the new text, less whatever the harness wrapped around it in the output.
fn write_copy(copy: Json<'_>, old_output: &str, new_output: &str, splices: &mut Splices<'_>) {
    let Some(old) = copy.string() else { return };
    let (opening, closing) = old_output.split_once(&*old).unwrap_or(("", ""));
    let new = new_output.strip_prefix(opening).unwrap_or(new_output);
    let new = new.strip_suffix(closing).unwrap_or(new);
    if new.len() < old.len() {
        splices.set_string(copy, new);
    }
}
