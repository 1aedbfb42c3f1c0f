//! What is worked out once about a transcript's text, on demand. Policy, the stages and grounding
//! share it.

use std::borrow::Cow;
use std::sync::{Mutex, OnceLock, PoisonError};

use rustc_hash::FxHashMap;

use super::conversation::MOST_DECODED_BYTES;
use super::{Message, Part, PartId, PartKind, prompt};
use crate::text::arguments::Argument;
use crate::tokens::TokenCounter;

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

impl Analysis {
    pub fn arguments(&self, messages: &[Message<'_>], at: PartId) -> Cow<'_, [Argument]> {
        let parse = || at.in_messages(messages).map(Part::arguments).unwrap_or_default();
        match self.arguments.get_or_init(|| newest_calls(messages)).get(&at) {
            Some(parsed) => Cow::Borrowed(parsed.get_or_init(parse)),
            None => Cow::Owned(parse()),
        }
    }

    pub fn answers(&self, messages: &[Message<'_>]) -> &FxHashMap<PartId, String> {
        self.answers.get_or_init(|| {
            let parts =
                messages.iter().enumerate().flat_map(|(index, message)| message.parts_at(index));
            parts.filter_map(|(at, part)| Some((at, prompt::answer_in(part, messages)?))).collect()
        })
    }

    pub fn count(&self, text: &str, counter: &dyn TokenCounter) -> usize {
        let mut counts = self.counts.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&(_, tokens)) = counts.iter().find(|(counted, _)| counted == text) {
            return tokens;
        }
        let tokens = counter.count(text);
        counts.insert(0, (text.to_owned(), tokens));
        counts.truncate(MOST_COUNTS);
        tokens
    }
}

fn newest_calls(messages: &[Message<'_>]) -> FxHashMap<PartId, OnceLock<Vec<Argument>>> {
    let mut calls = FxHashMap::default();
    let mut bytes = 0;
    let parts =
        messages.iter().enumerate().rev().flat_map(|(index, message)| message.parts_at(index));
    for (at, call) in parts.filter(|(_, part)| part.kind() == PartKind::Call) {
        bytes += BYTES_A_CALL + call.tokens() * BYTES_A_TOKEN;
        if bytes > MOST_DECODED_BYTES {
            break;
        }
        calls.insert(at, OnceLock::new());
    }
    calls
}
