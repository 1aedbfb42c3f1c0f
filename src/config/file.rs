//! A config as a file: read from TOML or JSON, and printed as commented TOML.

use std::fmt::Write;

use super::{CompactionConfig, ConfigError};

/// Each key, what it means, and its default or an example.
const KEYS: &[(&str, &str, &str)] = &[
    (
        "target",
        "The size to land at or under, as tokens or as \"25%\". Default: half the window.",
        "\"50k\"",
    ),
    ("max_context_tokens", "The model's context window.", "100000"),
    (
        "system_prompt_tokens",
        "Room assumed for the system prompt and tools, when judging how full the window is.",
        "4000",
    ),
    ("compact_at_pct", "The threshold trigger fires when the window is nearly this full.", "0.90"),
    ("compact_budget_threshold_pct", "How near is nearly.", "0.05"),
    (
        "idle_compact_after_seconds",
        "Compact what is over the target and has had no response for this long, as in \"30m\". 0 is off.",
        "0",
    ),
    ("nudge_at_pct", "From this share of the window, say which blocks could be marked.", "0.60"),
    ("merge_marked_at_pct", "From this share, merge the marked blocks.", "0.75"),
    ("merge_all_at_pct", "From this share, merge all blocks but the newest.", "0.90"),
    ("shrink_at_pct", "From this share, shrink the oldest blocks to their ids.", "1.0"),
    ("enabled", "Whether `tcompact watch` fires any trigger. `tcompact auto` sets it.", "true"),
    (
        "when",
        "The triggers that may fire. Default: all.",
        "[\"forced\", \"overflow\", \"target\", \"threshold\", \"idle\", \"pressure\"]",
    ),
    ("keep_first_turns", "Turns kept verbatim from the start.", "2"),
    ("keep_recent_turns", "Turns kept from the end.", "10"),
    (
        "tool_output_max_lines",
        "The most lines in a tool output after the first turns. 0 is no limit.",
        "50",
    ),
    ("tool_output_max_tokens", "The most tokens in such an output. 0 is no limit.", "4000"),
    (
        "max_summary_tokens",
        "The budget for a whole block, quoted prompts aside. Unset, it adapts to a target.",
        "2000",
    ),
    ("focus_message", "Opens the block, and steers what is kept.", "\"\""),
    (
        "compaction_scope",
        "\"all\", a number of earlier loops to fold, or \"token-budget\".",
        "\"all\"",
    ),
    (
        "terminal_min_recent",
        "The newest messages, widened to whole turns, that survive every stage.",
        "4",
    ),
    ("chain", "The stages, best first.", "[\"extract\", \"truncate\"]"),
    ("pin", "Regular expressions. A turn that matches one survives verbatim.", "[]"),
    ("pin_tools", "A turn that calls one of these tools survives verbatim.", "[]"),
    ("purpose", "\"replay\" for a provider, or \"training\".", "\"replay\""),
    (
        "tokenizer",
        "An encoding, an OpenAI model name, or the path of a tokenizer.json.",
        "\"o200k_base\"",
    ),
    ("message_overhead", "The tokens that the chat template adds to each message.", "3"),
    (
        "model",
        "The model that summarises. Default: none, and nothing leaves the machine.",
        "\"gpt-5-mini\"",
    ),
    ("provider", "The wire format: \"openai\" or \"anthropic\".", "\"openai\""),
    ("base_url", "The endpoint. Default: the provider's own.", "\"http://127.0.0.1:8080/v1\""),
    ("api_key_env", "The name of the variable that holds the key.", "\"OPENAI_API_KEY\""),
    ("llm_command", "A shell command in place of an endpoint. Default: none.", "\"./ask.sh\""),
    ("model_window", "The window of the model that summarises.", "100000"),
    (
        "llm_max_output_tokens",
        "The cap on one reply. Default: twice the text asked for, plus 4096.",
        "8000",
    ),
    ("llm_concurrency", "The most requests in flight.", "8"),
    ("llm_timeout_seconds", "How long one request may take.", "300"),
    ("llm_retries", "How often a transient failure is tried again.", "2"),
    ("llm_outage_wait_seconds", "How long to wait for an outage to end.", "30"),
    ("llm_budget", "The tokens that a run may spend. Default: no limit.", "\"5m\""),
    ("cache", "Whether the model's replies are kept on disk.", "true"),
    ("cache_dir", "Where they are kept. Default: in your cache folder.", "\"replies\""),
];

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
    pub fn to_toml(&self) -> String {
        let set = toml::Table::try_from(self).unwrap_or_default();
        let mut file = String::from(
            "# tcompact settings. A value that is set is exact; a default that is commented out\n\
             # gives way when the target needs it to. Flags win over this file.\n\nversion = 1\n",
        );
        for (key, meaning, default) in KEYS {
            let _ = match set.get(*key) {
                Some(value) => write!(file, "\n# {meaning}\n{key} = {value}\n"),
                None => write!(file, "\n# {meaning}\n# {key} = {default}\n"),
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
        let uncommented = KEYS.iter().map(|(key, _, default)| format!("{key} = {default}\n"));
        let full = CompactionConfig::parse(&uncommented.collect::<String>()).unwrap();
        let reloaded = CompactionConfig::parse(&full.to_toml()).unwrap();
        let values = serde_json::to_value(&reloaded).unwrap();
        assert!(values.as_object().unwrap().values().all(|value| !value.is_null()), "{values}");
        assert_eq!(CompactionConfig { version: None, ..reloaded }, full);
    }
}
