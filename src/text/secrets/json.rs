//! Searching the strings of JSON as a reader would see them, however deeply they are quoted, and
//! giving each find's place in the bytes.

use std::ops::Range;

use super::{Found, Secret};
use crate::text::escapes::{raw_offset, string_length, unescape};

/// Arguments are JSON in a string, in messages that may be one too.
const MOST_NESTING: usize = 4;
/// A string of base64 that is this long is an image or a signature.
const LEAST_BLOB: usize = 600;

/// Gives the secrets of a text, which is the value of a key.
type Search<'s> = &'s dyn Fn(&str, &str) -> Vec<Secret>;

pub(super) fn search(json: &[u8], search: Search<'_>) -> Vec<Found> {
    let (mut found, mut start) = (Vec::new(), 0);
    // No string spans lines, so a torn one costs only its own.
    for line in json.split_inclusive(|&byte| byte == b'\n') {
        let shifted =
            |it: Found| Found { range: start + it.range.start..start + it.range.end, ..it };
        match str::from_utf8(line) {
            Ok(line) => found.extend(in_json(line, search, 0).into_iter().map(shifted)),
            Err(_) => {
                let marks = line
                    .utf8_chunks()
                    .map(|it| it.valid().to_owned() + &"?".repeat(it.invalid().len()));
                found
                    .extend(in_json(&String::from_iter(marks), search, 0).into_iter().map(shifted));
            }
        }
        start += line.len();
    }
    found
}

fn in_json(json: &str, search: Search<'_>, depth: usize) -> Vec<Found> {
    let (mut found, mut at, mut key) = (Vec::new(), 0, "");
    while at < json.len() {
        let quote = json[at..].find('"').map_or(json.len(), |quote| at + quote);
        let between = json[at..quote].trim();
        if between.bytes().any(|byte| !b"{}[],:.+-0123456789Eaeflnrstu \t\r\n".contains(&byte)) {
            found.extend(
                in_text(&json[at..quote], "", search)
                    .into_iter()
                    .map(|it| moved(it, |offset| at + offset)),
            );
        }
        let Some(inside) = json.get(quote + 1..) else { break };
        let raw = &inside[..string_length(inside)];
        at = (quote + raw.len() + 2).min(json.len());
        let own_key = if between == ":" { key } else { "" };
        key = raw;
        // The keys of a transcript are its format.
        if depth == 0 && json[at..].trim_start().starts_with(':') {
            continue;
        }
        let mut within = in_string(&unescape(raw), own_key, search, depth);
        within.sort_by_key(|it| it.range.start);
        let (mut decoded, mut written) = (0, 0);
        for it in within {
            written += raw_offset(&raw[written..], it.range.start - decoded);
            decoded = it.range.start;
            let start = quote + 1 + written;
            found.push(Found {
                range: start..start + raw_offset(&raw[written..], it.range.len()),
                ..it
            });
        }
    }
    found
}

fn in_string(text: &str, key: &str, search: Search<'_>, depth: usize) -> Vec<Found> {
    let is_json = || serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok();
    let data =
        text.strip_prefix("data:").and_then(|it| it.split_once(";base64,")).map_or(text, |it| it.1);
    let is_digit = |byte: u8| byte.is_ascii_alphanumeric() || b"+/=_-".contains(&byte);
    if depth < MOST_NESTING && text.trim_start().starts_with(['{', '[']) && is_json() {
        in_json(text, search, depth + 1)
    } else if data.len() >= LEAST_BLOB && data.bytes().all(is_digit) {
        Vec::new()
    } else {
        in_text(text, key, search)
    }
}

fn in_text(text: &str, key: &str, search: Search<'_>) -> Vec<Found> {
    let found = |(range, kind): (Range<usize>, _)| Found {
        value: text[range.clone()].to_owned(),
        range,
        kind,
    };
    search(text, key).into_iter().map(found).collect()
}

fn moved(found: Found, to: impl Fn(usize) -> usize) -> Found {
    Found { range: to(found.range.start)..to(found.range.end), ..found }
}
