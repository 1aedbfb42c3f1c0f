//! The end of a compaction run: each row goes to its destination, and its report to the journal.

use std::fs::Metadata;
use std::io::{self, BufWriter, Write};
use std::ops::ControlFlow;
use std::path::Path;

use super::held_reports::HeldReports;
use super::mark_transfer::MarkTransfer;
use super::sessions;
use crate::batch::compact::Compacted;
use crate::batch::{BatchError, Destination, Ending, Event, Input, Journal, Observer, Row};
use crate::chain::{ChainReport, FatalError, Status};
use crate::engine::Output;
use crate::format::{Patch, Shape};
use crate::fs::OutputFile;

pub(in crate::batch) struct Writer<'r> {
    destination: &'r Destination,
    journal: Journal,
    observer: &'r mut dyn Observer,
    blank_report: ChainReport,
    mark_transfer: MarkTransfer,
    /// None in a dry run, and after a write has failed.
    sink: Option<Sink>,
    /// Present while the output is a file that has not yet taken its name.
    held: Option<HeldReports>,
    /// Why the current input gets no output.
    failure: Option<String>,
    fatal: Option<BatchError>,
}

enum Sink {
    Stdout(BufWriter<io::StdoutLock<'static>>),
    File(OutputFile),
    Replacement { file: OutputFile, original: Box<Metadata>, differs: bool },
}

impl<'r> Writer<'r> {
    pub fn new(
        destination: &'r Destination,
        journal: Journal,
        observer: &'r mut dyn Observer,
        blank_report: ChainReport,
    ) -> Self {
        let mark_transfer = MarkTransfer::default();
        Self {
            destination,
            journal,
            observer,
            blank_report,
            mark_transfer,
            sink: None,
            held: None,
            failure: None,
            fatal: None,
        }
    }

    /// Repeats what an earlier run said of the finished files that come before input `index`.
    pub fn replay(&mut self, index: usize) {
        self.journal.replay(index, self.observer);
    }

    /// Ends a run over this many `inputs`, with the error that stopped it, if any did.
    pub fn finish(mut self, inputs: usize) -> Result<(), BatchError> {
        if self.fatal.is_none() {
            self.replay(inputs);
        }
        for problem in self.journal.finish(self.fatal.is_none()) {
            self.observer.problem(&problem);
        }
        self.fatal.map_or(Ok(()), Err)
    }

    pub fn handle(
        &mut self,
        input: &Input,
        event: Event<Result<Vec<Compacted>, FatalError>>,
    ) -> ControlFlow<()> {
        let is_end = matches!(event, Event::End(_));
        let written = match event {
            Event::Begin(metadata) => self.begin(input, metadata),
            Event::Row(row, Ok(transcripts)) => self.row(input, &row, transcripts),
            Event::Row(row, Err(error)) => {
                self.fatal = Some(BatchError(format!("{}:{}: {error}", input.name(), row.line)));
                self.failure = Some("the run stopped before its file was written".to_owned());
                self.release();
                return ControlFlow::Break(());
            }
            Event::End(ending) => self.end(input, ending),
            Event::Idle => {
                self.journal.flush();
                match &mut self.sink {
                    Some(Sink::Stdout(stdout)) => stdout.flush(),
                    Some(Sink::File(file)) => file.flush_stream(),
                    _ => Ok(()),
                }
            }
        };
        if let Err(error) = written {
            self.sink = None;
            if error.kind() == io::ErrorKind::BrokenPipe {
                return ControlFlow::Break(());
            }
            let path = self.destination.path_for(input);
            let problem =
                BatchError::unwritable(path.as_deref().unwrap_or(Path::new("stdout")), &error);
            self.observer.problem(&problem);
            self.failure = Some(problem.0);
        }
        if is_end {
            self.release();
            self.failure = None;
        }
        ControlFlow::Continue(())
    }

    fn begin(&mut self, input: &Input, metadata: Option<Box<Metadata>>) -> io::Result<()> {
        self.mark_transfer = MarkTransfer::to(self.destination.path_for(input));
        let create = |path: std::path::PathBuf| OutputFile::create(&path, metadata.as_deref());
        let file = self.destination.path_for(input).map(create).transpose()?;
        self.held = file.as_ref().filter(|file| !file.is_stream()).map(|_| HeldReports::default());
        self.sink = match (self.destination, file, metadata) {
            (Destination::Stdout, ..) => {
                Some(Sink::Stdout(BufWriter::with_capacity(1 << 16, io::stdout().lock())))
            }
            (Destination::InPlace, Some(file), Some(original)) => {
                Some(Sink::Replacement { file, original, differs: false })
            }
            (_, file, _) => file.map(Sink::File),
        };
        Ok(())
    }

