//! What was done to one transcript. A report holds no transcript text and no key.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::config::Trigger;
use crate::format::LogLines;
use crate::llm::ModelUsage;
use crate::policy::Tier;
use crate::transcript::Edit;

/// A compacted transcript, and the report of this run alone.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CompactionOutcome<T> {
    /// The transcript, in the form in which it came.
    pub output: T,
    /// What was done.
    pub report: ChainReport,
}

/// How a transcript ended up.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Status {
    /// A stage won, or a tier merged blocks.
    Compacted,
    /// Nothing was needed, or nothing could make it smaller and it is within its target.
    #[default]
    Unchanged,
    /// It is as small as it can be, and over its target.
    OverBudget,
    /// Every stage failed, and the original was written.
    Failed,
    /// It could not be read, and was copied through.
    Invalid,
}

/// One line of the report.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct ChainReport {
    /// The version of this format: 1.
    pub version: u32,
    /// The file, or `-` for standard input. Empty when the library was called.
    pub source: String,
    /// The line on which the transcript starts, from 1; 0 if there is no such line.
    pub line: usize,
    /// The lines that it accounts for, if it was joined from the records of a log.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub log: Option<LogLines>,
    /// The row's own id.
    pub id: Option<String>,
    /// The format that was read.
    pub format: Option<String>,
    /// The counter behind every size.
    pub tokenizer: String,
    /// How the transcript ended up.
    pub status: Status,
    /// The first trigger that fired.
    pub trigger: Option<Trigger>,
    /// With `live`: how many cuts lie between the input and the output. The trigger and the stages
    /// are then those of the last.
    #[serde(skip_serializing_if = "is_zero")]
    pub cuts: usize,
    /// What was done about earlier blocks, by how full the window was.
    pub tier: Option<Tier>,
    /// What an agent could do about the output's blocks, once it fills enough of the window.
    pub nudge: Option<String>,
    /// The time of the last response or tool result, in RFC 3339, if the transcript tells it.
    pub last_activity: Option<String>,
    /// The target in tokens, after a percentage was raised.
    pub target_tokens: usize,
    /// The size of the input.
    pub tokens_before: usize,
    /// The size of the output.
    pub tokens_after: usize,
    /// The number of the input's last turn, as `edits` count them; 0 if it has none.
    pub last_turn: usize,
    /// The leading tokens that are unchanged, which a provider's prompt cache can keep. With `live`
    /// they are fewer than the output's only if this very request was cut.
    pub stable_prefix_tokens: usize,
    /// The size of a session's input by the usage that its agent recorded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent_tokens_before: Option<usize>,
    /// An estimate of the same for the output, in proportion to our count.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent_tokens_after: Option<usize>,
    /// The file that `--fork` wrote.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fork: Option<String>,
    /// The shell command that resumes that fork.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resume_command: Option<String>,
    /// What `--to` made of the transcript.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conversion: Option<Conversion>,
    /// `--rejects` took the transcript out of the output.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub rejected: bool,
    /// The stage that won.
    pub winning_stage: Option<String>,
    /// What wrote the output, whether or not it won.
    pub compactor: Option<String>,
    /// The stages that ran, in order.
    pub stages: Vec<StageOutcome>,
    /// The model, and what was asked of it. Absent when there is none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub llm: Option<ModelUsage>,
    /// What became of the original messages. The tokens add up to the difference in size.
    pub edits: Vec<Edit>,
    /// The config keys whose values gave way to the target.
    pub relaxed: Vec<String>,
    /// How many names a kept call uses that only removed text had introduced.
    pub ungrounded: usize,
    /// For training: how many kept calls quote earlier text, such as the old text of an edit, that
    /// their row does not show.
    #[serde(skip_serializing_if = "is_zero")]
    pub ungrounded_quotes: usize,
    /// How many secrets were replaced, by kind.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub redacted: BTreeMap<String, usize>,
    /// How many turns a pin protected.
    pub pinned_turns: usize,
    /// Damage in the input, and losses that deserve a look.
    pub warnings: Vec<String>,
    /// Why the transcript is `failed` or `invalid`.
    pub error: Option<String>,
    /// The BLAKE3 hash of the transcript's bytes, in hex. Empty when there were only messages.
    pub input_hash: String,
    /// The same for the output.
    pub output_hash: String,
    /// The settings that were set, by their keys in a config or else by their flags. A value that
    /// may be private, such as a pattern or a command, is `...`.
    pub settings: BTreeMap<String, serde_json::Value>,
    /// A hash of the settings.
    pub config_hash: String,
}

