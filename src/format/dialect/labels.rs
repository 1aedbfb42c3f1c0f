//! What a training row says beside its text: whether to learn from it or from one of its
//! messages, and which answers it compares.

use super::content::read_content;
use super::site::Located;
use crate::format::json::{Json, Object};
use crate::transcript::{Message, Role};

const MASKS: [&str; 8] =
    ["weight", "loss", "loss_scale", "loss_mask", "mask", "train", "training", "trainable"];
pub(in crate::format) const ROW_LABELS: [&str; 5] =
    ["label", "kto_tag", "weight", "sample_weight", "loss_scale"];
const ANSWERS: [&str; 4] = ["chosen", "rejected", "rejected_response", "rejected_messages"];

/// The members of a message that mask it, each after a comma.
pub(in crate::format) fn mask_of(message: &Object<'_>) -> Option<String> {
    let is_scalar = |value: Json<'_>| !value.0.starts_with(['{', '[']);
    Some(members(message, &MASKS, is_scalar)).filter(|it| !it.is_empty())
}

/// The members of a row that label it, each after a comma.
pub(in crate::format) fn of_row(row: &Object<'_>) -> String {
    members(row, &ROW_LABELS, |_| true)
}

/// Whether `mask` tells a trainer to pass its message over.
pub(crate) fn is_off(mask: &str) -> bool {
    let values =
        mask.split(',').filter_map(|member| Some(member.split_once(':')?.1.trim_matches('"')));
    values.into_iter().any(|value| value == "false" || value.parse() == Ok(0.0))
}

/// The answers that a preference row compares, each as one message.
pub(in crate::format) fn answers_of<'a>(row: &Object<'a>) -> Vec<Message<'a>> {
    let answers = ANSWERS.iter().filter_map(|key| row.first_of(&[key]));
    let answer = |json: Json<'a>| {
        let mut located = Located::new(Role::Assistant);
        // A list may repeat the prompt before its answer.
        let last = json.elements().pop().unwrap_or(json);
        let content = last.fields().first_of(&["content", "value", "tool_calls"]);
        read_content(&mut located, content.or(Some(last)));
        located.message
    };
    answers.filter(|json| json.0.starts_with(['"', '{', '['])).map(answer).collect()
}

fn members(fields: &Object<'_>, keys: &[&str], is_wanted: fn(Json<'_>) -> bool) -> String {
    let found =
        fields.members().filter(|(key, it)| keys.contains(key) && it.0 != "null" && is_wanted(*it));
    found
        .map(|(key, value)| format!(",\"{key}\":{}", crate::text::escapes::minify(value.0)))
        .collect()
}
