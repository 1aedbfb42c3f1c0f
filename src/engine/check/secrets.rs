//! `check --secrets`: the message and the field of each secret, in any format.

use rustc_hash::FxHashSet;

use super::finding::{Finding, SECRET, SecretHash};
use crate::engine::Engine;
use crate::format::Shape;
use crate::text::secrets::{self, Found};

/// Stands for a find, with its index after it, so that reading the result shows where each one is.
const MARK: &str = "tcompact_secret_";

/// A finding for each secret of each message, and for each in the other fields.
pub(crate) fn findings(engine: &Engine, bytes: &[u8], shape: Shape) -> Vec<Finding> {
    let Some(redactor) = &engine.redactor else { return Vec::new() };
    let found = redactor.find(bytes);
    if found.is_empty() {
        return Vec::new();
    }
    let (marked, offsets) = marked(bytes, &found);
    let paths = secrets::paths_at(&marked, &offsets, shape == Shape::Records);
    let messages = messages_of_marks(engine, &marked, shape, found.len());
    let has_lines = shape == Shape::Records || bytes.trim_ascii().contains(&b'\n');
    let mut places = Vec::new();
    let mut line = 1;
    let mut counted = 0;
    for ((one, path), message) in found.iter().zip(paths).zip(messages) {
        line += memchr::memchr_iter(b'\n', &bytes[counted..one.range.start]).count();
        counted = one.range.start;
        places
            .extend(one.secrets().into_iter().map(|secret| (secret, message, line, path.clone())));
    }

    // An agent keeps copies of a message's text beside it, which need no findings of their own.
    let in_messages = places.iter().filter(|(_, message, ..)| message.is_some());
    let in_messages = FxHashSet::from_iter(in_messages.map(|((_, value), ..)| *value));
    let mut told = FxHashSet::default();
    let mut findings = Vec::new();
    let mut lines = FxHashSet::default();
    for ((kind, value), message, line, path) in places {
        let is_copy = message.is_none() && shape == Shape::Records && in_messages.contains(value);
        if is_copy || !told.insert((value, message.ok_or(path.clone()))) {
            continue;
        }
        let subject = message.map_or("it".to_owned(), |message| format!("message {message}"));
        let field = if path.is_empty() { path } else { format!(" in {path}") };
        let problem =
            format!("{subject} has a secret of the kind {kind}{field}; compact it with --redact");
        if lines.insert((line, problem.clone())) {
            let line = has_lines.then_some(line);
            let secret = Some(SecretHash(blake3::hash(value.as_bytes())));
            findings.push(Finding { message, line, secret, ..Finding::new(SECRET, true, problem) });
        }
    }
    findings
}

/// The message that each of `count` marks is in, if it is in one.
fn messages_of_marks(
    engine: &Engine,
    marked: &[u8],
    shape: Shape,
    count: usize,
) -> Vec<Option<usize>> {
    let mut messages = vec![None; count];
    let Ok(reading) = engine.read(marked, shape) else { return messages };
    for (index, message) in reading.conversation.messages.iter().enumerate() {
        for text in message.all_texts() {
            for after in text.split(MARK).skip(1) {
                let mark = after.split('_').next().and_then(|digits| digits.parse::<usize>().ok());
                if let Some(slot) = mark.and_then(|mark| messages.get_mut(mark)) {
                    slot.get_or_insert(index);
                }
            }
        }
    }
    messages
}

/// `bytes` with a mark for each of `found`, and the offsets of the marks.
fn marked(bytes: &[u8], found: &[Found]) -> (Vec<u8>, Vec<usize>) {
    let mut marked = Vec::new();
    let mut offsets = Vec::new();
    let mut at = 0;
    for (index, one) in found.iter().enumerate() {
        marked.extend(&bytes[at..one.range.start]);
        offsets.push(marked.len());
        marked.extend(format!("{MARK}{index}_").as_bytes());
        at = one.range.end;
    }
    marked.extend(&bytes[at..]);
    (marked, offsets)
}
