//! The blocks of one transcript of a file: listing them, and marking those to merge later.

use std::path::Path;

use serde::Serialize;

use super::{Marks, addressed};
use crate::config::Trigger;
use crate::engine::Engine;
use crate::format::{MaxBytes, Row, Shape, row_at};
use crate::fs::{self, BatchError};
use crate::policy::{Conditions, Tier, nudge, trigger};
use crate::transcript::{Block, Transcript};

/// Which transcript, and how it is read.
pub(crate) struct Blocks<'b> {
    pub engine: Engine,
    pub file: &'b Path,
    /// In a dataset, the line of the row.
    pub line: Option<usize>,
    pub max_bytes: MaxBytes,
}

#[derive(Serialize)]
pub(crate) struct Listing {
    version: u32,
    source: String,
    line: usize,
    tokens: usize,
    pub window_tokens: usize,
    pub used_tokens: usize,
    pub used_percent: usize,
    tier: Option<Tier>,
    pub blocks: Vec<ListedBlock>,
    pub nudge: Option<String>,
}

#[derive(Serialize)]
pub(crate) struct ListedBlock {
    pub id: String,
    pub turns: String,
    pub tokens: usize,
    folded_tokens: usize,
    pub marked: bool,
}

impl Blocks<'_> {
    pub fn list(&self) -> Result<Listing, BatchError> {
        let row = self.row()?;
        let transcript = self.open(&row)?;
        let marks = Marks::beside(self.file)?.at(row.line);
        let conditions = Conditions { marks: &marks, ..Conditions::default() };
        let config = &self.engine.policy.for_transcript(&transcript).into_owned().config;
        let used = trigger::window_use(config, &transcript);

        // With `pressure` left out nothing would come of a mark, so nothing is promised.
        let has_tiers = config.when.as_ref().is_none_or(|when| when.contains(&Trigger::Pressure));
        let nudge =
            if has_tiers { nudge::of(config, &transcript.blocks, used, conditions) } else { None };
        let row_line = if row.shape == Shape::Row { self.line } else { None };
        let listed = |block: &Block| ListedBlock {
            id: block.name(),
            turns: block.header.turns.to_string(),
            tokens: transcript.counter().count(&block.text),
            folded_tokens: block.header.tokens,
            marked: conditions.is_marked(block),
        };
        Ok(Listing {
            version: 1,
            source: self.file.to_string_lossy().into_owned(),
            line: row.line,
            tokens: transcript.tokens(),
            window_tokens: config.window(),
            used_tokens: used,
            used_percent: nudge::percent_full(config, used),
            tier: Tier::ALL.into_iter().rfind(|tier| tier.is_reached(config, used)),
            blocks: transcript.blocks.iter().map(listed).collect(),
            nudge: nudge.map(|nudge| addressed(&nudge, self.file, row_line)),
        })
    }

    /// Marks the blocks with these `ids`, or takes their marks back. Gives the ids of all that are
    /// marked now.
    pub fn set_marks(&self, ids: &[String], is_marked: bool) -> Result<Vec<String>, BatchError> {
        if fs::is_stream(self.file) {
            let problem = "marks are kept beside a file; save the transcript first";
            return Err(BatchError::at(self.file, problem));
        }
        let row = self.row()?;
        let mut blocks = self.open(&row)?.blocks;
        let names: Vec<String> = blocks.iter().map(Block::name).collect();
        if let Some(unknown) = ids.iter().find(|id| !names.contains(id)) {
            let known = if names.is_empty() {
                "it has none yet, and a compaction that folds turns leaves b1".to_owned()
            } else {
                format!("its blocks are {}", names.join(", "))
            };
            return Err(self
                .problem(row.line, &format!("the transcript has no block {unknown:?}; {known}")));
        }

        let mut marks = Marks::beside(self.file)?;
        let before = marks.at(row.line);
        blocks.retain(|block| {
            if ids.contains(&block.name()) {
                is_marked
            } else {
                before.contains(&block.fingerprint())
            }
        });
        marks.set(row.line, &blocks);
        marks.save_beside(self.file).map_err(|error| {
            let problem =
                format!("cannot write the marks; check the folder's permissions: {error}");
            BatchError::at(&Marks::path_beside(self.file), problem)
        })?;
        Ok(blocks.iter().map(Block::name).collect())
    }

    /// The row as a compaction sees it, so that a mark fits its block there.
    fn row(&self) -> Result<Row, BatchError> {
        let row = row_at(self.file, self.line, self.max_bytes)?;
        Ok(match self.engine.redacted(row.transcript()) {
            Some(clean) => row.with_transcript(clean),
            None => row,
        })
    }

    fn open<'r>(&self, row: &'r Row) -> Result<Transcript<'r>, BatchError> {
        match self.engine.transcript(row.transcript(), row.shape) {
            Ok(transcript) => Ok(transcript),
            Err(error) => Err(self.problem(row.line + error.line, &error.cause)),
        }
    }

    fn problem(&self, line: usize, problem: &str) -> BatchError {
        let file = self.file.to_string_lossy().replace('\n', "\\n");
        BatchError(format!("{file}:{line}: {problem}"))
    }
}
