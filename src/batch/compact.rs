//! A compaction run: every row through the engine, and out to its destination and the report.

use std::fs::Metadata;
use std::io::{self, BufWriter, Write};
use std::ops::{ControlFlow, Range};
use std::path::Path;
use std::sync::Arc;

use super::carrier::{self, Carrier};
use super::{
    Archiver, BatchError, Destination, Ending, Event, Input, Journal, Options, Row, sessions,
    stream,
};
use crate::chain::{ChainReport, FatalError, Status};
use crate::engine::{Engine, Output, Way};
use crate::format::{Patch, Shape};
use crate::fs::OutputFile;
use crate::policy::Occasion;
use crate::transcript::Block;

/// Follows a run, for the progress bar and the closing summary.
pub(crate) trait Observer {
    fn transcript(&mut self, report: &ChainReport);
    fn progress(&mut self, bytes: usize);
    /// A file held no transcripts.
    fn skipped(&mut self);
    /// A file could not be read or written. The run goes on.
    fn problem(&mut self, problem: &BatchError);
}

/// One transcript of a row: where it is, its new bytes if it has any, and its report.
struct Compacted {
    range: Range<usize>,
    output: Option<Output>,
    report: ChainReport,
    /// The marked blocks of the original and of the output.
    marked: [Vec<Block>; 2],
}

/// Compacts `inputs`. An error means that the run stopped, and that no unfinished file was kept.
pub(crate) fn compact(
    engine: Arc<Engine>,
    inputs: &[Input],
    destination: &Destination,
    options: Options,
    journal: Journal,
    archiver: Option<Archiver>,
    observer: &mut dyn Observer,
) -> Result<(), BatchError> {
    let blank_report = engine.new_report();
    let marks = carrier::marks_of(inputs, observer);
    let carrier = Carrier::default();
    let mut writer =
        Writer { destination, journal, observer, blank_report, carrier, sink: None, fatal: None };
    let (files, wanted) = (inputs.to_vec(), destination.clone());
    let work = move |row: &Row| {
        let path = &files[row.input].path;
        let file_name = &path.file_name().unwrap_or_default().to_string_lossy();
        let is_taken = &|name: &str| path.with_file_name(name).symlink_metadata().is_ok();
        let way = match wanted {
            // Compressed text cannot be appended to as it is, and no agent is writing it.
            Destination::InPlace if !crate::fs::is_compressed(path) => Way::InPlace,
            Destination::Fork => Way::Fork { file_name, is_taken },
            _ => Way::Copy,
        };
        compact_row(&engine, way, row, &marks[row.input].at(row.line), archiver.as_ref())
    };
    stream(inputs, options, work, |index, event| {
        writer.journal.replay(index, writer.observer);
        // A resumed run may have no input left, and is then only idle.
        inputs.get(index).map_or(ControlFlow::Continue(()), |input| writer.handle(input, event))
    })?;
    if writer.fatal.is_none() {
        writer.journal.replay(inputs.len(), writer.observer);
    }
    for problem in writer.journal.finish(writer.fatal.is_none()) {
        writer.observer.problem(&problem);
    }
    writer.fatal.map_or(Ok(()), Err)
}

fn compact_row(
    engine: &Engine,
    way: Way<'_>,
    row: &Row,
    marks: &[String],
    archiver: Option<&Archiver>,
) -> Result<Vec<Compacted>, FatalError> {
    let occasion = Occasion { marks, ..engine.occasion() };
    let compact = |range: Range<usize>| {
        let original = &row.bytes[range.clone()];
        let recall_line = &archiver.map(|it| it.recall_line(original)).unwrap_or_default();
        let occasion = Occasion { recall_line, ..occasion };
        let (output, report) = engine.compact_as(way, occasion, original, row.shape)?;
        if let (Some(archiver), Some(output)) = (archiver, &output) {
            archiver.keep(row, range.clone(), output, &report)?;
        }
        let with_marks = output.as_ref().filter(|_| !marks.is_empty());
        let edited = with_marks.map(|output| output.patch.to_vec(original));
        let marked = [original, &edited.unwrap_or_default()]
            .map(|bytes| carrier::marked_blocks(engine, bytes, row.shape, marks));
        Ok(Compacted { range, output, report, marked })
    };
    let is_invalid = |result: &Result<Compacted, _>| {
        result.as_ref().is_ok_and(|done| done.report.status == Status::Invalid)
    };
    row.each_transcript(compact, is_invalid).into_iter().collect()
}

struct Writer<'r> {
    destination: &'r Destination,
    journal: Journal,
    observer: &'r mut dyn Observer,
    blank_report: ChainReport,
    carrier: Carrier,
    /// None in a dry run, and after a write has failed.
    sink: Option<Sink>,
    fatal: Option<BatchError>,
}

