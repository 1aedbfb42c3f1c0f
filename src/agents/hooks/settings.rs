//! What the hooks take from the user's config. The rest of it is for datasets, or would be a
//! surprise inside an agent.

use std::path::Path;
use std::time::Duration;

use super::shared::Failure;
use crate::agents::listing::Project;
use crate::config::{CompactionConfig, DEFAULTS};
use crate::engine::Engine;
use crate::fs;

/// How long a script waits for an answer, without a model and with one.
const PATIENCE: Duration = Duration::from_secs(20);
const PATIENCE_WITH_MODEL: Duration = Duration::from_secs(300);
/// So that the model's stages can all fail within that time, and leave the work to `extract`.
const LONGEST_REQUEST_SECONDS: f64 = 60.0;

pub(crate) struct Settings {
    /// What to keep and how deep to cut. It names no model.
    pub(super) plain: CompactionConfig,
    /// The same, with the model if the user allows one in hooks.
    pub(super) full: CompactionConfig,
}

impl Settings {
    /// Those of the `user`'s config. `own_file` is its path, unless a variable named that: a
    /// project can set the variables of an agent.
    pub fn new(user: CompactionConfig, own_file: Option<&Path>) -> Result<Self, Failure> {
        let plain = CompactionConfig {
            version: user.version,
            target: user.target,
            keep_first_turns: user.keep_first_turns,
            keep_recent_turns: user.keep_recent_turns,
            terminal_min_recent: user.terminal_min_recent,
            tool_output_max_lines: user.tool_output_max_lines,
            tool_output_max_tokens: user.tool_output_max_tokens,
            max_summary_tokens: user.max_summary_tokens,
            focus_message: user.focus_message,
            pin: user.pin,
            pin_tools: user.pin_tools,
            redact: user.redact,
            redact_patterns: user.redact_patterns,
            ..CompactionConfig::default()
        };
        let mut full = plain.clone();
        if user.model_in_hooks.unwrap_or(DEFAULTS.model_in_hooks)
            && let Some(folder) = own_file.and_then(Path::parent).filter(|folder| is_users(folder))
        {
            // A relative path in `llm_command` must not lead to a script of the project.
            std::env::set_current_dir(folder)?;
            let timeout = user.llm_timeout_seconds.unwrap_or(DEFAULTS.llm_timeout_seconds);
            full = CompactionConfig {
                chain: user.chain,
                model: user.model,
                provider: user.provider,
                base_url: user.base_url,
                api_key_env: user.api_key_env,
                llm_command: user.llm_command,
                model_window: user.model_window,
                llm_max_output_tokens: user.llm_max_output_tokens,
                llm_concurrency: user.llm_concurrency,
                llm_budget: user.llm_budget,
                llm_timeout_seconds: Some(timeout.min(LONGEST_REQUEST_SECONDS)),
                llm_retries: Some(0),
                llm_outage_wait_seconds: Some(0.0),
                cache: Some(false),
                ..full
            };
        }
        Ok(Self { plain, full })
    }

    /// How long a hook may take. It is an error if none could work with these settings.
    pub fn patience(&self) -> Result<Duration, Failure> {
        Engine::new(self.full.clone())?;
        Ok(if self.full.model_name().is_some() { PATIENCE_WITH_MODEL } else { PATIENCE })
    }

    /// The config for a compaction that the user gave these `instructions`.
    pub(super) fn focused(&self, instructions: Option<&str>) -> CompactionConfig {
        let asked = instructions.map(str::trim).filter(|asked| !asked.is_empty());
        let all = Vec::from_iter(asked.into_iter().chain(self.full.focus()));
        let focus_message = (!all.is_empty()).then(|| all.join("; "));
        CompactionConfig { focus_message, ..self.full.clone() }
    }
}

/// Whether a config's `folder` is one that the project in the working folder cannot have brought.
fn is_users(folder: &Path) -> bool {
    let usual = if cfg!(windows) { "AppData/Roaming/tcompact" } else { ".config/tcompact" };
    let is_usual = etcetera::home_dir().is_ok_and(|home| folder == home.join(usual));
    let Ok(here) = std::env::current_dir() else { return is_usual };
    is_usual || !fs::resolved(folder).starts_with(Project::around(&fs::resolved(&here)).root)
}
