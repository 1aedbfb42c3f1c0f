//! Searching the strings of JSON as a reader would see them, however deeply they are quoted, and
//! giving each find's place in the bytes.

use std::ops::Range;

use super::{Content, Found, LONGEST_SECRET, PATTERN, Secret, encoded};
use crate::text::escapes::{raw_offset, string_length, unescape};

/// Arguments are JSON in a string, in messages that may be one too.
const MOST_NESTING: usize = 4;
/// A longer path would help nobody to find the place.
const MOST_STEPS: usize = 12;

/// Gives the secrets of a text in order. The text is the value of a key, or with none is a key.
type Search<'s> = &'s dyn Fn(&str, Option<&str>) -> Vec<Secret>;

pub(super) fn search(json: &[u8], search: Search<'_>) -> Vec<Found> {
    let mut found = Vec::new();
    let mut start = 0;
    // No string spans lines, so a torn one costs only its own.
    for line in json.split_inclusive(|&byte| byte == b'\n') {
        let in_line = match str::from_utf8(line) {
            Ok(line) => in_json(line, search, 0),
            Err(_) => {
                let chunks = line.utf8_chunks();
                let marked = chunks
                    .map(|chunk| chunk.valid().to_owned() + &"?".repeat(chunk.invalid().len()));
                in_json(&String::from_iter(marked), search, 0)
            }
        };
        found.extend(in_line.into_iter().map(|one| one.moved(start)));
        start += line.len();
    }
    found
}

fn in_json(json: &str, search: Search<'_>, depth: usize) -> Vec<Found> {
    let mut found = Vec::new();
    let mut at = 0;
    let mut key = "";
    let mut name = "";
    while at < json.len() {
        let quote = json[at..].find('"').map_or(json.len(), |quote| at + quote);
        let between = json[at..quote].trim();
        if between.bytes().any(|byte| !b"{}[],:.+-0123456789Eaeflnrstu \t\r\n".contains(&byte)) {
            let stray = in_text(&json[at..quote], Some(""), search);
            found.extend(stray.into_iter().map(|one| one.moved(at)));
        }
        let Some(inside) = json.get(quote + 1..) else { break };
        let raw = &inside[..string_length(inside)];
        at = (quote + raw.len() + 2).min(json.len());
        // The strings of a list share its key.
        if between.contains([']', '}', '{']) {
            key = "";
            name = "";
        }
        let text = unescape(raw);
        let within = if json[at..].trim_start().starts_with(':') {
            key = raw;
            in_text(&text, (depth > 0).then_some(""), search)
        } else {
            // Lists of headers and of variables give each as a name and a value.
            if key.eq_ignore_ascii_case("name") {
                name = raw;
            }
            let key = if key.eq_ignore_ascii_case("value") { name } else { key };
            in_string(&text, key, search, depth)
        };
        let mut decoded = 0;
        let mut written = 0;
        for one in within {
            written += raw_offset(&raw[written..], one.range.start - decoded);
            decoded = one.range.start;
            let start = quote + 1 + written;
            let end = start + raw_offset(&raw[written..], one.range.len());
            found.push(Found { range: start..end, ..one });
        }
    }
    found
}

fn in_string(text: &str, key: &str, search: Search<'_>, depth: usize) -> Vec<Found> {
    let is_json = || serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok();
    if depth < MOST_NESTING && text.trim_start().starts_with(['{', '[']) && is_json() {
        return in_json(text, search, depth + 1);
    } else if encoded::is_sealed(text, key) {
        return Vec::new();
    }
    let data = encoded::data_of(text);
    let is_blob = encoded::is_blob(data, if data.len() == text.len() { key } else { "data" });
    let mut found = Vec::new();
    if !is_blob || text.len() <= LONGEST_SECRET {
        found = in_text(text, Some(key), search);
    }
    if is_blob {
        // A token can be as long as a small image, but then it is all of the string.
        found.retain(|one| {
            one.range.len() == text.trim_end().len() && one.secrets()[0].0 != PATTERN
        });
    }
    if found.is_empty()
        && depth < MOST_NESTING
        && let Some(bytes) = encoded::decode(data)
    {
        let inside = encoded::texts_in(&bytes).into_iter().flat_map(|(start, text)| {
            in_string(text, "", search, depth + 1).into_iter().map(move |one| one.moved(start))
        });
        let inside = Vec::from_iter(inside);
        if !inside.is_empty() {
            let content = Content::Encoded { bytes, found: inside };
            found.push(Found { range: text.len() - data.len()..text.len(), content });
        }
    }
    found
}

fn in_text(text: &str, key: Option<&str>, search: Search<'_>) -> Vec<Found> {
    let found = |(range, kind): (Range<usize>, _)| Found {
        content: Content::Secret { kind, value: text[range.clone()].to_owned() },
        range,
    };
    search(text, key).into_iter().map(found).collect()
}

/// One step of the way to a value.
enum Step<'j> {
    Key(&'j str),
    Index(usize),
}

/// For each of `offsets`, which are in order, the field of `json` that it is in, as in
/// `messages.2.content`. With `has_records`, each line starts again.
pub(crate) fn paths_at(json: &[u8], offsets: &[usize], has_records: bool) -> Vec<String> {
    let mut steps = Vec::new();
    let mut at = 0;
    let mut paths = Vec::new();
    for &offset in offsets {
        while at <= offset && at < json.len() {
            match (json[at], steps.last_mut()) {
                (b'"', last) => {
                    let end = string_end(json, at + 1);
                    let is_key =
                        json[end..].iter().skip(1).find(|byte| **byte != b' ') == Some(&b':');
                    if let Some(Step::Key(key)) = last.filter(|_| is_key) {
                        *key = str::from_utf8(&json[at + 1..end]).unwrap_or_default();
                    }
                    at = end - usize::from(json.get(end) == Some(&b'\n'));
                }
                (b'{', _) => steps.push(Step::Key("")),
                (b'[', _) => steps.push(Step::Index(0)),
                (b'}' | b']', _) => drop(steps.pop()),
                (b',', Some(Step::Index(index))) => *index += 1,
                (b'\n', _) if has_records => steps.clear(),
                _ => {}
            }
            at += 1;
        }
        let words = steps.iter().take(MOST_STEPS).map(|step| match step {
            Step::Key(key) => crate::text::one_line(key, 60),
            Step::Index(index) => index.to_string(),
        });
        paths.push(Vec::from_iter(words).join("."));
    }
    paths
}

/// The closing quote of the string whose text starts at `at`, or the end of its line.
fn string_end(json: &[u8], mut at: usize) -> usize {
    while at < json.len() && !b"\"\n".contains(&json[at]) {
        at += if json[at] == b'\\' { 2 } else { 1 };
    }
    at.min(json.len())
}
