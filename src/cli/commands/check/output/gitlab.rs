//! GitLab's Code Quality report, which a merge request shows on its lines.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::shared::{Output, print_json, repository_path};
use crate::batch::{Coverage, FileFinding, Severity};
use crate::cli::term::print::inert_line;

#[derive(Default)]
pub(super) struct Gitlab {
    issues: Vec<Value>,
    /// How many findings there have been that only their lines tell apart.
    alike: HashMap<String, usize>,
}

impl Output for Gitlab {
    fn add(&mut self, finding: FileFinding) -> anyhow::Result<()> {
        let FileFinding { source, line, id, message, rule, problem, .. } = &finding;
        let path = repository_path(source, "CI_PROJECT_DIR");
        // GitLab drops a finding whose fingerprint it has seen, and takes a changed one for a new
        // finding. So the line is not in it, since a row that is added above would move it.
        let identity = json!([path, rule, id, message]).to_string();
        let count = self.alike.entry(identity.clone()).or_default();
        *count += 1;
        let fingerprint = blake3::hash(format!("{identity}{count}").as_bytes()).to_hex();
        self.issues.push(json!({
            "type": "issue",
            "check_name": rule,
            "description": inert_line(&format!("{rule}: {problem}")),
            "categories": [if *rule == "secret" { "Security" } else { "Bug Risk" }],
            "severity": if finding.severity == Severity::Error { "major" } else { "minor" },
            "fingerprint": fingerprint[..32],
            "location": {"path": path, "lines": {"begin": line.max(&1), "end": line.max(&1)}},
        }));
        Ok(())
    }

    fn finish(&mut self, _coverage: &Coverage) -> anyhow::Result<()> {
        print_json(&self.issues)
    }
}
