//! SARIF 2.1.0, which code scanning and editors read.

use std::collections::BTreeSet;
use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::shared::{Output, print_json, repository_path};
use crate::batch::{Coverage, FileFinding};
use crate::cli::term::print::inert_line;

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
const ESCAPED_IN_URI: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

#[derive(Default)]
pub(super) struct Sarif {
    results: Vec<Value>,
    rules: BTreeSet<&'static str>,
}

impl Output for Sarif {
    fn add(&mut self, finding: FileFinding) -> anyhow::Result<()> {
        self.rules.insert(finding.rule);
        self.results.push(json!({
            "ruleId": finding.rule,
            "level": finding.severity,
            "message": {"text": literal(&finding.problem)},
            "locations": [{"physicalLocation": {
                "artifactLocation": {"uri": uri(&finding.source)},
                "region": {"startLine": finding.line.max(1)},
            }}],
        }));
        Ok(())
    }

    fn finish(&mut self, _coverage: &Coverage) -> anyhow::Result<()> {
        let rules = Vec::from_iter(self.rules.iter().map(|rule| json!({"id": rule, "name": rule})));
        let driver =
            json!({"name": "tcompact", "version": env!("CARGO_PKG_VERSION"), "rules": rules});
        print_json(&json!({
            "$schema": SCHEMA,
            "version": "2.1.0",
            "runs": [{"tool": {"driver": driver}, "results": self.results}],
        }))
    }
}

/// In a message, brackets make a link and braces a placeholder.
fn literal(text: &str) -> String {
    inert_line(text).replace('[', "\\[").replace(']', "\\]").replace('{', "{{").replace('}', "}}")
}

fn uri(source: &str) -> String {
    let path = repository_path(source, "GITHUB_WORKSPACE");
    let encoded = utf8_percent_encode(&path, ESCAPED_IN_URI).to_string();
    if Path::new(&path).is_relative() {
        return encoded;
    }
    format!("file:///{}", encoded.trim_start_matches('/'))
}
