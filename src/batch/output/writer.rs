//! The end of a run: each row goes to its destination, and its report to the journal.

use std::io;
use std::ops::ControlFlow;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::held_reports::HeldReports;
use super::mark_transfer::MarkTransfer;
use super::sessions;
use super::sink::{Rows, Sink, Target};
use crate::batch::work::{self, Done};
use crate::batch::{
    BatchError, Destination, Ending, Event, Input, Journal, Observer, Row, Source, shared_file,
};
use crate::chain::{ChainReport, Conclusion, FatalError, Status};
use crate::engine::{Engine, Output};
use crate::format::{Patch, Shape, Table};
use crate::fs::OutputFile;

pub(in crate::batch) struct Writer<'r> {
    destination: &'r Destination,
    journal: Journal,
    observer: &'r mut dyn Observer,
    engine: Arc<Engine>,
    mark_transfer: MarkTransfer,
    /// None in a dry run, and after a write has failed.
    sink: Option<Sink>,
    /// The table that the current input is, whose columns must hold its edited rows.
    table: Option<Table>,
    /// Present while the output is a file that has not yet taken its name.
    held: Option<HeldReports>,
    /// Why the current input gets no output.
    failure: Option<String>,
    fatal: Option<BatchError>,
    /// Rows become lines of their own, and nothing around them is copied.
    converts: bool,
    /// Any input has held something, so a file of all of them is worth writing.
    has_found: bool,
}

impl<'r> Writer<'r> {
    pub fn new(
        destination: &'r Destination,
        journal: Journal,
        observer: &'r mut dyn Observer,
        engine: Arc<Engine>,
    ) -> Self {
        let mark_transfer = MarkTransfer::default();
        Self {
            destination,
            journal,
            observer,
            engine,
            mark_transfer,
            sink: None,
            table: None,
            held: None,
            failure: None,
            fatal: None,
            converts: false,
            has_found: false,
        }
    }

    /// Makes this the writer of a conversion, all of whose `inputs` may go to one file.
    pub fn start_converting(&mut self, inputs: &[Input]) -> Result<(), BatchError> {
        // A conversion cannot be resumed, and a checkpoint would hold its lines for nothing.
        (self.converts, self.journal.checkpoint) = (true, None);
        self.has_found = inputs.iter().any(|input| !input.is_optional);
        if let Some(path) = self.shared_path() {
            let file = shared_file(path, inputs)?;
            self.held = (!file.is_stream()).then(HeldReports::default);
            let sink = Sink::new(Target::File(file), Some(path), Rows::Converted);
            self.sink = Some(sink.map_err(|error| BatchError::unwritable(path, &error))?);
        }
        Ok(())
    }

