//! GitHub's workflow commands, which become annotations on the lines of a pull request.

use super::shared::{Output, repository_path};
use crate::batch::{FileFinding, Severity};
use crate::cli::term::print::{self, inert, inert_line, place};

pub(super) struct Github;

impl Output for Github {
    fn add(&mut self, finding: FileFinding) -> anyhow::Result<()> {
        let FileFinding { source, line, rule, problem, .. } = &finding;
        let command = if finding.severity == Severity::Error { "error" } else { "warning" };
        let path = repository_path(source, "GITHUB_WORKSPACE");
        let file = escaped(&inert(&path)).replace(':', "%3A").replace(',', "%2C");
        // The log shows only the message, so that says where it is too.
        let message = escaped(&inert_line(&format!("{}: {rule}: {problem}", place(&path, *line))));
        let line = line.max(&1);
        print::data(&format!(
            "::{command} title=tcompact ({rule}),file={file},line={line}::{message}\n"
        ))
    }
}

fn escaped(text: &str) -> String {
    text.replace('%', "%25").replace('\n', "%0A")
}

/// The runner obeys the older form of its commands anywhere in a line that is not itself one.
pub(super) fn without_commands(line: &str) -> String {
    line.replace("##[", "## [")
}
