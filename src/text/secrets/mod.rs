//! Finding secrets in text and in JSON, and replacing them. [`vendors`] knows those that have a
//! form of their own, [`assignments`] those that only their name gives away, and a [`Redactor`]
//! uses both.

mod assignments;
mod json;
mod vendors;

use std::collections::BTreeMap;
use std::ops::Range;

use aho_corasick::{AhoCorasick, MatchKind};
use regex::Regex;

/// How each placeholder starts. It has nothing that JSON, a URL or a shell would have to escape.
const PLACEHOLDER: &str = "REDACTED_";
/// A shorter password is replaced only where it is named, since it may also be a word or a number.
const LEAST_REPEATED: usize = 8;

/// Where a secret is, and its kind.
pub(crate) type Secret = (Range<usize>, &'static str);
/// How many secrets there were of each kind.
pub(crate) type Counts = BTreeMap<String, usize>;

#[derive(Debug, Default)]
pub(crate) struct Redactor {
    own_patterns: Vec<Regex>,
}

/// A secret in JSON: where it is written, its kind, and its text.
pub(crate) struct Found {
    pub range: Range<usize>,
    pub kind: &'static str,
    value: String,
}

impl Redactor {
    pub fn new(own_patterns: &[String]) -> Result<Self, regex::Error> {
        let own_patterns = own_patterns.iter().map(|pattern| Regex::new(pattern));
        Ok(Self { own_patterns: own_patterns.collect::<Result<_, _>>()? })
    }

    /// The secrets in the strings of `json`, which may be damaged, in order. One that is found by
    /// its name in one place is then found in all.
    pub fn find(&self, json: &[u8]) -> Vec<Found> {
        let mut found = json::search(json, &|text, key| self.in_text(text, key));
        let is_distinct = |it: &&Found| {
            it.value.len() >= LEAST_REPEATED
                && assignments::KINDS.contains(&it.kind)
                && assignments::is_mixed(&it.value)
        };
        let named: BTreeMap<&str, &str> =
            found.iter().filter(is_distinct).map(|it| (&*it.value, it.kind)).collect();
        let finder =
            AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(named.keys());
        if let Some(finder) = finder.ok().filter(|_| !named.is_empty()) {
            let repeats = json::search(json, &|text, _| {
                let kind_of =
                    |range: Range<usize>| Some((range.clone(), *named.get(&text[range])?));
                finder.find_iter(text).filter_map(|it| kind_of(it.range())).collect()
            });
            found.extend(repeats);
        }
        found.sort_by_key(|it| (it.range.start, std::cmp::Reverse(it.range.end)));
        found.dedup_by(|later, earlier| {
            let overlaps = later.range.start < earlier.range.end;
            earlier.range.end = earlier.range.end.max(if overlaps { later.range.end } else { 0 });
            overlaps
        });
        found
    }

    /// `json` with a placeholder for each secret, if it has any. They are added to `counts`.
    pub fn redact(&self, json: &[u8], counts: &mut Counts) -> Option<Vec<u8>> {
        let (mut redacted, mut at) = (Vec::new(), 0);
        for Found { range, kind, value } in self.find(json) {
            *counts.entry(kind.to_owned()).or_default() += 1;
            redacted.extend(&json[at..range.start]);
            redacted.extend(
                PLACEHOLDER.bytes().chain(blake3::hash(value.as_bytes()).to_hex()[..6].bytes()),
            );
            at = range.end;
        }
        (at > 0).then(|| [&redacted, &json[at..]].concat())
    }

    /// `key` is the name that `text` is the value of, in JSON.
    fn in_text(&self, text: &str, key: &str) -> Vec<Secret> {
        let mut secrets = vendors::find(text);
        secrets.extend(assignments::find(text, key));
        for captures in self.own_patterns.iter().flat_map(|pattern| pattern.captures_iter(text)) {
            secrets.extend(captures.get(1).or(captures.get(0)).map(|it| (it.range(), "pattern")));
        }
        // What a pattern of the user's finds in a placeholder is no secret.
        let placeholders = Vec::from_iter(memchr::memmem::find_iter(text.as_bytes(), PLACEHOLDER));
        let is_placeholder = |range: &Range<usize>| {
            placeholders
                .iter()
                .any(|&at| at <= range.start && range.end <= at + PLACEHOLDER.len() + 6)
        };
        secrets.retain(|(range, _)| !range.is_empty() && !is_placeholder(range));
        secrets
    }
}

/// Compiles a pattern of our own. A mistake in one stops the program, and so every test that
/// redacts: to go on without it would let secrets out in silence.
fn built_in(pattern: &str) -> Regex {
    Regex::new(pattern).unwrap_or_else(|error| panic!("a pattern for secrets is wrong: {error}"))
}

#[cfg(test)]
mod tests {
    #[test]
    #[should_panic(expected = "a pattern for secrets is wrong")]
    fn a_wrong_pattern_is_never_passed_over() {
        super::built_in("sk-(");
    }
}
