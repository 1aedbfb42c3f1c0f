//! What is worked out once about a transcript's text, on demand. Policy, the stages and grounding
//! share it.

use std::borrow::Cow;
use std::sync::{Mutex, OnceLock, PoisonError};

use rustc_hash::FxHashMap;

use super::{MOST_DECODED_BYTES, Part, PartId, PartKind, Transcript};
use crate::text::arguments::Argument;

/// About the bytes of a token, and of what a parsed call takes beside its text.
const BYTES_A_TOKEN: usize = 4;
const BYTES_A_CALL: usize = 200;
const MOST_COUNTS: usize = 3;

#[derive(Default)]
pub(super) struct Analysis {
    /// The newest calls only, so that a huge session is not held twice.
    arguments: OnceLock<FxHashMap<PartId, OnceLock<Vec<Argument>>>>,
    answers: OnceLock<FxHashMap<PartId, String>>,
    /// The texts with blocks that were counted last, since many plans in a row have the same.
    counts: Mutex<Vec<(String, usize)>>,
}

impl Transcript<'_> {
    /// The arguments of the call at `at`.
    pub(crate) fn arguments(&self, at: PartId) -> Cow<'_, [Argument]> {
        let parse = || self.part(at).map(Part::arguments).unwrap_or_default();
        match self.analysis.arguments.get_or_init(|| self.newest_calls()).get(&at) {
            Some(parsed) => Cow::Borrowed(parsed.get_or_init(parse)),
            None => Cow::Owned(parse()),
        }
    }

    /// What a person said in the result at `at`, with what that answers.
    pub(crate) fn answer_at(&self, at: PartId) -> Option<&str> {
        let find_all = || {
            let parts = self.parts(0..self.messages().len());
            parts.filter_map(|(at, part)| Some((at, self.answer_in(part)?))).collect()
        };
        self.analysis.answers.get_or_init(find_all).get(&at).map(String::as_str)
    }

    /// The size of a `text` that a plan adds.
    pub(super) fn count_added(&self, text: &str) -> usize {
        let mut counts = self.analysis.counts.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&(_, tokens)) = counts.iter().find(|(counted, _)| counted == text) {
            return tokens;
        }
        let tokens = self.counter().count(text);
        counts.insert(0, (text.to_owned(), tokens));
        counts.truncate(MOST_COUNTS);
        tokens
    }

    fn newest_calls(&self) -> FxHashMap<PartId, OnceLock<Vec<Argument>>> {
        let mut calls = FxHashMap::default();
        let mut bytes = 0;
        for message in (0..self.messages().len()).rev() {
            for (at, part) in self.parts(message..message + 1) {
                if part.kind() == PartKind::Call {
                    bytes += BYTES_A_CALL + part.tokens() * BYTES_A_TOKEN;
                    if bytes > MOST_DECODED_BYTES {
                        return calls;
                    }
                    calls.insert(at, OnceLock::new());
                }
            }
        }
        calls
    }
}
