//! The token ids that a row may hold beside its text. A trainer that finds them never looks at the
//! text, so those that an edit makes stale must go.

use std::collections::BTreeSet;

use crate::format::ParsedRow;
use crate::format::container::location::input_and_output;
use crate::format::json::{Json, Object, Splices};

/// The lists that hold a conversation, or all of it up to a response. The ids of what a model
/// generated stay right, since a response is not rewritten.
const IDS: [&str; 4] = ["input_ids", "prompt_ids", "prompt_token_ids", "token_ids"];
/// The lists with an entry for each of those tokens.
const COMPANIONS: [&str; 8] = [
    "labels",
    "attention_mask",
    "loss_mask",
    "completion_mask",
    "assistant_masks",
    "prompt_mask",
    "position_ids",
    "token_type_ids",
];

/// A rollout's completion is compacted with its prompt.
const OF_ROLLOUT: [&str; 2] = ["completion_ids", "completion_logprobs"];

/// Whether a row or a message with these `fields` has any.
pub(in crate::format) fn are_in(fields: &Object<'_>) -> bool {
    has_own(fields) || has_own(&fields.object("metrics"))
}

fn has_own(fields: &Object<'_>) -> bool {
    fields.first_of(&IDS).is_some_and(Json::is_array)
        || (fields.first_of(&OF_ROLLOUT).is_some() && is_rollout(fields))
}

fn is_rollout(fields: &Object<'_>) -> bool {
    fields.list("completion").len() > 1
}

/// The `edited` row without the ids that no longer fit it, and their keys. Messages before the
/// first byte that differs from the `original` keep theirs.
pub(crate) fn without_stale(
    original: &[u8],
    edited: &[u8],
    messages_path: Option<&str>,
) -> (Vec<u8>, BTreeSet<&'static str>) {
    let same = original.iter().zip(edited).take_while(|(old, new)| old == new).count();
    let mut splices = Splices::new(edited);
    let mut dropped = BTreeSet::new();
    let mut holders = Vec::new();
    match ParsedRow::parse_at(edited, messages_path).ok().zip(Json::parse(edited).ok()) {
        Some((row, whole)) => {
            holders.extend(row.items().unwrap_or_default().iter().map(|item| item.json));
            if row.items().is_none() {
                let lists = input_and_output(row.request()).into_iter().flatten();
                holders.extend(lists.flat_map(Json::elements));
            }
            holders.push(whole);
        }
        None => holders
            .extend(edited.split(|&byte| byte == b'\n').filter_map(|line| Json::parse(line).ok())),
    }
    holders.retain(|holder| splices.span(holder.0).end > same);
    let metrics =
        Vec::from_iter(holders.iter().filter_map(|holder| holder.fields().get("metrics")));
    for holder in holders.into_iter().chain(metrics) {
        let fields = holder.fields();
        if has_own(&fields) {
            let is_list = |key: &&str| fields.get(key).is_some_and(Json::is_array);
            let of_rollout = OF_ROLLOUT.into_iter().filter(|_| is_rollout(&fields));
            let keys =
                Vec::from_iter(IDS.into_iter().chain(COMPANIONS).chain(of_rollout).filter(is_list));
            splices.remove_members(holder, &keys);
            dropped.extend(keys);
        }
    }
    let mut clean = Vec::new();
    match splices.write(&mut clean) {
        Ok(()) => (clean, dropped),
        Err(_) => (edited.to_vec(), BTreeSet::new()),
    }
}
