//! A [`Batch`]: what to read and where to write, checked and settled before any work, and the
//! [`Run`] that it becomes.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::input::shard::Shard;
use super::journal::Journal;
use super::journal::resume::Start;
use super::output::archiver::Archiver;
use super::output::outlet::Outlet;
use super::output::rejects::Rejects;
use super::{BatchError, Destination, Inputs, Observer, Options, compact, convert};
use crate::chain::ChainReport;
use crate::engine::{Engine, RowOptions};
use crate::fs;

/// Where the transcripts of a [`Batch`] go.
#[derive(Clone, Debug, Default, Eq, PartialEq)]
#[non_exhaustive]
pub enum Output {
    /// Nowhere. There are only reports.
    #[default]
    Nowhere,
    /// Standard output.
    Stdout,
    /// A file for one input, or a folder that mirrors several.
    Path(PathBuf),
    /// Each input is replaced, or appended to if it is a session.
    InPlace,
    /// Each session gets a copy beside it under a new id, which its report names.
    Fork,
}

/// A run over files and folders, as `tcompact compact` makes it.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Batch {
    /// Files, folders, or `-` for standard input.
    pub inputs: Vec<PathBuf>,
    /// Globs for what to skip in a folder, beside those of the config.
    pub exclude: Vec<String>,
    /// Where the transcripts go.
    pub output: Output,
    /// Converts every transcript to OpenAI chat rows.
    pub rows: Option<RowOptions>,
    /// Gives each response to only the first of the converted transcripts that have it.
    pub dedupe: bool,
    /// The report's file. Default: beside the output.
    pub report: Option<PathBuf>,
    /// A file for a line about each win, and each stage passed over.
    pub events: Option<PathBuf>,
    /// A file that takes the originals of the rows that did not come out well.
    pub rejects: Option<PathBuf>,
    /// A folder that keeps each changed original.
    pub archive: Option<PathBuf>,
    /// Skips the files that an earlier run with the same settings finished.
    pub resume: bool,
    /// 0 is one for each core.
    pub threads: usize,
    pub(crate) shard: Option<Shard>,
}

impl Batch {
    /// Compacts every transcript, and shows each report to `on_report`, in order. Gives the
    /// problems with files that did not stop the run.
    pub fn run(
        &self,
        engine: impl Into<Arc<Engine>>,
        on_report: impl FnMut(&ChainReport),
    ) -> Result<Vec<BatchError>, BatchError> {
        let mut problems = Vec::new();
        let run = self.prepare(engine.into(), |skipped| problems.push(skipped))?;
        let mut collector = Collector { on_report, problems };
        run.complete(&mut collector)?;
        Ok(collector.problems)
    }

    /// `warn` is told of each file that is passed over for its name and looks like a transcript.
    pub(crate) fn prepare(
        &self,
        engine: Arc<Engine>,
        warn: impl FnMut(BatchError),
    ) -> Result<Run, BatchError> {
        self.validate(&engine)?;
        let output = if let Output::Path(path) = &self.output { Some(path) } else { None };
        let own = [&self.report, &self.events, &self.archive, &self.rejects];
        let own: Vec<&Path> =
            own.into_iter().flatten().chain(output).map(PathBuf::as_path).collect();
        let excludes = engine.config().excludes_with(&self.exclude);
        let mut inputs = Inputs::find(&self.inputs, &excludes, &own, warn)?;
        if self.rows.is_some() {
            name_as_json_lines(&mut inputs);
        }

        let wanted = self.destination(&inputs)?;
        let report = self.report.clone().or_else(|| {
            let shared = wanted.default_report(self.inputs.first()?)?;
            Some(self.shard.map(|shard| shard.report(&shared)).unwrap_or(shared))
        });
        // Each shard has rejects of its own.
        let rejects = self.rejects.as_deref().map(|path| {
            self.shard
                .filter(|_| !fs::is_stream(path))
                .map_or(path.to_owned(), |shard| shard.file(path))
        });
        let others = [&report, &self.events, &rejects].into_iter().filter_map(Option::as_deref);
        self.check(&wanted, &inputs, others.collect())?;
        let is_dry_run = engine.config().is_dry_run;
        let destination = if is_dry_run { Destination::Nowhere } else { wanted };
        if let Some(shard) = self.shard {
            shard.select(&mut inputs)?;
        }

        let options = Options::of(&engine, self.threads);
        let files = inputs.files.len();
        let start = Start {
            engine: &engine,
            destination: &destination,
            options,
            report: report.as_deref(),
            events: self.events.as_deref(),
            archive: self.archive.as_deref(),
        };
        let mut journal = if self.resume {
            start.resume(&mut inputs.files)
        } else {
            start.afresh(&inputs.files)
        }?;
        if let Some(path) = rejects {
            journal.rejects = Rejects::create(&path, &inputs.files, is_dry_run)?;
        }
        let archiver = |folder| Archiver::new(folder, &engine, &inputs.files, &destination);
        let archiver = self.archive.as_deref().map(archiver).transpose()?;
        let options = options.with_waiting(engine.config().model_concurrency());
        Ok(Run {
            resumed: files - inputs.files.len(),
            report,
            inputs,
            destination,
            engine,
            options,
            rows: self.rows,
            dedupes: self.dedupe,
            journal,
            archiver,
        })
    }

