//! What the closing summary says about agents' sessions.

use crate::batch::Destination;
use crate::cli::term::print::figure;
use crate::text::plural;
use crate::{ChainReport, Format};

#[derive(Default)]
pub(in crate::cli) struct SessionTally {
    /// A line for each fork that can be resumed.
    pub resume_commands: String,
    forks: Vec<String>,
    has_claude_fork: bool,
    sessions: usize,
    changed: usize,
    /// The sessions with a figure of their agent's, and its sums before and after.
    measured: usize,
    agent_tokens_before: usize,
    agent_tokens_after: usize,
}

impl SessionTally {
    pub fn add(&mut self, report: &ChainReport) {
        let format = report.format.as_deref();
        if !format.and_then(|name| name.parse().ok()).is_some_and(Format::is_session) {
            return;
        }
        self.sessions += 1;
        self.changed += usize::from(report.output_hash != report.input_hash);
        self.forks.extend(report.fork.iter().map(|path| format!("fork: {path}")));
        if let Some(command) = &report.resume_command {
            self.resume_commands.extend([command, "\n"]);
            self.has_claude_fork |= format == Some("claude-code");
        }
        if let Some((before, after)) = report.agent_tokens_before.zip(report.agent_tokens_after) {
            self.measured += 1;
            self.agent_tokens_before = self.agent_tokens_before.saturating_add(before);
            self.agent_tokens_after = self.agent_tokens_after.saturating_add(after);
        }
    }

    /// The agents' own figures, where they recorded any.
    pub fn figures(&self) -> Option<String> {
        let [before, after] = [self.agent_tokens_before, self.agent_tokens_after].map(figure);
        let of = match self.sessions {
            1 => String::new(),
            _ => format!(", for {}", plural(self.measured, "session")),
        };
        (self.measured > 0).then(|| format!("by the agent's count{of}: {before} -> about {after}"))
    }

    pub fn notes(&self, destination: &Destination) -> Vec<String> {
        let mut notes = self.forks.clone();
        let mut note = |text: &str| notes.push(format!("note: {text}"));
        if self.has_claude_fork {
            note("resume a Claude Code session from its project's folder");
        }
        if *destination == Destination::Fork && self.changed < self.sessions {
            note("a session that did not change gets no fork");
        }
        if *destination == Destination::InPlace && self.changed > 0 {
            note(
                "an append takes effect at the next resume; an agent that is still open will not see it",
            );
        }
        notes
    }
}