enum Sink {
    Stdout(BufWriter<io::StdoutLock<'static>>),
    File(OutputFile),
    Replacement { file: OutputFile, original: Box<Metadata>, differs: bool },
}

impl Writer<'_> {
    fn handle(
        &mut self,
        input: &Input,
        event: Event<Result<Vec<Compacted>, FatalError>>,
    ) -> ControlFlow<()> {
        let written = match event {
            Event::Begin(metadata) => self.begin(input, metadata),
            Event::Row(row, Ok(transcripts)) => self.row(input, &row, transcripts),
            Event::Row(row, Err(error)) => {
                self.fatal = Some(BatchError(format!("{}:{}: {error}", input.name(), row.line)));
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
        let Err(error) = written else { return ControlFlow::Continue(()) };
        self.sink = None;
        if error.kind() == io::ErrorKind::BrokenPipe {
            return ControlFlow::Break(());
        }
        let path = self.destination.path_for(input);
        self.observer.problem(&BatchError::unwritable(
            path.as_deref().unwrap_or(Path::new("stdout")),
            &error,
        ));
        ControlFlow::Continue(())
    }

    fn begin(&mut self, input: &Input, metadata: Option<Box<Metadata>>) -> io::Result<()> {
        self.carrier = Carrier::to(self.destination.path_for(input));
        let create = |path: std::path::PathBuf| OutputFile::create(&path, metadata.as_deref());
        let file = self.destination.path_for(input).map(create).transpose()?;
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
                self.carrier = Carrier::to(Some(input.path.with_file_name(&fork.file_name)));
            }
            self.carrier.carry(row, &marked[usize::from(output.is_some())], report);
            if let Some(output) = output {
                self.carrier.replace(&row.bytes[range.clone()], &output.patch);
                self.write_session(input, row, output, report);
            }
            report.line += row.line;
            self.record(input, report);
        }
        self.observer.progress(row.bytes.len());
        let is_taken = !transcripts.is_empty() && transcripts.iter().all(|it| it.report.rejected);
        let lead = self.journal.rejects.lead_of(row, is_taken);
        if is_taken {
            self.carrier.replace(&row.bytes, &Patch::default());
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

    /// Writes a fork or an append, neither of which goes through the sink.
    fn write_session(
        &mut self,
        input: &Input,
        row: &Row,
        output: &Output,
        report: &mut ChainReport,
    ) {
        let Output { patch, fork, is_append } = output;
        let (path, written) = match (fork, self.sink.take_if(|_| *is_append)) {
            (Some(fork), _) => {
                let path = input.path.with_file_name(&fork.file_name);
                let written = sessions::fork(&input.path, &path, &row.bytes, patch).inspect(|()| {
                    report.fork = Some(path.to_string_lossy().into_owned());
                    report.resume_command = sessions::resume_command(fork, &path);
                });
                (path, written)
            }
            (None, Some(Sink::Replacement { original, .. })) => {
                let line = report.line + row.line;
                let expected = ChainReport { source: input.name(), line, ..report.clone() };
                let append = |()| sessions::append(&input.path, &original, &row.bytes, patch);
                (input.path.clone(), self.journal.save_ahead(&expected).and_then(append))
            }
            _ => return,
        };
        if written.is_err() {
            report.keep_original();
            report.status = Status::Failed;
        }
        if let Err(error) = written.and_then(|()| self.carrier.deliver()) {
            self.observer.problem(&BatchError::unwritable(&path, &error));
        }
    }

    fn end(&mut self, input: &Input, ending: Ending) -> io::Result<()> {
        let sink = self.sink.take();
        match ending {
            Ending::Complete => {}
            Ending::CutShort(problem) => self.observer.problem(&problem),
            Ending::Skipped => self.observer.skipped(),
            Ending::Failed(problem) => {
                let cause = problem.cause_in(&input.name());
                let mut report = ChainReport {
                    status: Status::Invalid,
                    error: Some(cause),
                    ..self.blank_report.clone()
                };
                self.record(input, &mut report);
                return self.journal.save();
            }
        }
        self.journal.save()?;
        match sink {
            Some(Sink::Stdout(mut stdout)) => stdout.flush(),
            Some(Sink::File(file)) => file.commit().and_then(|()| self.carrier.deliver()),
            Some(Sink::Replacement { file, original, differs: true }) => {
                file.replace(&original).and_then(|()| self.carrier.deliver())
            }
            Some(Sink::Replacement { .. }) | None => Ok(()),
        }
    }

    fn record(&mut self, input: &Input, report: &mut ChainReport) {
        report.source = input.name();
        self.journal.record(report);
        self.observer.transcript(report);
    }
}
