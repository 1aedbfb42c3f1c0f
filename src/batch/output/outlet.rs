//! What every run writes to: the open output, and the journal that gets a report of each transcript
//! once it is known whether that output was written.

use std::fs::Metadata;
use std::io::{self, BufRead, BufReader, BufWriter, Seek, Write};
use std::ops::ControlFlow;
use std::path::Path;

use tempfile::SpooledTempFile;

use super::destination::Destination;
use super::sink::{Rows, Sink, Target};
use crate::batch::Observer;
use crate::batch::input::files::{Input, shared_file};
use crate::batch::journal::Journal;
use crate::batch::stream::Ending;
use crate::chain::{ChainReport, FatalError, Status};
use crate::engine::{self, Engine};
use crate::format::{ReadError, Row, Table};
use crate::fs::{BatchError, OutputFile};

pub(in crate::batch) struct Outlet<'r> {
    pub engine: &'r Engine,
    pub destination: &'r Destination,
    pub journal: Journal,
    pub observer: &'r mut dyn Observer,
    /// None in a dry run, and after a write has failed.
    pub sink: Option<Sink>,
    /// Present while the output is a file that has not yet taken its name.
    held: Option<HeldReports>,
    /// Why the current output is not written.
    failure: Option<String>,
    fatal: Option<BatchError>,
}

impl<'r> Outlet<'r> {
    pub fn new(
        engine: &'r Engine,
        destination: &'r Destination,
        journal: Journal,
        observer: &'r mut dyn Observer,
    ) -> Self {
        Self {
            engine,
            destination,
            journal,
            observer,
            sink: None,
            held: None,
            failure: None,
            fatal: None,
        }
    }

    /// Opens the output of one `input`. In place, one that `differs` replaces it even with no edit.
    pub fn open(
        &mut self,
        input: &Input,
        metadata: Option<Metadata>,
        rows: Rows<'_>,
        differs: bool,
    ) -> io::Result<()> {
        let Some(path) = self.destination.path_for(input) else {
            if *self.destination == Destination::Stdout {
                self.sink = Some(Sink::new(Target::stdout(), None, rows)?);
            }
            return Ok(());
        };
        let file = OutputFile::create(&path, metadata.as_ref())?;
        self.hold_reports_for(&file);
        let target = match (self.destination, metadata) {
            (Destination::InPlace, Some(original)) => {
                Target::Replacement { file, original: Box::new(original), differs }
            }
            _ => Target::File(file),
        };
        let chosen_name = match self.destination {
            Destination::File(path) => Some(path.as_path()),
            _ => None,
        };
        self.sink = Some(Sink::new(target, chosen_name, rows)?);
        Ok(())
    }

    /// Opens the one file to which the chat rows of all `inputs` go.
    pub fn open_shared(&mut self, path: &Path, inputs: &[Input]) -> Result<(), BatchError> {
        let file = shared_file(path, inputs)?;
        self.hold_reports_for(&file);
        let sink = Sink::new(Target::File(file), Some(path), Rows::Converted);
        self.sink = Some(sink.map_err(|error| BatchError::unwritable(path, &error))?);
        Ok(())
    }

    fn hold_reports_for(&mut self, file: &OutputFile) {
        self.held = if file.is_stream() { None } else { Some(HeldReports::default()) };
    }

    /// Takes the secrets from the footer of `table`. Returns whether it had any.
    pub fn redact(&self, table: &mut Option<Table>) -> bool {
        match table {
            Some(table) if self.engine.redaction_patterns().is_some() => {
                table.redact(&|json| self.engine.redacted(json))
            }
            _ => false,
        }
    }

    /// Passes on all that a reader may be waiting for.
    pub fn flush(&mut self) -> io::Result<()> {
        self.journal.flush();
        self.sink.as_mut().map_or(Ok(()), Sink::flush)
    }

    /// Takes the `report` of a transcript of `input` whose row starts on `line`.
    pub fn record(&mut self, input: &Input, line: usize, report: ChainReport) -> io::Result<()> {
        let report = ChainReport { source: input.name(), line: line + report.line, ..report };
        self.journal.note(&report);
        match &mut self.held {
            Some(held) => held.push(report),
            None => {
                self.publish(report);
                Ok(())
            }
        }
    }

