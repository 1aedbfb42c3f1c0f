//! What each setting is when it is not set, and which values it may have. Each is optional,
//! because a value that the user set is exact while a default may give way.

use std::time::SystemTime;

use jiff::{SignedDuration, Timestamp};

use super::table::{Effect, SETTINGS};
use super::{CompactionConfig, Target};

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
        self.max_context_tokens.or(self.recorded_window).unwrap_or(100_000)
    }

    pub(crate) fn reserve(&self) -> usize {
        const USUAL: usize = 4_000;
        // In a tiny window, the usual room alone would fire the threshold.
        self.system_prompt_tokens.unwrap_or(if self.threshold() > USUAL {
            USUAL
        } else {
            self.threshold() / 2
        })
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

    #[cfg(feature = "cli")]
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
        self.tokenizer.as_deref().unwrap_or(crate::tokens::AUTO)
    }

    pub(crate) fn overhead(&self) -> usize {
        self.message_overhead.unwrap_or(3)
    }

    /// A hash of what is set. Keys that are not set stay out, so that a new key changes no hash.
    pub(crate) fn hash(&self) -> String {
        let mut set = toml::Table::try_from(self).unwrap_or_default();
        set.retain(|key, _| SETTINGS.iter().any(|it| it.key == key && it.effect == Effect::Output));
        let settings = format!("{set}force = {}", self.force);
        blake3::hash(settings.as_bytes()).to_hex()[..16].to_owned()
    }

    pub(crate) fn validate(&self) -> Result<(), ConfigError> {
        let is_sound = |target| match target {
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
            (is_sound(self.meter), "meter", "--meter", "must be above 0, and at most 100%"),
            (is_sound(self.target), "target", "--target", "must be above 0, and at most 100%"),
            (
                self.meter.is_none() || self.target.is_none_or(|target| Some(target) == self.meter),
                "meter",
                "--meter",
                "takes the place of target; set only one",
            ),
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
