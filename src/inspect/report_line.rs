//! A line of a report, from this version or a later one. Unlike a `ChainReport`, it takes a status
//! or an action that it does not know, as a plain name.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::format::ReadError;
use crate::stage::{LOST_PROMPTS, chain_name};
use crate::{ModelUsage, Status};

#[derive(Default, Deserialize)]
#[serde(default, expecting = "an object")]
pub(crate) struct ReportLine {
    pub version: u32,
    pub source: String,
    pub line: usize,
    pub id: Option<String>,
    pub format: Option<String>,
    pub tokenizer: String,
    pub status: String,
    pub rejected: bool,
    pub target_tokens: usize,
    pub tokens_before: usize,
    pub tokens_after: usize,
    pub last_turn: usize,
    pub winning_stage: Option<String>,
    pub stages: Vec<StageLine>,
    pub llm: Option<ModelUsage>,
    pub edits: Vec<EditLine>,
    pub relaxed: Vec<String>,
    pub warnings: Vec<String>,
    pub error: Option<String>,
    /// None in the reports of the first release.
    pub settings: Option<BTreeMap<String, serde_json::Value>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct StageLine {
    pub name: String,
    pub success: bool,
    pub error: Option<String>,
    pub tokens_after: usize,
    pub duration_ms: usize,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct EditLine {
    pub turns: [usize; 2],
    pub action: String,
    pub tokens: i64,
}

impl ReportLine {
    pub fn parse(bytes: &[u8]) -> Result<Self, ReadError> {
        let refusal = |line, cause: &str| ReadError {
            line,
            cause: format!(
                "not a report line: {cause}; give a report that compact wrote, such as \
                 small.report.ndjson"
            ),
        };
        match serde_json::from_slice::<Self>(bytes) {
            Ok(line) if line.version > 0 && !line.status.is_empty() => Ok(line.with_chain_names()),
            Ok(_) => Err(refusal(0, "it needs a version and a status")),
            Err(error) if error.is_eof() => Err(ReadError {
                line: 0,
                cause: "the line is cut short; let the run finish, or run it again".to_owned(),
            }),
            Err(error) => {
                let message = error.to_string();
                let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
                Err(refusal(error.line().saturating_sub(1), &crate::text::one_line(cause, 100)))
            }
        }
    }

    fn with_chain_names(mut self) -> Self {
        let names = self.stages.iter_mut().map(|stage| &mut stage.name);
        for name in names.chain(&mut self.winning_stage) {
            *name = chain_name(name).to_owned();
        }
        self
    }

    /// The warning that a prompt was lost, if there is one.
    pub fn lost_prompts(&self) -> Option<&String> {
        self.warnings.iter().find(|warning| warning.starts_with(LOST_PROMPTS))
    }

    /// Whether it was counted. What could not be read has no size, rather than a size of 0.
    pub fn has_size(&self) -> bool {
        self.tokens_before > 0
    }

    pub fn needs_a_look(&self) -> bool {
        let faults = [Status::OverBudget, Status::Failed, Status::Invalid].map(Status::name);
        self.error.is_some() || faults.contains(&&*self.status) || self.lost_prompts().is_some()
    }
}
