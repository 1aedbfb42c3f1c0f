//! What is wrong with a config file, in its writer's words and not in those of Rust's types.

use super::table::{SETTINGS, Setting};
use crate::text::shared_bytes;

/// How serde names what it expected, and how we do.
const EXPECTED: [(&str, &str); 8] = [
    ("usize", "a whole number, 0 or more"),
    ("u32", "a whole number, 0 or more"),
    ("u64", "a whole number, 0 or more"),
    ("f64", "a number"),
    ("a boolean", "true or false"),
    ("a sequence", "a list in square brackets"),
    ("a string", "text in quotes"),
    ("path string", "a path in quotes"),
];

/// The same for what it found.
const FOUND: [(&str, &str); 7] = [
    ("integer ", "the number "),
    ("floating point ", "the number "),
    ("string ", "the text "),
    ("boolean ", ""),
    ("sequence", "a list"),
    ("map", "a table"),
    ("unit value", "null"),
];

/// serde's `message` about the value at `path`, such as `pin[2]`, with what to write instead.
pub(super) fn in_plain_words(path: &str, message: &str) -> String {
    let key = path.split(['[', '.']).next().unwrap_or(path);
    if message.starts_with("unknown field") {
        return match nearest(key) {
            Some(known) => format!("there is no setting {key}; did you mean {}?", known.key),
            None => format!("there is no setting {key}; `tcompact config` lists them"),
        };
    }
    let Some(setting) = SETTINGS.iter().find(|setting| setting.key == key) else {
        return match key {
            "version" => "version must be 1, or be left out".to_owned(),
            _ => format!("{message}; `tcompact config` prints a file to start from"),
        };
    };
    let subject = if path == key { key.to_owned() } else { format!("each item of {key}") };
    let message = message.replace('`', "");
    let example = format!("as in {key} = {}", setting.sample());
    if let Some(choices) = message.strip_prefix("unknown variant ") {
        let choices = choices.replacen(", expected", "; use", 1);
        return format!("{subject} cannot be {choices}");
    }
    let mismatch =
        message.strip_prefix("invalid type: ").or(message.strip_prefix("invalid value: "));
    let Some((found, expected)) = mismatch.and_then(|text| text.rsplit_once(", expected ")) else {
        // TOML and JSON each have their own words for a name that is not text.
        if message.starts_with("wanted ") || message.starts_with("expected ") {
            return format!("{subject} must be a name in quotes, {example}");
        }
        return format!("{key}: {message}");
    };
    let (found, expected) = (reworded(found, &FOUND), reworded(expected, &EXPECTED));
    format!("{subject} must be {expected}, not {found}; write it {example}")
}

fn reworded(text: &str, words: &[(&str, &str)]) -> String {
    for (theirs, ours) in words {
        if let Some(rest) = text.strip_prefix(theirs) {
            return format!("{ours}{rest}");
        }
    }
    text.to_owned()
}

/// The setting whose flag is spelled like `key`, or else one that differs from it only in a few
/// neighbouring letters.
fn nearest(key: &str) -> Option<&'static Setting> {
    let key = key.to_lowercase().replace('-', "_");
    let flag = format!("--{}", key.replace('_', "-"));
    let likeness = |known: &str| {
        let start = shared_bytes(key.chars(), known.chars());
        let end = shared_bytes(key.chars().rev(), known.chars().rev());
        (start + end).min(key.len()).min(known.len())
    };
    let by_flag = SETTINGS.iter().find(|setting| setting.flag().is_some_and(|own| own == flag));
    let closest = SETTINGS.iter().max_by_key(|setting| likeness(setting.key))?;
    let is_close = likeness(closest.key) * 5 >= 3 * key.len().max(closest.key.len());
    by_flag.or(if is_close { Some(closest) } else { None })
}
