//! Shortening an output that is a JSON value, and no string. Whoever reads it next may check it
//! against a schema, so the cuts are inside it: long strings lose lines, and long lists lose items.
//! Every key stays, and every value keeps its type.

use std::ops::Range;

use super::cut::{self, MARKER_TOKENS};
use super::gaps;
use super::segments::HUGE_LINE;
use crate::text::json_walk::Walk;
use crate::text::{boundary_before, escapes};
use crate::tokens::TokenCounter;

/// A string of up to this many bytes may be a name or a state, and stays.
const SHORT_STRING: usize = 80;
/// A list of up to this many items may be a tuple, and loses none.
const SHORT_LIST: usize = 4;
/// What is nested deeper stays as it is.
const DEEPEST: usize = 32;

/// A value to shorten, as JSON without white space.
#[derive(Clone, Copy)]
pub(crate) struct Data<'d> {
    pub json: &'d str,
    /// Its reader is known to check it. A string that may have a set form, such as an id or a URL,
    /// then stays, and so does a list in which no string can take a marker.
    pub is_checked: bool,
    /// The number of its turn.
    pub turn: usize,
}

impl Data<'_> {
    /// The least of it that has all of the `kept` byte ranges, which ascend.
    pub fn keep_ranges(self, kept: &[Range<usize>]) -> String {
        let mut writer = Writer { data: self, kept, shortened: String::new() };
        writer.value(0..self.json.len(), 0);
        writer.shortened
    }

    /// Its head and tail within `most` of its `tokens`, or the least of it; and their count.
    pub fn head_and_tail(
        self,
        tokens: usize,
        most: usize,
        counter: &dyn TokenCounter,
    ) -> (String, usize) {
        let length = self.json.len();
        let room = most.saturating_sub(MARKER_TOKENS) as f64;
        let mut bytes = (length as f64 * (room / tokens.max(1) as f64).min(1.0)) as usize;
        loop {
            let shortened = self.keep_ranges(&[0..bytes - bytes / 2, length - bytes / 2..length]);
            let count = counter.count(&shortened);
            if bytes == 0 || count <= most {
                return (shortened, count);
            }
            bytes = (bytes as f64 * (room / count as f64).min(1.0) * 0.9) as usize;
        }
    }
}

struct Writer<'w> {
    data: Data<'w>,
    kept: &'w [Range<usize>],
    shortened: String,
}

impl Writer<'_> {
    fn value(&mut self, span: Range<usize>, depth: usize) {
        let json = self.data.json.get(span.clone()).unwrap_or_default();
        let is_kept_whole =
            self.kept_in(&span).any(|kept| kept.start <= span.start && span.end <= kept.end);
        match json.bytes().next() {
            _ if is_kept_whole || json.len() <= SHORT_STRING || depth > DEEPEST => {
                self.shortened.push_str(json);
            }
            Some(b'"') => self.string(span, json),
            Some(b'{') => self.object(span, depth),
            Some(b'[') => self.list(span, depth),
            _ => self.shortened.push_str(json),
        }
    }

    fn object(&mut self, span: Range<usize>, depth: usize) {
        let mut written = span.start;
        // Keys and values alternate.
        for value in self.inner_spans(&span).into_iter().skip(1).step_by(2) {
            self.shortened.push_str(&self.data.json[written..value.start]);
            written = value.end;
            self.value(value, depth + 1);
        }
        self.shortened.push_str(&self.data.json[written..span.end]);
    }

    fn list(&mut self, span: Range<usize>, depth: usize) {
        let items = self.inner_spans(&span);
        self.shortened.push('[');
        let mut next = 0;
        while let Some(item) = items.get(next) {
            if next > 0 {
                self.shortened.push(',');
            }
            let start = self.shortened.len();
            self.value(item.clone(), depth + 1);
            next += 1;
            let may_cut = items.len() > SHORT_LIST && self.can_mark(start);
            let is_unwanted = |item: &&Range<usize>| may_cut && self.kept_in(item).next().is_none();
            let gone = items[next..].iter().take_while(is_unwanted).count();
            if gone > 0 {
                let gap = &self.data.json[items[next].start..items[next + gone - 1].end];
                // A marker would cost more than a very short gap.
                if gap.len() > SHORT_STRING || next + gone < items.len() || gone > SHORT_LIST {
                    self.mark(start, &gaps::item_marker(gap, gone, self.data.turn));
                    next += gone;
                }
            }
        }
        self.shortened.push(']');
    }

    /// Whether a marker can follow the item that was written from `start` on.
    fn can_mark(&self, start: usize) -> bool {
        !self.data.is_checked || longest_free_text(&self.shortened[start..]).is_some()
    }

    /// Among strings the marker is one more. Among objects it ends a text of the one before it, so
    /// that all items still have one shape.
    fn mark(&mut self, start: usize, marker: &str) {
        let item = &self.shortened[start..];
        match longest_free_text(item).filter(|_| !item.starts_with('"')) {
            Some(text) => self.shortened.insert_str(start + text.end, &format!(" {marker}")),
            None => self.shortened.extend([",", &escapes::quote(marker)]),
        }
    }

    fn string(&mut self, span: Range<usize>, json: &str) {
        let raw = json.get(1..json.len() - 1).unwrap_or_default();
        let is_wanted = self.kept_in(&span).next().is_some();
        if (is_wanted && raw.len() <= HUGE_LINE) || (self.data.is_checked && !is_free_text(raw)) {
            return self.shortened.push_str(json);
        }
        let text = escapes::unescape(raw);
        let in_text = |offset: usize| {
            let before = &raw[..boundary_before(raw, offset.saturating_sub(span.start + 1))];
            escapes::unescape(before).len()
        };
        let lines = self
            .kept_in(&span)
            .map(|kept| cut::whole_lines(&text, in_text(kept.start)..in_text(kept.end)));
        let shortened =
            escapes::quote(&gaps::keep_ranges(&text, &Vec::from_iter(lines), self.data.turn));
        self.shortened.push_str(if shortened.len() < json.len() { &shortened } else { json });
    }

    /// The kept ranges that have some of `span`.
    fn kept_in(&self, span: &Range<usize>) -> impl Iterator<Item = &Range<usize>> {
        let later = &self.kept[self.kept.partition_point(|kept| kept.end <= span.start)..];
        later.iter().take_while(|kept| kept.start < span.end).filter(|kept| !kept.is_empty())
    }

    /// The items of the list at `span`, or the keys and values of the object.
    fn inner_spans(&self, span: &Range<usize>) -> Vec<Range<usize>> {
        let mut walk = Walk::new(&self.data.json[span.start + 1..span.end]);
        let mut spans = Vec::new();
        while let Some(value) = walk.value() {
            let end = span.start + 1 + walk.offset();
            spans.push(end - value.len()..end);
        }
        spans
    }
}

