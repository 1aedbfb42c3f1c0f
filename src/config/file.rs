//! A config as a file: read from TOML or JSON, and printed as commented TOML.

use std::fmt::Write;

use serde::de::IgnoredAny;

use super::mistakes::in_plain_words;
use super::table::{SETTINGS, Setting};
use super::{CompactionConfig, ConfigError};
use crate::text::figure;

impl CompactionConfig {
    /// Reads a config from TOML, or from JSON with the same keys.
    pub fn parse(text: &str) -> Result<Self, ConfigError> {
        let config = if text.trim_start().starts_with('{') { of_json(text) } else { of_toml(text) };
        config.map_err(ConfigError)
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

fn of_json(text: &str) -> Result<CompactionConfig, String> {
    serde_json::from_str::<IgnoredAny>(text).map_err(|error| format!("not JSON: {error}"))?;
    let mut json = serde_json::Deserializer::from_str(text);
    serde_path_to_error::deserialize(&mut json).map_err(|error| {
        let (path, cause) = (error.path().to_string(), error.into_inner());
        let message = cause.to_string();
        let message = message.rsplit_once(" at line ").map_or(&*message, |(message, _)| message);
        let problem = in_plain_words(&path, message);
        // Settings that a program passes are on one line, and have no place in a file.
        if text.trim().contains('\n') {
            format!("line {}: {problem}", cause.line())
        } else {
            problem
        }
    })
}

fn of_toml(text: &str) -> Result<CompactionConfig, String> {
    let place = |error: &toml::de::Error| {
        let before = text.get(..error.span().unwrap_or_default().start).unwrap_or_default();
        format!("line {}", before.matches('\n').count() + 1)
    };
    let toml = toml::Deserializer::parse(text).map_err(|error| {
        let advice =
            "write each setting as key = value, with text and sizes in quotes: target = \"32k\"";
        format!("{}: not TOML ({}); {advice}", place(&error), error.message())
    })?;
    serde_path_to_error::deserialize(toml).map_err(|error| {
        let problem = in_plain_words(&error.path().to_string(), error.inner().message());
        format!("{}: {problem}", place(error.inner()))
    })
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
