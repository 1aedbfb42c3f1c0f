//! A run's side of `--archive`. An original is kept by the thread that compacted it, so it is on
//! disk before the writer has its output.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use crate::archive::{Archive, Compaction, RecallLine, Subject, WholeFile};
use crate::batch::{BatchError, Destination, Input, Row};
use crate::chain::ChainReport;
use crate::engine::{Engine, Output};
use crate::format::Hints;
use crate::fs;
use crate::transcript::Purpose;

pub(crate) struct Archiver {
    /// None in a dry run, which has the same sizes and keeps nothing.
    archive: Option<Archive>,
    /// None for training, where a command and a local path would be learned.
    recall_line: Option<RecallLine>,
    messages_path: Option<String>,
    redaction_patterns: Option<Vec<String>>,
    files: Vec<Paths>,
}

/// One input, and its output if that is a file whose name is known by now.
struct Paths {
    /// None for a pipe.
    input: Option<PathBuf>,
    output: Option<PathBuf>,
    /// What was kept of the input as a whole, once one of its transcripts has changed.
    encoded: OnceLock<Result<Option<WholeFile>, BatchError>>,
}

impl Archiver {
    pub fn new(
        folder: &Path,
        engine: &Engine,
        inputs: &[Input],
        destination: &Destination,
    ) -> Result<Self, BatchError> {
        let recall_line = (engine.config().purpose != Some(Purpose::Training))
            .then(|| RecallLine::new(folder, &engine.config_hash))
            .transpose()?;
        let archive =
            (*destination != Destination::Nowhere).then(|| Archive::create(folder)).transpose()?;
        let paths = |input: &Input| Paths {
            input: input.size.map(|_| input.path.clone()),
            output: destination.path_for(input),
            encoded: OnceLock::new(),
        };
        let files = inputs.iter().map(paths);
        let messages_path = engine.hints().messages_path.map(str::to_owned);
        let redaction_patterns = engine.redaction_patterns().map(<[String]>::to_vec);
        Ok(Self { archive, recall_line, messages_path, redaction_patterns, files: files.collect() })
    }

    /// The line for the blocks that compacting `original` makes.
    pub(in crate::batch) fn recall_line(&self, original: &[u8]) -> String {
        self.recall_line.as_ref().map(|line| line.of(original)).unwrap_or_default()
    }

    /// Keeps the transcript at `range` of `row`.
    pub(in crate::batch) fn keep(
        &self,
        row: &Row,
        range: Range<usize>,
        output: &Output,
        report: &ChainReport,
    ) -> std::io::Result<()> {
        let Some(archive) = &self.archive else { return Ok(()) };
        let failure = |error: &BatchError| std::io::Error::other(error.to_string());
        let Paths { input, output: destination, encoded } = &self.files[row.input];
        let keep_whole = || input.as_deref().map_or(Ok(None), |path| archive.keep_encoded(path));
        let file = encoded.get_or_init(keep_whole).as_ref().map_err(failure)?;

        let fork = input.as_ref().zip(output.fork_name.as_ref());
        let fork = fork.map(|(input, name)| input.with_file_name(name));
        let [path, destination] = [input.as_ref(), fork.as_ref().or(destination.as_ref())]
            .map(|path| path.map(|path| fs::resolved(path)));
        let format = report.format.as_deref().and_then(|name| name.parse().ok());
        let hints = Hints { format, messages_path: self.messages_path.as_deref() };
        let original = Subject::new(&row.bytes[range], row.shape, hints);
        let compaction = Compaction {
            original: Subject { path: path.as_deref(), line: row.line, ..original },
            output: &output.patch.to_vec(original.bytes),
            destination: destination.as_deref(),
            file: file.as_ref(),
            report,
            redaction_patterns: self.redaction_patterns.as_deref(),
        };
        archive.keep(&compaction).map_err(|error| failure(&error))
    }
}
