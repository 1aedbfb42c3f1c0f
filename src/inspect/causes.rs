//! Messages, counted by what they say.

use std::cmp::Reverse;
use std::collections::BTreeMap;

/// Messages of one kind share an entry, and the first stands for them.
#[derive(Default)]
pub(crate) struct Causes(BTreeMap<String, (usize, String)>);

impl Causes {
    pub fn add(&mut self, cause: &str) {
        self.0.entry(kind_of(cause)).or_insert_with(|| (0, cause.to_owned())).0 += 1;
    }

    /// Each cause after its count, the commonest first.
    pub fn ranked(&self) -> Vec<(usize, &str)> {
        let mut causes: Vec<_> = self.0.values().map(|(count, cause)| (*count, &**cause)).collect();
        causes.sort_by_key(|&(count, _)| Reverse(count));
        causes
    }
}

/// The words of `cause` before its advice, less figures, plurals and what is in brackets.
fn kind_of(cause: &str) -> String {
    // A status code is no mere figure: 429 and 503 call for different remedies.
    if cause.contains("HTTP") {
        return cause.to_owned();
    }
    let problem = cause.split(';').next().unwrap_or(cause);
    let mut kind = String::new();
    for piece in problem.split('(') {
        let outside = piece.split_once(')').map_or(piece, |(_, after)| after);
        for word in outside.split(|letter: char| !letter.is_alphabetic()) {
            kind += word.trim_end_matches('s');
        }
    }
    kind
}
