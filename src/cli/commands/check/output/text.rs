//! `file:line: rule: problem`.

use super::shared::Output;
use crate::batch::{FileFinding, Severity};
use crate::cli::term::print::{self, inert_line, place};

pub(super) struct Text;

impl Output for Text {
    fn add(&mut self, finding: FileFinding) -> anyhow::Result<()> {
        let FileFinding { source, line, rule, problem, .. } = &finding;
        let place = place(source, *line);
        // Only faults go to stdout, so that a passing check prints no data.
        if finding.severity == Severity::Warning {
            print::note(&inert_line(&format!("{place}: {rule}: warning: {problem}")));
            return Ok(());
        }
        print::data(&(inert_line(&format!("{place}: {rule}: {problem}")) + "\n"))
    }
}
