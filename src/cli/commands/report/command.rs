//! The command that a report's lines come from, spelled out from their settings.

use serde_json::Value;

use crate::cli::flags::size;
use crate::config::{self, WITHHELD};
use crate::inspect::Invocation;

/// The flags that take a list with commas. The others are repeated.
const LISTS: [&str; 2] = ["chain", "when"];

/// A command that gives the same results. Where it wrote them is not in a report.
pub(super) fn spelled(invocation: &Invocation) -> String {
    let mut words = vec!["tcompact".to_owned(), "compact".to_owned()];
    words.extend(invocation.inputs().iter().map(|input| quoted(input)));
    for (key, value) in &invocation.settings {
        let Some(flag) = config::flag_of(key) else { continue };
        match value {
            Value::Bool(false) => {}
            Value::Bool(true) => words.push(quoted(&flag)),
            Value::Array(items) if !LISTS.contains(&key.as_str()) => {
                for item in items {
                    words.extend([quoted(&flag), quoted(&text_of(key, item))]);
                }
            }
            _ => words.extend([quoted(&flag), quoted(&text_of(key, value))]),
        }
    }
    words.join(" ")
}

/// The `value` of the setting `key` as a flag takes it.
pub(super) fn text_of(key: &str, value: &Value) -> String {
    let is_size = ["target", "meter", "llm_budget", "model_window"].contains(&key)
        || key.ends_with("_tokens");
    match (value, value.as_u64()) {
        (_, Some(tokens @ 1..)) if is_size => size(tokens as usize),
        (Value::String(text), _) => text.clone(),
        (Value::Array(items), _) => {
            Vec::from_iter(items.iter().map(|item| text_of(key, item))).join(",")
        }
        _ => value.to_string(),
    }
}

fn quoted(word: &str) -> String {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "%,-./_".contains(letter);
    if word == WITHHELD || (!word.is_empty() && word.chars().all(is_plain)) {
        return word.to_owned();
    }
    shlex::try_quote(word).unwrap_or_default().into_owned()
}