    fn row(&mut self, input: &Input, row: &Row, mut transcripts: Vec<Compacted>) -> io::Result<()> {
        let mut prepared = Ok(());
        for Compacted { range, output, report, marked } in &mut transcripts {
            if *self.destination == Destination::InPlace && report.status == Status::OverBudget {
                *output = None;
                report.keep_original();
            }
            self.journal.rejects.judge(&row.bytes[range.clone()], report);
            if report.rejected {
                (*output, *marked) = Default::default();
            }
            if let Some(fork) = output.as_ref().and_then(|output| output.fork.as_ref()) {
                self.mark_transfer =
                    MarkTransfer::to(Some(input.path.with_file_name(&fork.file_name)));
            }
            self.mark_transfer.carry(row, &marked[usize::from(output.is_some())], report);
            if let Some(output) = output {
                self.mark_transfer.replace(&row.bytes[range.clone()], &output.patch);
                self.write_fork(input, row, output, report);
                if let (true, Some(Sink::Replacement { file, original, .. })) =
                    (output.is_append, &mut self.sink)
                {
                    prepared = sessions::start_append(&input.path, original, &row.bytes, file);
                }
            }
            report.line += row.line;
            prepared = prepared.and(self.record(input, report));
        }
        self.observer.progress(row.bytes.len());
        prepared?;
        let is_taken = !transcripts.is_empty() && transcripts.iter().all(|it| it.report.rejected);
        let lead = self.journal.rejects.lead_of(row, is_taken);
        if is_taken {
            self.mark_transfer.replace(&row.bytes, &Patch::default());
            // A session is its whole file.
            self.sink.take_if(|_| row.shape == Shape::Records);
        }

        let out: &mut dyn Write = match &mut self.sink {
            None => return Ok(()),
            Some(Sink::Stdout(stdout)) => stdout,
            Some(Sink::File(file)) => file,
            Some(Sink::Replacement { file, differs, .. }) => {
                *differs |= transcripts.iter().any(|transcript| transcript.output.is_some());
                file
            }
        };
        out.write_all(&lead)?;
        if is_taken {
            return Ok(());
        }
        let mut at = row.body.start;
        for Compacted { range, output, report, .. } in &transcripts {
            if report.rejected {
                out.write_all(&row.bytes[at..range.start])?;
                at = range.end;
            } else if let Some(output) = output {
                out.write_all(&row.bytes[at..range.start])?;
                output.patch.write(&row.bytes[range.clone()], out)?;
                at = range.end;
            }
        }
        out.write_all(&row.bytes[at..])
    }

    /// Writes the fork that `output` is, if it is one. It does not go through the sink.
    fn write_fork(&mut self, input: &Input, row: &Row, output: &Output, report: &mut ChainReport) {
        let Some(fork) = &output.fork else { return };
        let path = input.path.with_file_name(&fork.file_name);
        if let Err(error) = sessions::fork(&input.path, &path, &row.bytes, &output.patch) {
            let problem = BatchError::unwritable(&path, &error);
            self.observer.problem(&problem);
            self.failure = Some(problem.0);
            return;
        }
        report.fork = Some(path.to_string_lossy().into_owned());
        report.resume_command = sessions::resume_command(fork, &path);
        if let Err(error) = self.mark_transfer.deliver() {
            self.observer.problem(&BatchError::unwritable(&path, &error));
        }
    }

    fn end(&mut self, input: &Input, ending: Ending) -> io::Result<()> {
        let sink = self.sink.take();
        match ending {
            Ending::Complete => {}
            Ending::CutShort(problem) => self.observer.problem(&problem),
            Ending::Skipped(lookalike) => self.observer.skipped(lookalike.as_ref()),
            Ending::Failed(problem) => {
                let cause = problem.cause_in(&input.name());
                let mut report = ChainReport {
                    status: Status::Invalid,
                    error: Some(cause),
                    ..self.blank_report.clone()
                };
                if self.held.is_some() {
                    self.failure =
                        Some("its file could not be read to the end, and got no output".to_owned());
                }
                self.record(input, &mut report)?;
                return self.journal.save();
            }
        }
        self.journal.save()?;
        match sink {
            Some(Sink::Stdout(mut stdout)) => return stdout.flush(),
            Some(Sink::File(file)) => file.commit()?,
            Some(Sink::Replacement { file, original, differs: true }) => file.replace(&original)?,
            Some(Sink::Replacement { .. }) | None => return Ok(()),
        }
        self.release();
        self.mark_transfer.deliver()
    }

    fn record(&mut self, input: &Input, report: &mut ChainReport) -> io::Result<()> {
        report.source = input.name();
        self.journal.note(report);
        if let Some(held) = &mut self.held {
            return held.push(report);
        }
        self.publish(report.clone());
        Ok(())
    }

    /// Publishes the reports that waited for their file.
    fn release(&mut self) {
        let released = self.held.take().map(|held| held.release(|report| self.publish(report)));
        if let Some(Err(error)) = released {
            self.observer.problem(&BatchError::unwritable(&std::env::temp_dir(), &error));
        }
    }

    fn publish(&mut self, mut report: ChainReport) {
        let was_to_be_written = match self.destination {
            Destination::InPlace => report.status == Status::Compacted,
            _ => report.error.is_none() && !report.rejected,
        };
        match self.failure.as_ref().filter(|_| was_to_be_written) {
            Some(cause) => {
                report.fail(cause.clone());
                self.observer.unwritten(&report);
            }
            None => self.observer.transcript(&report),
        }
        self.journal.write(&report);
    }
}
