//! What a training row says beside its text: whether to learn from it or from one of its
//! messages.

use crate::format::json::{Json, Object};
use crate::transcript::{Message, Role};

const MASKS: [&str; 8] =
    ["weight", "loss", "loss_scale", "loss_mask", "mask", "train", "training", "trainable"];
pub(crate) const ROW_LABELS: [&str; 5] =
    ["label", "kto_tag", "weight", "sample_weight", "loss_scale"];
/// The mask that we give a response which is only there as context.
pub(crate) const OFF: &str = r#","weight":0"#;

/// The members of a message that mask it, each after a comma.
pub(super) fn mask_of(message: &Object<'_>) -> Option<String> {
    if is_given(message) {
        return Some(OFF.to_owned());
    }
    let is_mask = |(key, value): &(&str, Json<'_>)| {
        MASKS.contains(key) && !value.0.starts_with(['{', '[', 'n'])
    };
    let members = message.members().filter(is_mask);
    let members = members.map(|(key, value)| format!(",\"{key}\":{}", mask_value(key, value)));
    members.reduce(|all, next| all + &next)
}

/// To a trainer any string is true, even `"0"`. A weight is a number, like the ones that we add.
fn mask_value<'a>(key: &str, value: Json<'a>) -> &'a str {
    let is_scalar = |text: &&str| {
        ["true", "false"].contains(text) || serde_json::from_str::<serde_json::Number>(text).is_ok()
    };
    match (key, value.escaped().filter(is_scalar).unwrap_or(value.0)) {
        ("weight", "false") => "0",
        ("weight", "true") => "1",
        (_, value) => value,
    }
}

/// Whether the format says that no model wrote this message in this run: it is an example, a copy
/// of earlier context, or the harness's own step.
fn is_given(message: &Object<'_>) -> bool {
    message.is_true("is_demo")
        || message.is_true("is_copied_context")
        || message.number("llm_call_count") == Some(0)
        || (message.raw("source") == Some("input") && message.raw("role") == Some("assistant"))
}

/// Whether `mask` tells a trainer to pass its message over.
pub(crate) fn is_off(mask: &str) -> bool {
    let values =
        mask.split(',').filter_map(|member| Some(member.split_once(':')?.1.trim_matches('"')));
    values.into_iter().any(|value| value == "false" || value.parse() == Ok(0.0))
}

/// A label judges the last response, so that must stay as it is.
pub(super) fn fix_labelled_answer(row: &Object<'_>, messages: &mut [Message<'_>]) {
    let is_labelled = ["label", "kto_tag"].iter().any(|key| row.get(key).is_some());
    if is_labelled
        && let Some(answer) = messages.last_mut()
        && answer.role == Role::Assistant
    {
        answer.parts.iter_mut().for_each(|part| part.is_fixed = true);
    }
}
