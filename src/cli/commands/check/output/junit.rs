//! JUnit XML: a test case for each finding, for each file with none, and for each that was skipped.

use std::collections::{HashMap, HashSet};

use super::shared::Output;
use crate::batch::{Coverage, FileFinding, Severity, SkipReason};
use crate::cli::term::print::{self, inert_line, place};

#[derive(Default)]
pub(super) struct Junit {
    cases: String,
    tests: usize,
    failures: usize,
    errors: usize,
    skipped: usize,
    sources: HashSet<String>,
    /// How often each name has been given. Servers show only one of the cases that share a name.
    names: HashMap<String, usize>,
}

impl Output for Junit {
    fn add(&mut self, finding: FileFinding) -> anyhow::Result<()> {
        let FileFinding { source, line, rule, problem, .. } = &finding;
        let name = format!("{}: {rule}", place(source, *line));
        let (problem, text) = (escaped(problem), escaped(&format!("{name}: {problem}")));
        let outcome = if *rule == "skipped" {
            self.skipped += 1;
            format!(r#"<skipped message="{problem}"/>"#)
        } else if finding.severity == Severity::Warning {
            format!("<system-out>warning: {text}</system-out>")
        } else if finding.is_invalid() {
            self.errors += 1;
            format!(r#"<error type="{rule}" message="{problem}">{text}</error>"#)
        } else {
            self.failures += 1;
            format!(r#"<failure type="{rule}" message="{problem}">{text}</failure>"#)
        };
        self.case(source, name, &outcome);
        self.sources.insert(finding.source);
        Ok(())
    }

    fn finish(&mut self, coverage: &Coverage) -> anyhow::Result<()> {
        for source in &coverage.checked {
            if !self.sources.contains(source) {
                self.case(source, source.clone(), "");
            }
        }
        for file in &coverage.skipped {
            if let SkipReason::NoTranscripts = file.reason {
                self.skipped += 1;
                let source = file.path.display().to_string();
                let outcome = format!(r#"<skipped message="{}"/>"#, file.reason.title());
                self.case(&source, source.clone(), &outcome);
            }
        }
        let Self { cases, tests, failures, errors, skipped, .. } = self;
        let counts = format!(r#"tests="{tests}" failures="{failures}" errors="{errors}""#);
        print::data(&format!(
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n\
             <testsuites name=\"tcompact\" {counts}>\n  \
             <testsuite name=\"tcompact check\" {counts} skipped=\"{skipped}\">\n\
             {cases}  </testsuite>\n</testsuites>\n"
        ))
    }
}

impl Junit {
    fn case(&mut self, source: &str, mut name: String, outcome: &str) {
        let count = self.names.entry(name.clone()).or_default();
        *count += 1;
        if *count > 1 {
            name += &format!(" ({count})");
        }
        let (file, name) = (escaped(source), escaped(&name));
        self.tests += 1;
        self.cases += &format!(
            "    <testcase classname=\"{file}\" name=\"{name}\" file=\"{file}\">{outcome}</testcase>\n"
        );
    }
}

/// XML has no way to write control characters, nor the last two of the first plane.
fn escaped(text: &str) -> String {
    inert_line(text)
        .replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
}
