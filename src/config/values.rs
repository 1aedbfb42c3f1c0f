//! Each setting as code reads it, with its default filled in, and which values it may have. The
//! fields are optional because a value that the user set is exact, while a default may give way.

use std::collections::BTreeMap;
use std::time::SystemTime;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::table::{DEFAULTS, Effect, SETTINGS};
use super::{CompactionConfig, Target, Trigger};

/// The settings that may hold a key or a transcript's words, which no report does.
const PRIVATE: [&str; 5] = ["focus_message", "pin", "redact_patterns", "base_url", "llm_command"];
/// What a report has in place of their values.
pub(crate) const WITHHELD: &str = "...";

/// A setting that cannot be used.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct ConfigError(pub(crate) String);

impl ConfigError {
    pub(crate) fn value(key: &str, flag: &str, problem: impl std::fmt::Display) -> Self {
        Self(format!("{key} ({flag}) {problem}"))
    }
}

/// Refuses the setting with this `key` and `flag` unless a condition `holds`.
pub(super) fn require(holds: bool, key: &str, flag: &str, rule: &str) -> Result<(), ConfigError> {
    if holds { Ok(()) } else { Err(ConfigError::value(key, flag, rule)) }
}

impl CompactionConfig {
    pub(crate) fn target(&self) -> Target {
        self.target.unwrap_or(Target::Tokens(self.default_target(0)))
    }

    /// Half the window, and at most two thirds of the size that fires the threshold, so that the
    /// next turn does not fire it again. `system` is the size of the system prompt and the tools.
    pub(crate) fn default_target(&self, system: usize) -> usize {
        let conversation = self.threshold().saturating_sub(system.max(self.reserve()));
        (self.window() / 2).min(system + conversation / 3 * 2).max(1)
    }

    /// The most of the window that may be in use before `threshold` fires.
    pub(crate) fn threshold(&self) -> usize {
        // The small addition keeps a product such as 0.85 x 100,000 from rounding down.
        ((self.compact_at() - self.headroom()) * self.window() as f64 + 1e-6) as usize
    }

    pub(crate) fn window(&self) -> usize {
        self.max_context_tokens.or(self.recorded_window).unwrap_or(DEFAULTS.max_context_tokens)
    }

    pub(crate) fn reserve(&self) -> usize {
        match self.system_prompt_tokens {
            Some(tokens) => tokens,
            None if self.threshold() > DEFAULTS.system_prompt_tokens => {
                DEFAULTS.system_prompt_tokens
            }
            // In a tiny window, the usual room alone would fire the threshold.
            None => self.threshold() / 2,
        }
    }

    pub(crate) fn compact_at(&self) -> f64 {
        self.compact_at_pct.unwrap_or(DEFAULTS.compact_at_pct)
    }

    pub(crate) fn headroom(&self) -> f64 {
        self.compact_budget_threshold_pct.unwrap_or(DEFAULTS.compact_budget_threshold_pct)
    }

    pub(crate) fn idle_after(&self) -> Option<SignedDuration> {
        match self.idle_compact_after_seconds.unwrap_or(DEFAULTS.idle_compact_after_seconds) {
            0 => None,
            seconds => Some(SignedDuration::from_secs(seconds.try_into().unwrap_or(i64::MAX))),
        }
    }

    pub(crate) fn sets_a_tier(&self) -> bool {
        [self.nudge_at_pct, self.merge_marked_at_pct, self.merge_all_at_pct, self.shrink_at_pct]
            .iter()
            .any(Option::is_some)
    }

    pub(crate) fn is_live(&self) -> bool {
        self.live.unwrap_or(DEFAULTS.live)
    }

    pub(crate) fn is_enabled(&self) -> bool {
        self.enabled.unwrap_or(DEFAULTS.enabled)
    }

    /// The time now, unless the clock is fixed.
    pub(crate) fn clock(&self) -> Timestamp {
        self.now.unwrap_or_else(SystemTime::now).try_into().unwrap_or_default()
    }

    pub(crate) fn keep_first(&self) -> usize {
        self.keep_first_turns.unwrap_or(DEFAULTS.keep_first_turns)
    }

    pub(crate) fn keep_recent(&self) -> usize {
        self.keep_recent_turns.unwrap_or(DEFAULTS.keep_recent_turns)
    }

    pub(crate) fn tool_lines(&self) -> usize {
        self.tool_output_max_lines.unwrap_or(DEFAULTS.tool_output_max_lines)
    }

