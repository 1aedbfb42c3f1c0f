//! Messages, counted by what they say.

use std::cmp::Reverse;
use std::collections::BTreeMap;

/// Messages that differ only in their figures share an entry, and the first stands for them.
#[derive(Default)]
pub(crate) struct Causes(BTreeMap<String, (usize, String)>);

impl Causes {
    pub fn add(&mut self, cause: &str) {
        // A status code is no mere figure: 429 and 503 call for different remedies.
        let kind = match cause.contains("HTTP") {
            true => cause.to_owned(),
            false => cause.replace(|letter: char| letter.is_ascii_digit(), ""),
        };
        self.0.entry(kind).or_insert_with(|| (0, cause.to_owned())).0 += 1;
    }

    /// Each cause after its count, the commonest first.
    pub fn ranked(&self) -> Vec<(usize, &str)> {
        let mut causes: Vec<_> = self.0.values().map(|(count, cause)| (*count, &**cause)).collect();
        causes.sort_by_key(|&(count, _)| Reverse(count));
        causes
    }
}
