//! A config as a file: read from TOML or JSON, and printed as commented TOML.

use std::fmt::Write;

use super::table::{SETTINGS, Setting};
use super::{CompactionConfig, ConfigError};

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

    /// This config with `settings`, which have the keys of the file, in place of its own.
    #[cfg(feature = "python")]
    pub(crate) fn overlaid(
        mut self,
        settings: serde_json::Map<String, serde_json::Value>,
    ) -> Result<Self, ConfigError> {
        if settings.contains_key("target") || settings.contains_key("meter") {
            (self.target, self.meter) = (None, None);
        }
        let mut all = serde_json::to_value(self).map_err(|error| ConfigError(error.to_string()))?;
        settings.into_iter().for_each(|(key, value)| all[key] = value);
        serde_path_to_error::deserialize(all).map_err(|error| ConfigError(error.to_string()))
    }

    /// The config as a commented TOML file. What is not set is commented out, so that the file
    /// loads to an equal config.
    pub fn to_toml(&self) -> String {
        let set = toml::Table::try_from(self).unwrap_or_default();
        let mut file = String::from(
            "# tcompact settings. A value that is set is exact; a default that is commented out\n\
             # gives way when the target needs it to. Flags win over this file.\n\nversion = 1\n",
        );
        for Setting { key, help, example, .. } in SETTINGS {
            let help = help.join("\n#");
            let _ = match set.get(*key) {
                Some(value) => write!(file, "\n#{help}\n{key} = {value}\n"),
                None => write!(file, "\n#{help}\n# {key} = {example}\n"),
            };
        }
        file
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_printed_file_has_every_key() {
        let uncommented = SETTINGS.iter().map(|it| format!("{} = {}\n", it.key, it.example));
        let full = CompactionConfig::parse(&uncommented.collect::<String>()).unwrap();
        let reloaded = CompactionConfig::parse(&full.to_toml()).unwrap();
        let values = serde_json::to_value(&reloaded).unwrap();
        assert!(values.as_object().unwrap().values().all(|value| !value.is_null()), "{values}");
        assert_eq!(CompactionConfig { version: None, ..reloaded }, full);
    }
}