    fn validate(&self, engine: &Engine) -> Result<(), BatchError> {
        if let Some(rows) = self.rows {
            rows.validate(engine.config()).map_err(|error| BatchError(error.0))?;
        }
        let keeps_rows = self.resume || matches!(self.output, Output::InPlace | Output::Fork);
        let problem = if self.rejects.as_deref() == Some(Path::new("-")) {
            "--rejects cannot go to stdout; give it a file"
        } else if keeps_rows && (self.rows.is_some() || self.rejects.is_some()) {
            "rows cannot be converted or rejected in place, in a fork or in a resumed run; give another output"
        } else if self.rows.is_some() && self.archive.is_some() {
            "converted rows cannot be restored; give no archive"
        } else {
            return Ok(());
        };
        Err(BatchError(problem.to_owned()))
    }

    fn destination(&self, inputs: &Inputs) -> Result<Destination, BatchError> {
        // Converted rows of any inputs go to one file, if it has an extension and is no folder.
        let is_shared = |path: &Path| {
            let is_folder =
                path.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator);
            self.rows.is_some() && !is_folder && (path.exists() || path.extension().is_some())
        };
        Ok(match &self.output {
            Output::Path(path) if is_shared(path) => Destination::File(path.clone()),
            Output::Path(path) => Destination::at(path, inputs)?,
            Output::Nowhere => Destination::Nowhere,
            Output::Stdout => Destination::Stdout,
            Output::InPlace => Destination::InPlace,
            Output::Fork => Destination::Fork,
        })
    }

    /// As [`Destination::check`], with inputs that may share an output.
    fn check<'p>(
        &self,
        wanted: &'p Destination,
        inputs: &Inputs,
        mut others: Vec<&'p Path>,
    ) -> Result<(), BatchError> {
        match (self.rows, wanted) {
            (Some(_), Destination::File(path)) if self.shard.is_some() && !fs::is_stream(path) => {
                return Err(BatchError(format!(
                    "each shard would replace {}; give -o DIR, or send each shard's stdout to a file",
                    path.display()
                )));
            }
            (Some(_), Destination::File(path)) => {
                others.push(path);
                Destination::Nowhere.check(inputs, &others)?;
            }
            (Some(_), Destination::Stdout) => {
                Destination::check_stream(Path::new("-"), inputs)?;
                Destination::Nowhere.check(inputs, &others)?;
            }
            _ => wanted.check(inputs, &others)?,
        }
        if *wanted == Destination::Stdout && others.contains(&Path::new("-")) {
            let problem = "the transcripts already go to stdout; give -o, or a file for the report";
            return Err(BatchError(problem.to_owned()));
        }
        Ok(())
    }
}

struct Collector<F> {
    on_report: F,
    problems: Vec<BatchError>,
}

impl<F: FnMut(&ChainReport)> Observer for Collector<F> {
    fn transcript(&mut self, report: &ChainReport) {
        (self.on_report)(report);
    }

    fn unwritten(&mut self, report: &ChainReport) {
        (self.on_report)(report);
    }

    fn progress(&mut self, _bytes: usize) {}

    fn skipped(&mut self, lookalike: Option<&BatchError>) {
        self.problems.extend(lookalike.cloned());
    }

    fn problem(&mut self, problem: &BatchError) {
        self.problems.push(problem.clone());
    }
}

/// Converted rows are JSON lines, and loaders go by a file's name.
fn name_as_json_lines(inputs: &mut Inputs) {
    for input in &mut inputs.files {
        let mut name = fs::plain_name(&input.relative).with_extension("jsonl").into_os_string();
        if let Some(ending) = fs::compression_ending(&input.relative) {
            name.push(format!(".{ending}"));
        }
        input.relative = name.into();
    }
}

/// A batch whose files are found and whose outputs are settled.
pub(crate) struct Run {
    pub inputs: Inputs,
    pub destination: Destination,
    pub report: Option<PathBuf>,
    /// The files that an earlier run finished, which are no longer among the inputs.
    pub resumed: usize,
    pub(super) engine: Arc<Engine>,
    pub(super) options: Options,
    pub(super) rows: Option<RowOptions>,
    pub(super) dedupes: bool,
    pub(super) journal: Journal,
    pub(super) archiver: Option<Archiver>,
}

impl Run {
    /// An error means that the run stopped, and that no unfinished file was kept.
    pub fn complete(self, observer: &mut dyn Observer) -> Result<(), BatchError> {
        let Self { inputs, destination, engine, options, rows, dedupes, journal, archiver, .. } =
            self;
        inputs.problems.iter().for_each(|(_, problem)| observer.problem(problem));
        let outlet = Outlet::new(&engine, &destination, journal, observer);
        match rows {
            None => compact::run(engine.clone(), &inputs.files, options, archiver, outlet),
            Some(rows) => {
                convert::run(engine.clone(), &inputs.files, options, rows, dedupes, outlet)
            }
        }
    }
}
