//! When each agent's hook last ran and last failed, for `doctor`. Each is a file with one line, so
//! that a script can write it when this program does not run at all.

use std::path::PathBuf;

use jiff::{SignedDuration, Timestamp};

use crate::agents::{Agent, homes};
use crate::fs;
use crate::text::one_line;

const MOST_CHARACTERS: usize = 400;

#[derive(Clone, Copy)]
pub(crate) enum Outcome {
    Ran,
    Failed,
}

pub(crate) struct Note {
    pub time: Timestamp,
    pub text: String,
}

impl Note {
    pub(super) fn is_fresh(&self) -> bool {
        Timestamp::now().duration_since(self.time) < SignedDuration::from_secs(10)
    }
}

impl Outcome {
    pub fn file(self, agent: Agent) -> Option<PathBuf> {
        let ending = match self {
            Self::Ran => "ran",
            Self::Failed => "failed",
        };
        Some(homes::state()?.join(agent.name()).with_extension(ending))
    }

    /// A note that cannot be written is no reason to fail the agent.
    pub fn record(self, agent: Agent, text: &str) {
        let Some(file) = self.file(agent) else { return };
        let _ = std::fs::create_dir_all(file.parent().unwrap_or(&file));
        let _ = std::fs::write(file, one_line(text, MOST_CHARACTERS));
    }

    pub fn last(self, agent: Agent) -> Option<Note> {
        let file = self.file(agent)?;
        let time = file.metadata().ok()?.modified().ok()?.try_into().ok()?;
        Some(Note { time, text: one_line(&fs::read_text(&file).ok()?, MOST_CHARACTERS) })
    }
}