    fn shared_path(&self) -> Option<&'r Path> {
        match self.destination {
            Destination::File(path) if self.converts => Some(path),
            _ => None,
        }
    }

    /// Repeats what an earlier run said of the finished files that come before input `index`.
    pub fn replay(&mut self, index: usize) {
        self.journal.replay(index, self.observer);
    }

    /// Ends a run over this many `inputs`, with the error that stopped it, if any did.
    pub fn finish(mut self, inputs: usize) -> Result<(), BatchError> {
        if self.converts && !self.has_found {
            // The run is an error, and must not replace the files of an earlier one.
            return Ok(());
        } else if self.fatal.is_none() {
            self.replay(inputs);
            if let (Some(path), Some(sink)) = (self.shared_path(), self.sink.take())
                && let Err(error) = sink.commit()
                && error.kind() != io::ErrorKind::BrokenPipe
            {
                self.fail(path, &error);
            }
            self.release();
        }
        for problem in self.journal.finish(self.fatal.is_none()) {
            self.observer.problem(&problem);
        }
        self.fatal.map_or(Ok(()), Err)
    }

    pub fn handle(
        &mut self,
        input: &Input,
        event: Event<Result<Vec<Done>, FatalError>>,
    ) -> ControlFlow<()> {
        let is_shared = self.shared_path().is_some();
        let is_end = matches!(event, Event::End(_)) && !is_shared;
        self.has_found |= !matches!(event, Event::Idle | Event::End(Ending::Skipped(_)));
        let written = match event {
            Event::Begin(source) if is_shared => {
                self.take_table(source.table);
                self.start_input()
            }
            Event::Row(row, Ok(transcripts)) if self.converts => {
                self.lines(input, &row, transcripts)
            }
            Event::End(ending) if is_shared => self.tell_ending(input, ending).map(drop),
            Event::Begin(source) => self.begin(input, *source),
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
                self.sink.as_mut().map_or(Ok(()), Sink::flush)
            }
        };
        if let Err(error) = written {
            self.sink = None;
            if error.kind() == io::ErrorKind::BrokenPipe {
                return ControlFlow::Break(());
            }
            let path = self.destination.path_for(input);
            self.fail(path.as_deref().unwrap_or(Path::new("stdout")), &error);
        }
        if is_end {
            self.release();
            self.failure = None;
        }
        ControlFlow::Continue(())
    }

    /// Says that `path` gets no output, which fails the rows that were to go there.
    fn fail(&mut self, path: &Path, error: &io::Error) {
        let problem = BatchError::unwritable(path, error);
        self.observer.problem(&problem);
        self.failure = Some(problem.0);
    }

    fn begin(&mut self, input: &Input, Source { metadata, table }: Source) -> io::Result<()> {
        let path = self.destination.path_for(input);
        self.mark_transfer = MarkTransfer::to(path.clone().filter(|_| !self.converts));
        let had_secret = self.take_table(table);
        let file =
            path.as_ref().map(|path| OutputFile::create(path, metadata.as_ref())).transpose()?;
        self.held = file.as_ref().filter(|file| !file.is_stream()).map(|_| HeldReports::default());
        let target = match (self.destination, file, metadata) {
            (Destination::Stdout, ..) => Some(Target::stdout()),
            (Destination::InPlace, Some(file), Some(original)) => Some(Target::Replacement {
                file,
                original: Box::new(original),
                differs: had_secret,
            }),
            (_, file, _) => file.map(Target::File),
        };
        let rows =
            if self.converts { Rows::Converted } else { Rows::Original(self.table.as_ref()) };
        let name = path.filter(|_| matches!(self.destination, Destination::File(_)));
        self.sink = target.map(|target| Sink::new(target, name.as_deref(), rows)).transpose()?;
        self.start_input()
    }

    /// Makes `table` the current one. Returns whether a secret was taken from its footer.
    fn take_table(&mut self, table: Option<Table>) -> bool {
        self.table = table;
        let redacts = self.engine.redaction_patterns().is_some();
        let table = self.table.as_mut().filter(|_| redacts);
        table.is_some_and(|table| {
            table.redact(&|json| self.engine.redacted(json, &mut Default::default()))
        })
    }

    fn start_input(&mut self) -> io::Result<()> {
        let wanted = self.engine.config().keep_fields.as_deref().unwrap_or_default();
        self.sink.as_mut().map_or(Ok(()), |sink| sink.start_input(self.table.as_ref(), wanted))
    }

    fn row(&mut self, input: &Input, row: &Row, mut transcripts: Vec<Done>) -> io::Result<()> {
        let mut prepared = Ok(());
        for Done { range, output, report, marked, .. } in &mut transcripts {
            if *self.destination == Destination::InPlace && report.status == Status::OverBudget {
                report.keep_original();
                *output = output.take().and_then(|output| output.uncompacted(report));
            }
            let misfit = |(table, output): (&Table, &Output)| {
                table.misfit(&output.patch.to_vec(&row.bytes[range.clone()]))
            };
            if let Some(cause) = self.table.as_ref().zip(output.as_ref()).and_then(misfit) {
                report.fail(format!("the result does not fit the schema: {cause}; save the messages as a string of JSON"));
                *output = output.take().and_then(|output| output.uncompacted(report));
            }
            self.journal.rejects.judge(&self.engine, &row.bytes[range.clone()], report);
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
                self.write_fork(input, (row, range.clone()), output, report);
                if let (true, Some(Target::Replacement { file, original, .. })) =
                    (output.is_append, self.sink.as_mut().map(|sink| &mut sink.target))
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
        // What stands around the transcripts, such as the settings of an Inspect log.
        let clean_lead = self.engine.redacted(&lead, &mut Default::default());
        if is_taken {
            self.mark_transfer.replace(&row.bytes, &Patch::default());
            // A session is its whole file.
            self.sink.take_if(|_| row.shape == Shape::Records);
        }

        let Some(sink) = &mut self.sink else { return Ok(()) };
        if let Target::Replacement { differs, .. } = &mut sink.target {
            *differs |= clean_lead.is_some()
                || transcripts.iter().any(|transcript| transcript.output.is_some());
        }
        if is_taken {
            sink.skip_row()?;
        }
        sink.write(|out| {
            out.write_all(&clean_lead.unwrap_or(lead))?;
            if is_taken { Ok(()) } else { work::write_row(row, &transcripts, out) }
        })
    }

    fn lines(&mut self, input: &Input, row: &Row, transcripts: Vec<Done>) -> io::Result<()> {
        self.observer.progress(row.bytes.len());
        let mut kept = String::new();
        for Done { range, lines, mut report, .. } in transcripts {
            self.journal.rejects.judge(&self.engine, &row.bytes[range], &mut report);
            kept.extend((!report.rejected).then_some(lines));
            report.line += row.line;
            self.record(input, &mut report)?;
        }
        self.sink.as_mut().map_or(Ok(()), |sink| sink.write(|out| out.write_all(kept.as_bytes())))
    }

    /// Writes the fork that `output` is, if it is one. It does not go through the sink.
    fn write_fork(
        &mut self,
        input: &Input,
        source: (&Row, Range<usize>),
        output: &Output,
        report: &mut ChainReport,
    ) {
        let Some(fork) = &output.fork else { return };
        let path = input.path.with_file_name(&fork.file_name);
        if let Err(error) = sessions::fork(&input.path, &path, source, &output.patch) {
            return self.fail(&path, &error);
        }
        report.fork = Some(path.to_string_lossy().into_owned());
        report.resume_command = fork.resume_command(&path);
        if let Err(error) = self.mark_transfer.deliver() {
            self.observer.problem(&BatchError::unwritable(&path, &error));
        }
    }

    /// Tells what went wrong with `input`, if anything. Returns whether it was read to its end.
    fn tell_ending(&mut self, input: &Input, ending: Ending) -> io::Result<bool> {
        match ending {
            Ending::Complete => {}
            Ending::CutShort(problem) => self.observer.problem(&problem),
            Ending::Skipped(lookalike) => self.observer.skipped(lookalike.as_ref()),
            Ending::Failed(problem) => {
                let mut report = self.engine.new_report();
                report.conclude(Conclusion::Invalid {
                    line: 0,
                    cause: problem.cause_in(&input.name()),
                });
                return self.record(input, &mut report).map(|()| false);
            }
        }
        Ok(true)
    }

    fn end(&mut self, input: &Input, ending: Ending) -> io::Result<()> {
        let sink = self.sink.take();
        let was_read = self.tell_ending(input, ending)?;
        self.journal.save()?;
        if !was_read {
            let cause = "its file could not be read to the end, and got no output";
            self.failure = self.held.as_ref().map(|_| cause.to_owned());
            return Ok(());
        }
        if sink.map(Sink::commit).transpose()? != Some(true) {
            return Ok(());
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
            Destination::InPlace => {
                report.status == Status::Compacted || !report.redacted.is_empty()
            }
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
