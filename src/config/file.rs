//! A config as a file: read from TOML or JSON, and printed as commented TOML.

use std::fmt::Write;

use super::table::{DEFAULTS, SETTINGS, Setting};
use super::{CompactionConfig, ConfigError};
use crate::text::figure;

impl CompactionConfig {
    /// Reads a config from TOML, or from JSON with the same keys.
    pub fn parse(text: &str) -> Result<Self, ConfigError> {
        let config = if text.trim_start().starts_with('{') {
            let mut json = serde_json::Deserializer::from_str(text);
            let config =
                serde_path_to_error::deserialize(&mut json).map_err(|error| error.to_string());
            config.and_then(|config| json.end().map(|()| config).map_err(|error| error.to_string()))
        } else {
            toml::from_str(text).map_err(|error| error.to_string())
        };
        config.map_err(|cause| ConfigError(cause.trim_end().to_owned()))
    }

    /// The config as a commented TOML file. What is not set is commented out, so that the file
    /// loads to an equal config.
    pub(crate) fn to_toml(&self) -> String {
        let set = toml::Table::try_from(self).unwrap_or_default();
        let mut file = String::from(
            "# tcompact settings. A value that is set is exact; a default that is commented out\n\
             # gives way when the target needs it to. Flags win over this file.\n\nversion = 1\n",
        );
        for setting in SETTINGS {
            let key = setting.key;
            let help = setting.full_help().replace('\n', "\n# ");
            let _ = match set.get(key) {
                Some(value) => write!(file, "\n# {help}\n{key} = {value}\n"),
                None => write!(file, "\n# {help}\n# {key} = {}\n", setting.sample()),
            };
        }
        file
    }
}

impl Setting {
    /// Its help, and then its default if it has one.
    pub fn full_help(&self) -> String {
        let help = Vec::from_iter(self.help.iter().map(|line| line.trim_start())).join("\n");
        match self.default() {
            Some(default) => format!("{help} Default: {}.", spelled(&default)),
            None => help,
        }
    }

    /// Its default, or else its example, as TOML.
    fn sample(&self) -> String {
        self.default().map_or(self.example.to_owned(), |default| default.to_string())
    }

    fn default(&self) -> Option<toml::Value> {
        toml::Table::try_from(&*DEFAULTS).ok()?.remove(self.key)
    }
}

/// A setting's value as help shows it, with no quotes or brackets.
pub(crate) fn spelled(value: &impl serde::Serialize) -> String {
    match toml::Value::try_from(value) {
        Ok(toml::Value::String(text)) => text,
        Ok(toml::Value::Integer(number)) => figure(number as usize),
        Ok(toml::Value::Array(list)) => Vec::from_iter(list.iter().map(spelled)).join(","),
        Ok(other) => other.to_string(),
        Err(_) => String::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_printed_file_has_every_key() {
        let uncommented = SETTINGS.iter().map(|row| format!("{} = {}\n", row.key, row.sample()));
        let full = CompactionConfig::parse(&uncommented.collect::<String>()).unwrap();
        let reloaded = CompactionConfig::parse(&full.to_toml()).unwrap();
        let values = serde_json::to_value(&reloaded).unwrap();
        assert!(values.as_object().unwrap().values().all(|value| !value.is_null()), "{values}");
        assert_eq!(CompactionConfig { version: None, ..reloaded }, full);
    }
}
