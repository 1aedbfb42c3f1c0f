//! The ways to write findings. Each is an [`Output`] in a file of its own, and keeps users' text
//! from acting as its format's syntax.

mod github;
mod gitlab;
mod json;
mod junit;
mod sarif;
mod shared;
mod text;

pub(super) use shared::Output;

use crate::cli::term::print;

#[derive(Clone, Copy, Eq, PartialEq, clap::ValueEnum)]
pub(super) enum OutputFormat {
    /// A line for each finding
    Text,
    /// A line of JSON for each finding
    Json,
    /// Annotations for GitHub Actions
    Github,
    /// A Code Quality report for GitLab
    Gitlab,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// JUnit XML, for any CI server's test view
    Junit,
}

impl OutputFormat {
    pub fn start(self) -> Box<dyn Output> {
        match self {
            Self::Text => Box::new(text::Text),
            Self::Json => Box::new(json::Json),
            Self::Github => Box::new(github::Github),
            Self::Gitlab => Box::<gitlab::Gitlab>::default(),
            Self::Sarif => Box::<sarif::Sarif>::default(),
            Self::Junit => Box::<junit::Junit>::default(),
        }
    }

    /// Whether a person reads it line by line.
    pub fn is_for_a_log(self) -> bool {
        matches!(self, Self::Text | Self::Github)
    }

    /// Writes one line to stderr, which a runner also reads for commands.
    pub fn note(self, line: &str) {
        let line = print::inert_line(line);
        print::note(&if self == Self::Github { github::without_commands(&line) } else { line });
    }
}
