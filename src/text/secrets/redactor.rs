//! Gathering the secrets of a transcript, and giving each its placeholder.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};
use regex::Regex;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    Content, Counts, Found, PATTERN, PLACEHOLDER, Secret, assignments, built_in, colours, encoded,
    json, places, values, vendors,
};

static PLACEHOLDERS: LazyLock<Regex> =
    LazyLock::new(|| built_in(&format!("{PLACEHOLDER}(?:[0-9a-f]{{6}}|[0-9]+)")));

#[derive(Debug, Default)]
pub(crate) struct Redactor {
    own_patterns: Vec<Regex>,
}

/// Gives each secret of one transcript a number, which says nothing of its value.
struct Numbers<'f> {
    given: FxHashMap<&'f str, usize>,
    /// Those of the placeholders that the transcript already has.
    taken: FxHashSet<usize>,
    last: usize,
}

impl Redactor {
    pub fn new(own_patterns: &[String]) -> Result<Self, regex::Error> {
        let own_patterns = own_patterns.iter().map(|pattern| Regex::new(pattern));
        Ok(Self { own_patterns: own_patterns.collect::<Result<_, _>>()? })
    }

    /// The secrets in the strings of `json`, which may be damaged, in order. One that is found in
    /// one place is then found in all.
    pub fn find(&self, json: &[u8]) -> Vec<Found> {
        let plain = self.find_plain(json);
        self.find_with_repeats(json, &plain).unwrap_or(plain)
    }

    /// `json` with a placeholder for each secret, if it has any. They are added to `counts`.
    pub fn redact(&self, json: &[u8], counts: &mut Counts) -> Option<Vec<u8>> {
        self.redact_as_part_of(None, json, counts)
    }

    /// The same for `json` that was made from `whole`, whose secrets keep their numbers in it.
    pub fn redact_as_part_of(
        &self,
        whole: Option<&[u8]>,
        json: &[u8],
        counts: &mut Counts,
    ) -> Option<Vec<u8>> {
        let mut known = whole.map(|whole| self.find_plain(whole)).unwrap_or_default();
        let first_own = known.len();
        known.extend(self.find_plain(json));
        let with_repeats = self.find_with_repeats(json, &known);
        let found = with_repeats.as_deref().unwrap_or(&known[first_own..]);
        if found.is_empty() {
            return None;
        }
        // Repeats come last, so that a transcript that grows keeps its numbers.
        let mut numbers = Numbers::around(whole.unwrap_or(json));
        for (_, value) in known.iter().flat_map(Found::secrets) {
            numbers.of(value);
        }
        Some(replaced(json, found, &mut numbers, counts))
    }

    fn find_plain(&self, json: &[u8]) -> Vec<Found> {
        json::search(json, &|text, key| merged(text, self.in_text(text, key)))
    }

    /// All that is in `json`, if any of the `known` secrets is worth looking for everywhere.
    fn find_with_repeats(&self, json: &[u8], known: &[Found]) -> Option<Vec<Found>> {
        let mut kinds = BTreeMap::new();
        for (kind, value) in known.iter().flat_map(Found::secrets) {
            if kind != PATTERN && values::is_distinct(value) {
                kinds.entry(value).or_insert(kind);
            }
        }
        if kinds.is_empty() {
            return None;
        }
        let mut builder = AhoCorasick::builder();
        let finder = builder.match_kind(MatchKind::LeftmostLongest).build(kinds.keys()).ok()?;
        let kinds = Vec::from_iter(kinds.into_values());
        Some(json::search(json, &|text, key| {
            let mut secrets = self.in_text(text, key);
            secrets.extend(finder.find_iter(text).map(|hit| (hit.range(), kinds[hit.pattern()])));
            merged(text, secrets)
        }))
    }

    /// `key` is the name that `text` is the value of in JSON, and none if `text` is itself a key.
    fn in_text(&self, text: &str, key: Option<&str>) -> Vec<Secret> {
        let mut secrets = vendors::find(text);
        // Keys are a transcript's format, which a loose pattern would break.
        let Some(key) = key else { return secrets };
        match colours::Plain::of(text) {
            None => secrets.extend(self.by_context(text, key)),
            Some(plain) => {
                let mut found = vendors::find(&plain.text);
                found.extend(self.by_context(&plain.text, key));
                secrets.extend(found.into_iter().map(|(range, kind)| (plain.source(range), kind)));
            }
        }
        secrets
    }

    fn by_context(&self, text: &str, key: &str) -> Vec<Secret> {
        let mut secrets = places::find(text, key);
        secrets.extend(assignments::find(text, key));
        for captures in self.own_patterns.iter().flat_map(|pattern| pattern.captures_iter(text)) {
            secrets.extend(captures.get(1).or(captures.get(0)).map(|hit| (hit.range(), PATTERN)));
        }
        secrets
    }
}

impl<'f> Numbers<'f> {
    fn around(json: &[u8]) -> Self {
        let number_at = |start: usize| {
            let rest = &json[start + PLACEHOLDER.len()..];
            let digits = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
            str::from_utf8(&rest[..digits]).ok()?.parse().ok()
        };
        let taken = memchr::memmem::find_iter(json, PLACEHOLDER).filter_map(number_at).collect();
        Self { given: FxHashMap::default(), taken, last: 0 }
    }

    fn of(&mut self, value: &'f str) -> usize {
        *self.given.entry(value).or_insert_with(|| {
            self.last += 1;
            while self.taken.contains(&self.last) {
                self.last += 1;
            }
            self.last
        })
    }
}

fn replaced<'f>(
    bytes: &[u8],
    found: &'f [Found],
    numbers: &mut Numbers<'f>,
    counts: &mut Counts,
) -> Vec<u8> {
    let mut redacted = Vec::with_capacity(bytes.len());
    let mut at = 0;
    for Found { range, content } in found {
        redacted.extend(&bytes[at..range.start]);
        let text = match content {
            Content::Secret { kind, value } => {
                *counts.entry((*kind).to_owned()).or_default() += 1;
                format!("{PLACEHOLDER}{}", numbers.of(value))
            }
            Content::Encoded { bytes, found } => {
                encoded::encode(&replaced(bytes, found, numbers, counts))
            }
        };
        redacted.extend(text.as_bytes());
        at = range.end;
    }
    redacted.extend(&bytes[at..]);
    redacted
}

/// The `secrets` of `text` in order, with those that overlap made one. What only looks like one, in
/// a placeholder or in an image, is left out.
fn merged(text: &str, mut secrets: Vec<Secret>) -> Vec<Secret> {
    if secrets.is_empty() {
        return secrets;
    }
    let mut harmless = encoded::media_in(text);
    harmless.extend(PLACEHOLDERS.find_iter(text).map(|hit| hit.range()));
    harmless.sort_by_key(|range| range.start);
    secrets.retain(|(range, _)| {
        let before = &harmless[..harmless.partition_point(|other| other.start <= range.start)];
        !range.is_empty() && before.last().is_none_or(|other| other.end < range.end)
    });
    secrets.sort_by_key(|(range, _)| (range.start, Reverse(range.end)));
    secrets.dedup_by(|(later, _), (earlier, _)| {
        let overlaps = later.start < earlier.end;
        if overlaps {
            earlier.end = earlier.end.max(later.end);
        }
        overlaps
    });
    secrets
}
