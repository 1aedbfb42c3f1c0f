//! Edits as byte ranges of the source. What no splice covers is copied.

use std::io::{self, Write};
use std::ops::Range;

use super::Json;
use super::span::Span;
use crate::format::BYTE_ORDER_MARK;
use crate::text::{escapes, shared_bytes};

pub(crate) struct Splices<'a> {
    source: &'a [u8],
    edits: Vec<(Range<usize>, String)>,
    /// The end of the last removal that leaves nothing before it on its line.
    line_cleared_to: usize,
}

/// What becomes of one element of a list.
#[derive(Clone, Default)]
pub(crate) struct ElementEdit {
    pub inserted_before: Option<String>,
    pub is_removed: bool,
}

impl<'a> Splices<'a> {
    pub fn new(source: &'a [u8]) -> Self {
        Self { source, edits: Vec::new(), line_cleared_to: 0 }
    }

    /// `json` with the edits that `edit` makes.
    pub fn applied(json: &'a str, edit: impl FnOnce(&mut Self)) -> io::Result<String> {
        let mut splices = Self::new(json.as_bytes());
        edit(&mut splices);
        splices.into_string()
    }

    pub fn into_string(self) -> io::Result<String> {
        let mut edited = Vec::new();
        self.write(&mut edited)?;
        String::from_utf8(edited).map_err(io::Error::other)
    }