    /// Tells what went wrong with `input`, if anything. Returns whether it was read to its end.
    pub fn tell_ending(&mut self, input: &Input, ending: Ending) -> io::Result<bool> {
        match ending {
            Ending::Complete => {}
            Ending::CutShort(problem) => self.observer.problem(&problem),
            Ending::Skipped(lookalike) => self.observer.skipped(lookalike.as_ref()),
            Ending::Failed(problem) => {
                let error = ReadError::new(problem.cause_in(&input.name()));
                self.record(input, 0, engine::unread_report(self.engine, error))?;
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Ends the output of one `input`. Returns whether a file was written.
    pub fn close(&mut self, input: &Input, ending: Ending) -> io::Result<bool> {
        let sink = self.sink.take();
        let was_read = self.tell_ending(input, ending)?;
        self.journal.save()?;
        if !was_read {
            let cause = "its file could not be read to the end, and got no output";
            self.failure = self.held.as_ref().map(|_| cause.to_owned());
            return Ok(false);
        }
        let is_written = sink.map_or(Ok(false), Sink::commit)?;
        if is_written {
            self.release_reports();
        }
        Ok(is_written)
    }

    /// Deals with how writing for `input` went. The run ends if the output's reader has gone.
    pub fn check(&mut self, input: &Input, written: io::Result<()>) -> ControlFlow<()> {
        let Err(error) = written else { return ControlFlow::Continue(()) };
        self.sink = None;
        if error.kind() == io::ErrorKind::BrokenPipe {
            return ControlFlow::Break(());
        }
        let path = self.destination.path_for(input);
        self.fail(path.as_deref().unwrap_or(Path::new("stdout")), &error);
        ControlFlow::Continue(())
    }

    /// Says that `path` gets no output, which fails the rows that were to go there.
    pub fn fail(&mut self, path: &Path, error: &io::Error) {
        let problem = BatchError::unwritable(path, error);
        self.observer.problem(&problem);
        self.failure = Some(problem.0);
    }

    /// Publishes what is left of one output's reports, so that the next starts afresh.
    pub fn end_output(&mut self) {
        self.release_reports();
        self.failure = None;
    }

    /// Stops the run at `row`.
    pub fn stop(&mut self, input: &Input, row: &Row, error: &FatalError) -> ControlFlow<()> {
        self.fatal = Some(BatchError(format!("{}:{}: {error}", input.name(), row.line)));
        self.failure = Some("the run stopped before its file was written".to_owned());
        self.sink = None;
        self.release_reports();
        ControlFlow::Break(())
    }

    /// Repeats what an earlier run said of the finished files that come before input `index`.
    pub fn replay(&mut self, index: usize) {
        self.journal.replay(index, self.observer);
    }

    /// Ends a run over this many `inputs`, with the error that stopped it, if any did.
    pub fn finish(mut self, inputs: usize) -> Result<(), BatchError> {
        if self.fatal.is_none() {
            self.replay(inputs);
            self.release_reports();
        }
        for problem in self.journal.finish(self.fatal.is_none()) {
            self.observer.problem(&problem);
        }
        self.fatal.map_or(Ok(()), Err)
    }

    fn release_reports(&mut self) {
        if let Some(held) = self.held.take()
            && let Err(error) = held.release(|report| self.publish(report))
        {
            self.observer.problem(&BatchError::unwritable(&std::env::temp_dir(), &error));
        }
    }

    fn publish(&mut self, mut report: ChainReport) {
        let was_to_be_written = match self.destination {
            Destination::InPlace => {
                report.status == Status::Compacted || !report.redacted.is_empty()
            }
            _ => report.error.is_none() && !report.rejected,
        };
        match &self.failure {
            Some(cause) if was_to_be_written => {
                report = report.unwritten(cause.clone());
                self.observer.unwritten(&report);
            }
            _ => self.observer.transcript(&report),
        }
        self.journal.write(&report);
    }
}

/// More reports than this wait as lines in a temporary file, so that memory stays flat.
const MOST_IN_MEMORY: usize = 1_000;

/// The reports of a file's rows, held back until it is known whether the file was written.
#[derive(Default)]
struct HeldReports {
    first: Vec<ChainReport>,
    rest: Option<BufWriter<SpooledTempFile>>,
}

impl HeldReports {
    pub fn push(&mut self, report: ChainReport) -> io::Result<()> {
        if self.first.len() < MOST_IN_MEMORY {
            self.first.push(report);
            return Ok(());
        }
        let rest = self.rest.get_or_insert_with(|| BufWriter::new(SpooledTempFile::new(1 << 20)));
        serde_json::to_writer(&mut *rest, &report)?;
        rest.write_all(b"\n")
    }

    /// Hands them over in order.
    pub fn release(self, mut take: impl FnMut(ChainReport)) -> io::Result<()> {
        self.first.into_iter().for_each(&mut take);
        let Some(rest) = self.rest else { return Ok(()) };
        let mut rest = rest.into_inner()?;
        rest.rewind()?;
        for line in BufReader::new(rest).lines() {
            take(serde_json::from_str(&line?)?);
        }
        Ok(())
    }
}
