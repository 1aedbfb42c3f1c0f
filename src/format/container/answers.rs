//! Rows for training that keep answers apart from their prompt. An answer may repeat the prompt
//! before its own messages, and then all the lists share one start.

use crate::format::json::{Json, Object};
use crate::text::escapes::minify;

/// The keys of answers, each with the name that TRL gives it.
const KEYS: [(&str, &str); 5] = [
    ("chosen", "chosen"),
    ("rejected", "rejected"),
    ("rejected_response", "rejected"),
    ("rejected_messages", "rejected"),
    ("completion", "completion"),
];

pub(crate) struct Answer<'a> {
    pub name: &'static str,
    /// Its messages, or one string.
    pub items: Vec<Json<'a>>,
}

#[derive(Default)]
pub(super) struct Answers<'a> {
    /// How many items of the list of messages are the prompt, if not all.
    pub prompt_length: Option<usize>,
    pub answers: Vec<Answer<'a>>,
    /// The other lists that start with the prompt.
    pub repeats: Vec<Vec<Json<'a>>>,
    /// A completion of several messages. It is no answer, but the rest of the run.
    pub rollout: Option<Json<'a>>,
}

impl<'a> Answers<'a> {
    /// Those of a row whose messages are `list`.
    pub fn of(row: &Object<'a>, list: Json<'a>) -> Self {
        let is_own = |json: Json<'_>| std::ptr::eq(json.0, list.0);
        let has_prompt = row.get("prompt").is_some_and(is_own);
        let keys = KEYS.iter().filter(|(key, _)| *key != "completion" || has_prompt);
        let found = keys.filter_map(|&(key, name)| Some((name, row.first_of(&[key])?)));
        let found = Vec::from_iter(found.filter(|(_, json)| json.0.starts_with(['"', '{', '['])));
        if found.is_empty() {
            return Self::default();
        }
        if let [("completion", completion)] = found[..]
            && completion.elements_with_fields().nth(1).is_some()
            && row.any_of(&["label", "kto_tag"]).is_none()
        {
            return Self { rollout: Some(completion), ..Self::default() };
        }
        let own = list.elements();
        let shared = |other: Json<'_>| {
            let pairs = own.iter().zip(other.elements());
            pairs
                .take_while(|(own, other)| own.0 == other.0 || minify(own.0) == minify(other.0))
                .count()
        };
        let repeats = |&(name, json): &(&str, Json<'_>)| name != "completion" && shared(json) > 0;
        // ms-swift has the chosen answer at the end of the messages.
        let holds_chosen = found.iter().all(|(name, _)| *name == "rejected")
            && own.last().is_some_and(|last| last.fields().role() == "assistant");
        let length = found
            .iter()
            .filter(|answer| repeats(answer))
            .map(|&(_, json)| shared(json).min(json.elements().len().saturating_sub(1)));
        let length = length.fold(own.len() - usize::from(holds_chosen), usize::min);

        let mut answers = Vec::new();
        if holds_chosen {
            answers.push(Answer { name: "chosen", items: own[length..].to_vec() });
        }
        for answer @ &(name, json) in &found {
            let start = if repeats(answer) { length } else { 0 };
            let items = if json.is_array() { json.elements().split_off(start) } else { vec![json] };
            answers.push(Answer { name, items });
        }
        let others = found.iter().map(|&(_, json)| json).chain(row.get("prompt"));
        let others = others.filter(|&json| !is_own(json) && shared(json) >= length.max(1));
        let repeats = others.map(Json::elements).collect();
        Self { prompt_length: Some(length), answers, repeats, rollout: None }
    }
}
