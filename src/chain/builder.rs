//! Putting a chain together.

use std::sync::Arc;

use super::fallback::Stage;
use super::{ContextCompactor, FallbackCompactor, TerminalCapture, TruncatingCompactor};

/// The settings of a chain itself.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub struct FallbackConfig {
    /// The newest messages, widened to whole turns, that survive every stage. 0 counts as 1.
    /// If the compaction's config sets a floor too, the larger holds.
    pub terminal_min_recent: usize,
}

impl FallbackConfig {
    /// A config with this floor.
    pub fn new(terminal_min_recent: usize) -> Self {
        Self { terminal_min_recent }
    }
}

impl Default for FallbackConfig {
    fn default() -> Self {
        Self::new(crate::config::DEFAULTS.terminal_min_recent)
    }
}

/// Builds a [`FallbackCompactor`]. Stages run in the order in which they are added, and the
/// terminal runs last, whatever the order of the calls.
#[derive(Debug, Default)]
#[must_use]
pub struct ChainBuilder {
    stages: Vec<Stage>,
    config: FallbackConfig,
    terminal: Option<TruncatingCompactor>,
}

impl ChainBuilder {
    /// A chain with no stages.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a stage, under the name that reports give it.
    pub fn stage(mut self, name: impl Into<String>, compactor: Arc<dyn ContextCompactor>) -> Self {
        self.stages.push(Stage { name: name.into(), compactor });
        self
    }

    /// Sets the chain's own settings.
    pub fn config(mut self, config: FallbackConfig) -> Self {
        self.config = config;
        self
    }

    /// Ends the chain with `truncator`, inside a [`TerminalCapture`].
    pub fn terminal(mut self, truncator: &TruncatingCompactor) -> Self {
        self.terminal = Some(*truncator);
        self
    }

    /// The chain.
    pub fn build(mut self) -> FallbackCompactor {
        let mut min_recent = self.config.terminal_min_recent.max(1);
        if let Some(truncator) = self.terminal {
            let capture = TerminalCapture::new(&truncator, min_recent);
            min_recent = capture.min_recent();
            self = self.stage("TruncatingCompactor", Arc::new(capture));
        }
        FallbackCompactor { stages: self.stages, min_recent, has_terminal: self.terminal.is_some() }
    }
}
