//! The settings. Each is optional, because a value that the user set is exact while a default
//! may give way.

use std::path::PathBuf;
use std::time::SystemTime;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::units::{seconds, share, size};
use super::{Scope, Target, Trigger};
use crate::llm::Provider;
use crate::transcript::Purpose;

/// Every setting of a compaction. `None` stands for the default.
///
/// ```
/// use tcompact::{CompactionConfig, Target};
///
/// let mut config = CompactionConfig::default();
/// config.target = Some(Target::Tokens(16_000));
/// assert_eq!(config, CompactionConfig::parse("target = \"16k\"")?);
/// # Ok::<(), tcompact::ConfigError>(())
/// ```
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[cfg_attr(all(test, feature = "cli"), derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct CompactionConfig {
    /// The version of the file format. Only 1 exists, and it may be left out.
    pub version: Option<u32>,
    /// The size to land at or under. Default: half the window.
    pub target: Option<Target>,
    /// The model's context window. Default: 100,000.
    #[serde(deserialize_with = "size")]
    pub max_context_tokens: Option<usize>,
    /// The room assumed for the system prompt and tools when judging how full the window is.
    /// Default: 4,000.
    #[serde(deserialize_with = "size")]
    pub system_prompt_tokens: Option<usize>,
    /// The share of the window at which to have compacted. Default: 0.90.
    #[serde(deserialize_with = "share")]
    pub compact_at_pct: Option<f64>,
    /// How far below that share the `threshold` trigger fires. Default: 0.05.
    #[serde(deserialize_with = "share")]
    pub compact_budget_threshold_pct: Option<f64>,
    /// How old the last response or tool result must be for `idle` to fire. Default: 0, which is off.
    #[serde(deserialize_with = "seconds")]
    pub idle_compact_after_seconds: Option<u64>,
    /// The share of the window from which the report has a nudge. Default: 0.60.
    #[serde(deserialize_with = "share")]
    pub nudge_at_pct: Option<f64>,
    /// The share from which marked blocks are merged. Default: 0.75.
    #[serde(deserialize_with = "share")]
    pub merge_marked_at_pct: Option<f64>,
    /// The share from which all blocks but the newest are merged. Default: 0.90.
    #[serde(deserialize_with = "share")]
    pub merge_all_at_pct: Option<f64>,
    /// The share from which the oldest blocks shrink to their ids. Default: 1.0.
    #[serde(deserialize_with = "share")]
    pub shrink_at_pct: Option<f64>,
    /// The triggers that may fire. Default: all.
    pub when: Option<Vec<Trigger>>,
    /// Whether `tcompact watch` fires any trigger. An explicit compaction ignores it. Default: true.
    pub enabled: Option<bool>,
    /// Turns kept verbatim from the start. Default: 2.
    pub keep_first_turns: Option<usize>,
    /// Turns kept from the end. Default: 10.
    pub keep_recent_turns: Option<usize>,
    /// The most lines in a tool output after the first turns; 0 is no limit. Default: 50.
    #[serde(deserialize_with = "size")]
    pub tool_output_max_lines: Option<usize>,
    /// The most tokens in such an output; 0 is no limit. Default: 4,000.
    #[serde(deserialize_with = "size")]
    pub tool_output_max_tokens: Option<usize>,
    /// The budget for a whole block, quoted prompts aside. Default: 2,000, but under a target
    /// `extract` gives the block whatever share keeps most.
    #[serde(deserialize_with = "size")]
    pub max_summary_tokens: Option<usize>,
    /// Opens the block, and steers what stages keep.
    pub focus_message: Option<String>,
    /// Which loops the zones span. Default: all.
    pub compaction_scope: Option<Scope>,
    /// The newest messages, widened to whole turns, that survive every stage. Default: 4.
    pub terminal_min_recent: Option<usize>,
    /// The names of the stages, best first.
    pub chain: Option<Vec<String>>,
    /// Regular expressions. A turn with a message that matches one survives verbatim.
    pub pin: Option<Vec<String>>,
    /// A turn that calls one of these tools survives verbatim.
    pub pin_tools: Option<Vec<String>>,
    /// What the result is for. Default: replay.
    pub purpose: Option<Purpose>,
    /// An encoding, an OpenAI model name, or the path of a `tokenizer.json`. Default: `o200k_base`.
    pub tokenizer: Option<String>,
    /// The tokens that the chat template adds to each message. Default: 3.
    pub message_overhead: Option<usize>,
    /// The model that summarises. Nothing leaves the machine unless this or a command is set.
    pub model: Option<String>,
    /// The wire format of its endpoint. Default: OpenAI's.
    pub provider: Option<Provider>,
    /// The endpoint. Default: `OPENAI_BASE_URL` or `ANTHROPIC_BASE_URL`, else the provider's own.
    pub base_url: Option<String>,
    /// The variable that holds the key. Default: `OPENAI_API_KEY` or `ANTHROPIC_API_KEY`.
    pub api_key_env: Option<String>,
    /// A shell command in place of an endpoint. It gets the prompt on stdin and answers on stdout.
    pub llm_command: Option<String>,
    /// The window of the model that summarises. Default: 100,000.
    #[serde(deserialize_with = "size")]
    pub model_window: Option<usize>,
    /// The cap on one reply, reasoning included. Default: twice the text asked for, plus 4,096.
    #[serde(deserialize_with = "size")]
    pub llm_max_output_tokens: Option<usize>,
    /// The most requests in flight. Default: 8.
    pub llm_concurrency: Option<usize>,
    /// How long one request may take. Default: 300.
    pub llm_timeout_seconds: Option<f64>,
    /// How often a transient failure is tried again. Default: 2.
    pub llm_retries: Option<usize>,
    /// How long to wait for an outage to end. Default: 30.
    pub llm_outage_wait_seconds: Option<f64>,
    /// The tokens, in and out, that one engine may spend. Default: no limit.
    #[serde(deserialize_with = "size")]
    pub llm_budget: Option<usize>,
    /// Whether replies are kept on disk. Default: true.
    pub cache: Option<bool>,
    /// Where they are kept. Default: `tcompact/replies` in the user's cache folder.
    pub cache_dir: Option<PathBuf>,
    /// The model is sent nothing and its replies are filler, so the output must not be written.
    #[serde(skip)]
    pub(crate) is_dry_run: bool,
    /// Folds the whole middle whatever the size, as `--force` does. It is not a key of the file.
    #[serde(skip)]
    pub force: bool,
    /// Fixes the clock by which idleness is judged, as `--now` does. It is not a key of the file.
    #[serde(skip)]
    pub now: Option<SystemTime>,
}

/// A setting that cannot be used.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct ConfigError(pub(crate) String);

impl ConfigError {
    pub(crate) fn value(key: &str, flag: &str, problem: impl std::fmt::Display) -> Self {
        Self(format!("{key} ({flag}) {problem}"))
    }
}

impl CompactionConfig {
    pub(crate) fn target(&self) -> Target {
        self.target.unwrap_or(Target::Tokens(self.window() / 2))
    }

    pub(crate) fn window(&self) -> usize {
        self.max_context_tokens.unwrap_or(100_000)
    }

    pub(crate) fn reserve(&self) -> usize {
        self.system_prompt_tokens.unwrap_or(4_000)
    }

    pub(crate) fn compact_at(&self) -> f64 {
        self.compact_at_pct.unwrap_or(0.90)
    }

    pub(crate) fn headroom(&self) -> f64 {
        self.compact_budget_threshold_pct.unwrap_or(0.05)
    }

    pub(crate) fn idle_after(&self) -> Option<SignedDuration> {
        let seconds = self.idle_compact_after_seconds.filter(|&seconds| seconds > 0)?;
        Some(SignedDuration::from_secs(seconds.try_into().unwrap_or(i64::MAX)))
    }

    pub(crate) fn sets_a_tier(&self) -> bool {
        [self.nudge_at_pct, self.merge_marked_at_pct, self.merge_all_at_pct, self.shrink_at_pct]
            .iter()
            .any(Option::is_some)
    }

    pub(crate) fn is_enabled(&self) -> bool {
        self.enabled.unwrap_or(true)
    }

    /// The time now, unless the clock is fixed.
    pub(crate) fn clock(&self) -> Timestamp {
        self.now.unwrap_or_else(SystemTime::now).try_into().unwrap_or_default()
    }

    pub(crate) fn keep_first(&self) -> usize {
        self.keep_first_turns.unwrap_or(2)
    }

    pub(crate) fn keep_recent(&self) -> usize {
        self.keep_recent_turns.unwrap_or(10)
    }

    pub(crate) fn tool_lines(&self) -> usize {
        self.tool_output_max_lines.unwrap_or(50)
    }

    pub(crate) fn tool_tokens(&self) -> usize {
        self.tool_output_max_tokens.unwrap_or(4_000)
    }

    pub(crate) fn summary_tokens(&self) -> usize {
        self.max_summary_tokens.unwrap_or(2_000)
    }

    pub(crate) fn focus(&self) -> Option<&str> {
        self.focus_message.as_deref().map(str::trim).filter(|focus| !focus.is_empty())
    }

    pub(crate) fn min_recent(&self) -> usize {
        self.terminal_min_recent.unwrap_or(4).max(1)
    }

    pub(crate) fn tokenizer(&self) -> &str {
        self.tokenizer.as_deref().unwrap_or("o200k_base")
    }

    pub(crate) fn overhead(&self) -> usize {
        self.message_overhead.unwrap_or(3)
    }

    /// A hash of what is set. Keys that are not set stay out, so that a new key changes no hash.
    pub(crate) fn hash(&self) -> String {
        let set = toml::Table::try_from(Self {
            version: None,
            enabled: None,
            ..self.clone().without_model_plumbing()
        })
        .unwrap_or_default();
        let settings = format!("{set}force = {}", self.force);
        blake3::hash(settings.as_bytes()).to_hex()[..16].to_owned()
    }

    pub(crate) fn validate(&self) -> Result<(), ConfigError> {
        let has_sound_target = match self.target {
            Some(Target::Percent(percent)) => percent > 0.0 && percent <= 100.0,
            target => target != Some(Target::Tokens(0)),
        };
        let at = self.compact_at();
        let checks = [
            (
                self.version.unwrap_or(1) == 1,
                "version",
                "in the file",
                "must be 1; a newer tcompact wrote this",
            ),
            (has_sound_target, "target", "--target", "must be above 0, and at most 100%"),
            (self.window() > 0, "max_context_tokens", "--window", "must be above 0"),
            (
                self.system_prompt_tokens.is_none_or(|reserve| reserve < self.window()),
                "system_prompt_tokens",
                "--reserve",
                "must be less than the window",
            ),
            (
                at > 0.0 && at <= 1.0,
                "compact_at_pct",
                "--compact-at",
                "must be above 0 and at most 1, as in 0.9 or 90%",
            ),
            (
                (0.0..at).contains(&self.headroom()),
                "compact_budget_threshold_pct",
                "--headroom",
                "must be at least 0 and less than compact_at_pct",
            ),
            (
                self.when.as_ref().is_none_or(|when| !when.is_empty()),
                "when",
                "--when",
                "must name a trigger",
            ),
            (
                self.overhead() <= 10_000,
                "message_overhead",
                "--message-overhead",
                "must be at most 10000",
            ),
        ];
        let broken = checks.into_iter().find(|(holds, ..)| !holds);
        broken.map_or(Ok(()), |(_, key, flag, problem)| Err(ConfigError::value(key, flag, problem)))
    }
}