    pub(crate) fn tool_tokens(&self) -> usize {
        self.tool_output_max_tokens.unwrap_or(DEFAULTS.tool_output_max_tokens)
    }

    pub(crate) fn summary_tokens(&self) -> usize {
        self.max_summary_tokens.unwrap_or(DEFAULTS.max_summary_tokens)
    }

    pub(crate) fn focus(&self) -> Option<&str> {
        self.focus_message.as_deref().map(str::trim).filter(|focus| !focus.is_empty())
    }

    pub(crate) fn min_recent(&self) -> usize {
        self.terminal_min_recent.unwrap_or(DEFAULTS.terminal_min_recent).max(1)
    }

    pub(crate) fn tokenizer(&self) -> &str {
        self.tokenizer.as_deref().unwrap_or(&DEFAULTS.tokenizer)
    }

    pub(crate) fn overhead(&self) -> usize {
        self.message_overhead.unwrap_or(DEFAULTS.message_overhead)
    }

    pub(crate) fn finds_secrets(&self) -> bool {
        self.secrets.unwrap_or(DEFAULTS.secrets)
    }

    /// The globs of the config, and then `more`.
    pub(crate) fn excludes_with(&self, more: &[String]) -> Vec<String> {
        [self.exclude.as_deref().unwrap_or_default(), more].concat()
    }

    /// What is set, of all that can change an output.
    fn shaping_output(&self) -> toml::Table {
        let mut set = toml::Table::try_from(self).unwrap_or_default();
        set.retain(|key, _| {
            SETTINGS.iter().any(|row| row.key == key && row.effect == Effect::Output)
        });
        set
    }

    /// The same as a report has it.
    pub(crate) fn recorded(&self) -> BTreeMap<String, Value> {
        let mut recorded = BTreeMap::new();
        for (key, value) in self.shaping_output() {
            let is_private = PRIVATE.contains(&key.as_str());
            recorded.insert(key, if is_private { json!(WITHHELD) } else { json!(value) });
        }
        if self.force {
            recorded.insert("force".to_owned(), json!(true));
        }
        recorded
    }

    /// A hash of what is set. Keys that are not set stay out, so that a new key changes no hash.
    pub(crate) fn hash(&self) -> String {
        let settings = format!("{}force = {}", self.shaping_output(), self.force);
        blake3::hash(settings.as_bytes()).to_hex()[..16].to_owned()
    }

    pub(crate) fn validate(&self) -> Result<(), ConfigError> {
        let is_known = self.version.unwrap_or(1) == 1;
        require(is_known, "version", "in the file", "must be 1; a newer tcompact wrote this")?;

        let is_sound = |target| match target {
            Some(Target::Percent(percent)) => percent > 0.0 && percent <= 100.0,
            target => target != Some(Target::Tokens(0)),
        };
        require(is_sound(self.meter), "meter", "--meter", "must be above 0, and at most 100%")?;
        require(is_sound(self.target), "target", "--target", "must be above 0, and at most 100%")?;
        let agree = self.meter.is_none() || self.target.is_none() || self.target == self.meter;
        require(agree, "meter", "--meter", "takes the place of target; set only one")?;

        if self.is_live() {
            let is_size = self.meter.is_none() && !matches!(self.target, Some(Target::Percent(_)));
            require(is_size, "live", "--live", "needs its ceiling in tokens, as in --target 32k")?;
            let is_forced = self.force || self.when.as_deref() == Some(&[Trigger::Forced]);
            require(!is_forced, "live", "--live", "cuts only at its ceiling; leave out --force")?;
        }

        require(self.window() > 0, "max_context_tokens", "--window", "must be above 0")?;
        let fits = self.system_prompt_tokens.is_none_or(|reserve| reserve < self.window());
        require(fits, "system_prompt_tokens", "--reserve", "must be less than the window")?;

        let share = self.compact_at();
        let rule = "must be above 0 and at most 1, as in 0.9 or 90%";
        require(share > 0.0 && share <= 1.0, "compact_at_pct", "--compact-at", rule)?;
        let is_below = (0.0..share).contains(&self.headroom());
        let rule = "must be at least 0 and less than compact_at_pct";
        require(is_below, "compact_budget_threshold_pct", "--headroom", rule)?;

        let has_trigger = self.when.as_ref().is_none_or(|when| !when.is_empty());
        require(has_trigger, "when", "--when", "must name a trigger")?;
        let is_small = self.overhead() <= 10_000;
        require(is_small, "message_overhead", "--message-overhead", "must be at most 10000")
    }
}
