//! Setting `enabled` in the text of a config file, and changing nothing else in it.

use std::collections::BTreeMap;

use serde_json::value::RawValue;
use toml_edit::{DocumentMut, Item, Value};

use super::{CompactionConfig, ConfigError};

const KEY: &str = "enabled";

impl CompactionConfig {
    /// The config file `text`, TOML or JSON, with `enabled` set. A broken file is refused.
    pub(crate) fn switched(text: &str, enabled: bool) -> Result<String, ConfigError> {
        Self::parse(text)?;
        match text.trim_start().strip_prefix('{') {
            Some(members) => in_json(text, text.len() - members.len(), enabled),
            None => in_toml(text, enabled),
        }
        .map_err(ConfigError)
    }
}

fn in_toml(text: &str, enabled: bool) -> Result<String, String> {
    let mut document = text.parse::<DocumentMut>().map_err(|error| error.to_string())?;
    let mut value = Value::from(enabled);
    if let Some(old) = document.get(KEY).and_then(Item::as_value) {
        value.decor_mut().clone_from(old.decor());
    }
    document[KEY] = Item::Value(value);
    Ok(document.to_string())
}

/// The members of the object start at `inside`.
fn in_json(text: &str, inside: usize, enabled: bool) -> Result<String, String> {
    let members: BTreeMap<String, &RawValue> =
        serde_json::from_str(text).map_err(|error| error.to_string())?;
    let mut switched = text.to_owned();
    if let Some(old) = members.get(KEY).map(|value| value.get()) {
        let start = old.as_ptr().addr() - text.as_ptr().addr();
        switched.replace_range(start..start + old.len(), &enabled.to_string());
    } else {
        let indent = &text[inside..text.len() - text[inside..].trim_start().len()];
        let comma = if members.is_empty() { "" } else { "," };
        switched.insert_str(inside, &format!("{indent}\"{KEY}\": {enabled}{comma}"));
    }
    Ok(switched)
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
            ("{}", "{\"enabled\": false}"),
            ("{ \"enabled\" : null }", "{ \"enabled\" : false }"),
            ("{\n  \"target\": 9\n}", "{\n  \"enabled\": false,\n  \"target\": 9\n}"),
        ];
        for (before, after) in cases {
            assert_eq!(CompactionConfig::switched(before, false).unwrap(), after);
        }
    }
}