    /// Gives `object` the `key` with this `json`. None if it is no object, or has a value there.
    pub fn add_member(&mut self, object: Json<'_>, key: &str, json: &str) -> Option<()> {
        let fields = object.fields();
        let (_, last) = fields.members().next_back()?;
        match fields.members().rfind(|(name, _)| *name == key) {
            Some((_, null @ Json("null"))) => self.replace(null.0, json.to_owned()),
            Some(_) => return None,
            None => {
                let end = self.span(last.0).end;
                self.edits.push((end..end, format!(r#","{key}":{json}"#)));
            }
        }
        Some(())
    }

    /// Removes the members of `object` that have one of these `keys`.
    pub fn remove_members(&mut self, object: Json<'_>, keys: &[&str]) {
        let mut members = Vec::new();
        let mut edits = Vec::new();
        for (key, value) in object.fields().members() {
            // From the quote before its key.
            let member =
                Span::of(key, object.0).start.saturating_sub(1)..Span::of(value.0, object.0).end;
            members.push(Json(object.0.get(member).unwrap_or_default()));
            edits.push(ElementEdit { inserted_before: None, is_removed: keys.contains(&key) });
        }
        self.edit_array(&members, edits.into_iter());
    }

    /// Replaces a `slice` of the source.
    pub fn replace(&mut self, slice: &str, json: String) {
        self.edits.push((self.span(slice).range(), json));
    }

    /// Makes `string` say `text`. The start and the end that the two share keep their bytes.
    pub fn set_string(&mut self, string: Json<'_>, text: &str) {
        let Some(raw) = string.escaped() else {
            return self.replace(string.0, escapes::quote(text));
        };
        let old = escapes::unescape(raw);
        let head = shared_bytes(old.chars(), text.chars());
        let tail = shared_bytes(old[head..].chars().rev(), text[head..].chars().rev());
        let start = self.span(raw).start;
        let [from, to] = [head, old.len() - tail].map(|at| start + escapes::raw_offset(raw, at));
        self.edits.push((from..to, escapes::escape(&text[head..text.len() - tail])));
    }

    /// Removes and inserts elements of an array, keeping its own commas and layout.
    pub fn edit_array(&mut self, elements: &[Json<'_>], edits: impl Iterator<Item = ElementEdit>) {
        let separator = self.separator(elements);
        let mut previous_end = None;
        let mut has_written = false;
        for (element, edit) in elements.iter().zip(edits) {
            let element = self.span(element.0);
            let gap = previous_end.replace(element.end).unwrap_or(element.start)..element.start;
            if let Some(new) = edit.inserted_before {
                let before = if has_written { &*separator } else { "" };
                let after = if gap.is_empty() && !edit.is_removed { &*separator } else { "" };
                self.edits.push((gap.start..gap.start, [before, &new, after].concat()));
                has_written = true;
            }
            if edit.is_removed {
                self.remove(gap.start..element.end);
            } else if !has_written {
                // It has become the first, so the comma before it goes.
                has_written = true;
                self.edits.push((gap, String::new()));
            }
        }
    }

    /// Puts `new` in place of the first `count` of an array's `elements`, in its own layout.
    pub fn replace_elements(&mut self, elements: &[Json<'_>], count: usize, new: &[&str]) {
        let old = elements.get(..count).unwrap_or(elements);
        if let (Some(first), Some(last)) = (old.first(), old.last()) {
            let range = self.span(first.0).start..self.span(last.0).end;
            self.edits.push((range, new.join(&self.separator(elements))));
        }
    }

    /// Adds `json` as the last element of `array`, in which `keeps_any` other stays.
    pub fn append_element(&mut self, array: Json<'_>, json: &str, keeps_any: bool) {
        let elements = array.elements();
        let end =
            elements.last().map_or(self.span(array.0).start + 1, |last| self.span(last.0).end);
        let separator = if keeps_any { self.separator(&elements) } else { String::new() };
        self.edits.push((end..end, separator + json));
    }

    /// Removes a record with its line, or inserts a line before it.
    pub fn edit_line(&mut self, record: Json<'_>, edit: ElementEdit) {
        let record = self.span(record.0);
        let is_blank = |byte: &&u8| b" \t\r".contains(byte);
        let before = self.source.get(self.line_cleared_to..record.start).unwrap_or_default();
        let (before, indent) =
            before.split_at(before.len() - before.iter().rev().take_while(is_blank).count());
        let start = record.start - indent.len();
        if let Some(new) = edit.inserted_before {
            self.edits.push((start..start, new + line_end_of(self.source)));
        }
        if !edit.is_removed {
            return;
        }
        let mut end = record.end;
        let before = before.strip_suffix(BYTE_ORDER_MARK).unwrap_or(before);
        if before.last().is_none_or(|&last| last == b'\n') {
            end += self.source[end..].iter().take_while(is_blank).count();
            end += usize::from(self.source.get(end) == Some(&b'\n'));
            self.line_cleared_to = end;
        }
        self.remove(start..end);
    }

    /// Removals that follow each other are one edit, since a fold can make very many.
    fn remove(&mut self, range: Range<usize>) {
        match self.edits.last_mut() {
            Some((last, text)) if last.end == range.start && text.is_empty() => {
                last.end = range.end
            }
            _ => self.edits.push((range, String::new())),
        }
    }

    pub fn write(mut self, out: &mut dyn Write) -> io::Result<()> {
        self.edits.sort_by_key(|(range, _)| (range.start, range.end));
        let mut at = 0;
        for (range, text) in &self.edits {
            let copied = self.source.get(at..range.start);
            out.write_all(copied.ok_or_else(|| io::Error::other("two edits overlap"))?)?;
            out.write_all(text.as_bytes())?;
            at = range.end;
        }
        out.write_all(self.source.get(at..).unwrap_or_default())
    }

    fn separator(&self, elements: &[Json<'_>]) -> String {
        let [first, second, ..] = elements else { return ",".to_owned() };
        let between = &self.source[self.span(first.0).end..self.span(second.0).start];
        String::from_utf8_lossy(between).into_owned()
    }

    pub fn span(&self, slice: &str) -> Span {
        Span::of(slice, self.source)
    }
}

/// What ends the first line of `source`, and so any line that is added to it.
pub(crate) fn line_end_of(source: &[u8]) -> &'static str {
    let first = memchr::memchr(b'\n', source).unwrap_or(0);
    if source[..first].ends_with(b"\r") { "\r\n" } else { "\n" }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spliced(source: &str, edit: impl FnOnce(&mut Splices<'_>, Json<'_>)) -> String {
        let mut splices = Splices::new(source.as_bytes());
        edit(&mut splices, Json(source));
        let mut out = Vec::new();
        splices.write(&mut out).unwrap();
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn every_mix_of_removal_and_insertion_leaves_the_right_array() {
        for choice in 0..64 {
            let edit = |index: usize| ElementEdit {
                is_removed: choice >> (2 * index) & 1 == 1,
                inserted_before: (choice >> (2 * index) & 2 == 2).then(|| format!("1{index}")),
            };
            let expected: Vec<String> = (0..3)
                .flat_map(|at| {
                    [edit(at).inserted_before, (!edit(at).is_removed).then(|| at.to_string())]
                })
                .flatten()
                .collect();
            let edited = spliced("[ 0, 1, 2 ]", |splices, array| {
                splices.edit_array(&array.elements(), (0..3).map(edit));
            });
            assert_eq!(edited, format!("[ {} ]", expected.join(", ")));
        }
    }

    #[test]
    fn a_removed_record_leaves_no_blank_line() {
        let cases = [
            ("1\n  2 \r\n3\n", "2", "1\n3\n"),
            ("1\n\t2 3\n4\n", "23", "1\n4\n"),
            ("1 2 3\n", "2", "1 3\n"),
            ("1 2\n3\n", "2", "1\n3\n"),
            ("\u{feff}1\n2\n", "1", "\u{feff}2\n"),
        ];
        for (source, removed, expected) in cases {
            let edited = spliced(source, |splices, _| {
                for record in source.matches(|letter: char| letter.is_ascii_digit()) {
                    let is_removed = removed.contains(record);
                    splices
                        .edit_line(Json(record), ElementEdit { is_removed, inserted_before: None });
                }
            });
            assert_eq!(edited, expected);
        }
    }

    #[test]
    fn the_ends_of_a_string_keep_their_escapes() {
        let edited = spliced(r#""\u00e9\ud83d middle \/\ud83d\ude00""#, |splices, string| {
            splices.set_string(string, "é\u{fffd} \"é\" /😀");
        });
        assert_eq!(edited, r#""\u00e9\ud83d \"é\" \/\ud83d\ude00""#);
    }
}
