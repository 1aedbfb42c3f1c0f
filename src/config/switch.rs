//! Setting `enabled` in the text of a config file, and changing nothing else in it.

use std::ops::Range;

use serde_json::value::RawValue;
use toml_edit::{DocumentMut, Item, Value};

use super::{CompactionConfig, ConfigError};

const KEY: &str = "enabled";

impl CompactionConfig {
    /// The config file `text`, TOML or JSON, with `enabled` set. A broken file is refused.
    pub(crate) fn switched(text: &str, enabled: bool) -> Result<String, ConfigError> {
        Self::parse(text)?;
        match text.trim_start().strip_prefix('{') {
            Some(members) => Ok(in_json(text, text.len() - members.len(), enabled)),
            None => in_toml(text, enabled).map_err(|error| ConfigError(error.to_string())),
        }
    }
}

fn in_toml(text: &str, enabled: bool) -> Result<String, toml_edit::TomlError> {
    let mut document = text.parse::<DocumentMut>()?;
    let mut value = Value::from(enabled);
    if let Some(old) = document.get(KEY).and_then(Item::as_value) {
        value.decor_mut().clone_from(old.decor());
    }
    document[KEY] = Item::Value(value);
    Ok(document.to_string())
}

/// The members of the object start at `inside`.
fn in_json(text: &str, inside: usize, enabled: bool) -> String {
    let mut switched = text.to_owned();
    if let Some(old) = place_of_switch(text, inside) {
        switched.replace_range(old, &enabled.to_string());
    } else {
        let members = text[inside..].trim_start();
        let indent = &text[inside..text.len() - members.len()];
        let comma = if members.starts_with('}') { "" } else { "," };
        switched.insert_str(inside, &format!("{indent}\"{KEY}\": {enabled}{comma}"));
    }
    switched
}

/// Where the value of `enabled` is, among the members from `start` on.
fn place_of_switch(text: &str, mut start: usize) -> Option<Range<usize>> {
    loop {
        let key = next_value(text, start)?;
        let value = next_value(text, key.end + text[key.end..].find(':')? + 1)?;
        if serde_json::from_str::<String>(&text[key]).ok()? == KEY {
            return Some(value);
        }
        start = value.end + text[value.end..].find(',')? + 1;
    }
}

fn next_value(text: &str, start: usize) -> Option<Range<usize>> {
    let mut values = serde_json::Deserializer::from_str(&text[start..]).into_iter::<&RawValue>();
    let length = values.next()?.ok()?.get().len();
    let end = start + values.byte_offset();
    Some(end - length..end)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_switch_changes() {
        let cases = [
            ("", "enabled = false\n"),
            ("# Why.\nenabled  = true # for now\n", "# Why.\nenabled  = false # for now\n"),
            ("target = '8k' # small\n# End.\n", "target = '8k' # small\nenabled = false\n# End.\n"),
            (
                r#"{"pin":["enabled",","],"enabled":true}"#,
                r#"{"pin":["enabled",","],"enabled":false}"#,
            ),
            ("{}", "{\"enabled\": false}"),
            ("{ \"enabled\" : null }", "{ \"enabled\" : false }"),
            ("{\n  \"target\": 9\n}", "{\n  \"enabled\": false,\n  \"target\": 9\n}"),
        ];
        for (before, after) in cases {
            assert_eq!(CompactionConfig::switched(before, false).unwrap(), after);
        }
    }
}