/// What one stage did.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct StageOutcome {
    /// The stage's name.
    pub name: String,
    /// Whether it gave a valid plan. It still loses if `tokens_after` misses the target.
    pub success: bool,
    /// Why it did not.
    pub error: Option<String>,
    /// The size that its plan leaves, or the original size.
    pub tokens_after: usize,
    /// How long it took.
    pub duration_ms: u64,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

impl ChainReport {
    pub(crate) const VERSION: u32 = 1;

    /// The stages that ran and did not win.
    pub(crate) fn passed_over(&self) -> &[StageOutcome] {
        match self.winning_stage {
            Some(_) => self.stages.split_last().map_or(&[], |(_, earlier)| earlier),
            None if self.status == Status::Unchanged => &[],
            None => &self.stages,
        }
    }

    /// The report of the same transcript, once writing its output has failed for this `cause`.
    pub(crate) fn unwritten(self, cause: String) -> Self {
        Self {
            status: Status::Failed,
            error: Some(cause),
            tokens_after: self.tokens_before,
            agent_tokens_after: self.agent_tokens_before,
            stable_prefix_tokens: self.tokens_before,
            output_hash: self.input_hash.clone(),
            winning_stage: None,
            compactor: None,
            tier: None,
            nudge: None,
            fork: None,
            resume_command: None,
            ungrounded: 0,
            ungrounded_quotes: 0,
            edits: Vec::new(),
            ..self
        }
    }
}

impl Status {
    /// The status as the report spells it.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Compacted => "compacted",
            Self::Unchanged => "unchanged",
            Self::OverBudget => "over_budget",
            Self::Failed => "failed",
            Self::Invalid => "invalid",
        }
    }
}

/// How a transcript became OpenAI chat rows.
#[derive(Clone, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct Conversion {
    /// The rows that it made, in order.
    pub rows: Vec<ConvertedRow>,
    /// What has no place in the format, by kind.
    pub dropped: BTreeMap<String, usize>,
    /// How often each repair was made.
    pub repairs: BTreeMap<String, usize>,
    /// The numbers of the turns whose response is in no row of a split.
    pub left_out_turns: Vec<usize>,
    /// The numbers of the turns whose response `--dedupe` found in an earlier transcript.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub repeated_turns: Vec<usize>,
    /// The indices of the turns whose response some row trains on.
    #[serde(skip)]
    pub(crate) learnt_turns: Vec<usize>,
    /// The names given to `--keep-field` that this transcript does not have.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unmatched_fields: Vec<String>,
}

/// One row of a conversion.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ConvertedRow {
    /// The row's `id`.
    pub id: String,
    /// How many responses it holds.
    pub responses: usize,
    /// Its size, counted from the bytes that were written.
    pub tokens: usize,
}

impl Conversion {
    pub(crate) fn note_dropped(&mut self, kind: &str, count: usize) {
        add(&mut self.dropped, kind, count);
    }

    pub(crate) fn note_repair(&mut self, kind: &str, count: usize) {
        add(&mut self.repairs, kind, count);
    }
}

fn add(counts: &mut BTreeMap<String, usize>, kind: &str, count: usize) {
    if count > 0 {
        *counts.entry(kind.to_owned()).or_default() += count;
    }
}
