//! What does not stop a trainer, and still teaches a model the wrong thing.

use aho_corasick::AhoCorasick;
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;

use crate::format::chat_row;
use crate::transcript::{CallSyntax, Part, PartKind, Transcript};

/// The name of a rule, and what is wrong with a message that breaks it.
pub(super) type TrainingRule = (&'static str, &'static str);

const DUPLICATE_ID: TrainingRule = ("duplicate-call-id", "has a call whose id an earlier call has");
const UNDECLARED: TrainingRule =
    ("undeclared-tool", "calls a tool that is not among the row's tools");
const MISSING: TrainingRule =
    ("missing-argument", "has a call without an argument that its tool requires");
const SPECIAL: TrainingRule =
    ("special-token", "has a special token of the chat template in its text");
pub(super) const ALL: [TrainingRule; 4] = [DUPLICATE_ID, UNDECLARED, MISSING, SPECIAL];

/// Those of the best-known templates, for when no tokenizer or template names its own.
pub(super) const USUAL_TOKENS: [&str; 8] = [
    "<|im_start|>",
    "<|im_end|>",
    "<|endoftext|>",
    "<|eot_id|>",
    "<|start_header_id|>",
    "<|end_header_id|>",
    "<start_of_turn>",
    "<end_of_turn>",
];

/// Each rule that a message breaks, with the index of that message.
pub(super) fn broken(
    transcript: &Transcript<'_>,
    special_tokens: Option<&AhoCorasick>,
) -> Vec<(TrainingRule, usize)> {
    let (required, mut ids, mut found) =
        (required_arguments(transcript), FxHashSet::default(), Vec::new());
    for (at, part) in transcript.parts(0..transcript.messages().len()) {
        let mut note =
            |rule, is_broken: bool| found.extend(is_broken.then_some((rule, at.message)));
        note(SPECIAL, special_tokens.is_some_and(|tokens| tokens.is_match(&*part.text())));
        let id = part.call_id().filter(|_| part.kind() == PartKind::Call);
        note(DUPLICATE_ID, id.is_some_and(|id| !ids.insert(id)));
        for (name, arguments) in required.iter().flat_map(|_| calls_in(part)) {
            let keys = required.as_ref().and_then(|required| required.get(&name));
            note(UNDECLARED, keys.is_none());
            let arguments = serde_json::from_str::<Value>(&arguments).ok().filter(Value::is_object);
            note(
                MISSING,
                keys.zip(arguments)
                    .is_some_and(|(keys, given)| keys.iter().any(|key| given.get(key).is_none())),
            );
        }
    }
    found.sort_by_key(|&(rule, message)| (message, rule));
    found.dedup();
    found
}

/// By tool, if any is declared.
fn required_arguments(transcript: &Transcript<'_>) -> Option<FxHashMap<String, Vec<String>>> {
    let tools: Vec<Value> =
        serde_json::from_str(&chat_row::function_tools(&transcript.tools.as_ref()?.get()).0?)
            .ok()?;
    let entry = |tool: &Value| {
        let required = serde_json::from_value(tool["function"]["parameters"]["required"].clone());
        Some((tool["function"]["name"].as_str()?.to_owned(), required.unwrap_or_default()))
    };
    Some(tools.iter().filter_map(entry).collect())
}

/// The name and the arguments of each call in `part` that has them as JSON.
fn calls_in(part: &Part<'_>) -> Vec<(String, String)> {
    match (part.kind(), part.syntax) {
        (PartKind::Call, CallSyntax::Arguments) => {
            vec![(part.name.get().into_owned(), part.text().into_owned())]
        }
        (PartKind::Call, CallSyntax::Envelope) => {
            chat_row::open_envelope(&part.text()).unwrap_or_default()
        }
        (PartKind::Call, CallSyntax::Prose) => crate::text::calls::tool_call_bodies(&part.text())
            .filter_map(chat_row::open_envelope)
            .flatten()
            .collect(),
        _ => Vec::new(),
    }
}
