//! A compaction run: every row through the engine, and out to its destination and the report.

use std::fs::Metadata;
use std::io::{self, BufWriter, Write};
use std::ops::{ControlFlow, Range};
use std::path::Path;
use std::sync::Arc;

use super::carrier::{self, Carrier};
use super::{BatchError, Destination, Ending, Event, Input, Journal, Options, Row, stream};
use crate::chain::{ChainReport, FatalError, Status};
use crate::engine::Engine;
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
    output: Option<Vec<u8>>,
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
    observer: &mut dyn Observer,
) -> Result<(), BatchError> {
    let blank_report = engine.new_report();
    let marks = carrier::marks_of(inputs, observer);
    let carrier = Carrier::default();
    let mut writer =
        Writer { destination, journal, observer, blank_report, carrier, sink: None, fatal: None };
    let work = move |row: &Row| compact_row(&engine, row, &marks[row.input].at(row.line));
    stream(inputs, options, work, |index, event| writer.handle(&inputs[index], event))?;
    for problem in writer.journal.finish() {
        writer.observer.problem(&problem);
    }
    writer.fatal.map_or(Ok(()), Err)
}

fn compact_row(engine: &Engine, row: &Row, marks: &[String]) -> Result<Vec<Compacted>, FatalError> {
    let occasion = Occasion { marks, ..engine.occasion() };
    let compact = |range: Range<usize>| {
        let original = &row.bytes[range.clone()];
        let (output, report) = engine.compact_on(occasion, original, row.shape)?;
        let marked = [original, output.as_deref().unwrap_or_default()]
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
            Event::Idle => match &mut self.sink {
                Some(Sink::Stdout(stdout)) => stdout.flush(),
                _ => Ok(()),
            },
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
            self.carrier.carry(row, &marked[usize::from(output.is_some())], report);
            if let Some(output) = output {
                self.carrier.replace(&row.bytes[range.clone()], output);
            }
            report.line += row.line;
            self.record(input, report);
        }
        self.observer.progress(row.bytes.len());

        let out: &mut dyn Write = match &mut self.sink {
            None => return Ok(()),
            Some(Sink::Stdout(stdout)) => stdout,
            Some(Sink::File(file)) => file,
            Some(Sink::Replacement { file, differs, .. }) => {
                *differs |= transcripts.iter().any(|transcript| transcript.output.is_some());
                file
            }
        };
        let mut at = 0;
        for Compacted { range, output, .. } in &transcripts {
            if let Some(output) = output {
                out.write_all(&row.bytes[at..range.start])?;
                out.write_all(output)?;
                at = range.end;
            }
        }
        out.write_all(&row.bytes[at..])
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
                return Ok(());
            }
        }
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