/// Where the longest string among the values of `json` is that may hold any text, without its quotes.
fn longest_free_text(json: &str) -> Option<Range<usize>> {
    let mut longest = None::<Range<usize>>;
    let mut at = 0;
    while let Some(quote) = json.get(at..).and_then(|rest| rest.find('"')) {
        let start = at + quote + 1;
        let end = start + escapes::string_length(&json[start..]);
        at = end + 1;
        let is_value = json.get(at..).is_some_and(|rest| !rest.starts_with(':'));
        let is_longer = longest.as_ref().is_none_or(|longest| end - start > longest.len());
        if is_value && is_longer && is_free_text(&json[start..end]) {
            longest = Some(start..end);
        }
    }
    longest
}

/// Whether `raw` is prose, code or a path, and not one of a few states, an id, a URL or base64.
fn is_free_text(raw: &str) -> bool {
    let has_words =
        raw.len() >= 16 && (raw.contains(' ') || raw.contains("\\n") || !raw.is_ascii());
    let is_path = raw.contains('/') && raw.contains('.') && !raw.contains(':');
    has_words || is_path
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn least(value: &Value, is_checked: bool) -> Value {
        let json = value.to_string();
        serde_json::from_str(&Data { json: &json, is_checked, turn: 7 }.keep_ranges(&[])).unwrap()
    }

    #[test]
    fn keys_types_and_short_values_stay() {
        let hits = vec![json!({"id": "a1", "title": "The rounding bug, again", "score": 0.5}); 30];
        let value =
            json!({"ok": true, "state": "done", "log": "a line\n".repeat(90), "hits": hits});
        let title = "The rounding bug, again [turn 7: 29 items cut]";
        let hits = json!([{"id": "a1", "title": title, "score": 0.5}]);
        let expected =
            json!({"ok": true, "state": "done", "log": "[turn 7: 90 lines cut]", "hits": hits});
        assert_eq!(least(&value, true), expected);
        assert_eq!(least(&expected, true), expected);
    }

    #[test]
    fn what_may_have_a_set_form_stays_where_it_is_checked() {
        let value = json!({"ids": Vec::from_iter(1000..1100), "png": "QUJD".repeat(100)});
        assert_eq!(least(&value, true), value);
        let expected =
            json!({"ids": [1000, "[turn 7: 99 items cut]"], "png": "[turn 7: 400 chars cut]"});
        assert_eq!(least(&value, false), expected);
    }
}
