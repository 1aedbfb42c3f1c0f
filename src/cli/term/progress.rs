//! The progress bar, and the lines that are printed above it.

use indicatif::{ProgressBar, ProgressStyle};

use super::print;

/// Draws on stderr only if that is a terminal.
pub(in crate::cli) struct Progress(ProgressBar);

impl Progress {
    /// A bar for `bytes` of input, or a spinner if their number is unknown.
    pub fn new(bytes: Option<u64>, is_quiet: bool) -> Self {
        let (bar, template) = match bytes {
            _ if is_quiet => return Self(ProgressBar::hidden()),
            Some(bytes) => (
                ProgressBar::new(bytes),
                "{wide_bar} {decimal_bytes}/{decimal_total_bytes}  {decimal_bytes_per_sec}  {eta} left",
            ),
            None => {
                (ProgressBar::new_spinner(), "{spinner} {decimal_bytes}  {decimal_bytes_per_sec}")
            }
        };
        let style =
            ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
        Self(bar.with_style(style))
    }

    pub fn advance(&self, bytes: usize) {
        self.0.inc(bytes as u64);
    }

    pub fn note(&self, line: &str) {
        self.0.suspend(|| print::note(line));
    }

    pub fn finish(&self) {
        self.0.finish_and_clear();
    }
}
