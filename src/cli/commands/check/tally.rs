//! The closing lines of `check`: what it found, and what it did not check.

use std::collections::BTreeMap;

use crate::batch::{Coverage, FileFinding, Severity, SkipReason, Skipped};
use crate::cli::Verdict;
use crate::cli::term::print::figure;
use crate::text::plural;

/// A repository has thousands of files that are excluded or of other kinds. The rest are all named.
const MOST_NAMES: usize = 20;

#[derive(Default)]
pub(super) struct Tally {
    pub errors: usize,
    /// By rule.
    pub warnings: BTreeMap<&'static str, usize>,
    pub verdict: Verdict,
}

impl Tally {
    /// Gives the number of errors so far, or of warnings of this rule.
    pub fn add(&mut self, finding: &FileFinding) -> usize {
        let (count, verdict) = match finding.severity {
            Severity::Warning => (self.warnings.entry(finding.rule).or_default(), Verdict::Fine),
            Severity::Error if finding.is_invalid() => (&mut self.errors, Verdict::Trouble),
            Severity::Error => (&mut self.errors, Verdict::Faults),
        };
        self.verdict = self.verdict.max(verdict);
        *count += 1;
        *count
    }

    pub fn line(&self, coverage: &Coverage) -> String {
        let transcripts = plural(coverage.transcripts, "transcript");
        let errors = plural(self.errors, "error");
        let warnings = plural(self.warnings.values().sum(), "warning");
        let mut line = format!("{transcripts} checked: {errors}, {warnings}");
        if !coverage.skipped.is_empty() {
            line += &format!("; {} skipped", plural(coverage.skipped.len(), "other file"));
        }
        line
    }
}

/// A line of names for each reason. A lookalike has had a warning of its own.
pub(super) fn skipped_lines(skipped: &[Skipped]) -> Vec<String> {
    let mut names: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for Skipped { path, reason } in skipped {
        if !matches!(reason, SkipReason::Lookalike(_)) {
            let path = path.strip_prefix(".").unwrap_or(path);
            names.entry(reason.title()).or_default().push(path.display().to_string());
        }
    }
    let mut lines = Vec::new();
    for (title, mut names) in names {
        let is_expected =
            [SkipReason::OtherKind.title(), SkipReason::Excluded.title()].contains(&title);
        if is_expected && names.len() > MOST_NAMES {
            let more = figure(names.len() - MOST_NAMES);
            names.truncate(MOST_NAMES);
            names.push(format!("and {more} more"));
        }
        lines.push(format!("skipped ({title}): {}", names.join(", ")));
    }
    lines
}
