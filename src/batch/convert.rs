//! A run that writes OpenAI chat rows: of all inputs to one file or to stdout, or of each to a
//! file of its own in a folder.

use std::io::{self, BufWriter, Write};
use std::ops::{ControlFlow, Range};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{
    BatchError, Destination, Ending, Event, Input, Journal, Observer, Options, Row, shared_file,
    stream,
};
use crate::chain::{ChainReport, FatalError, Status};
use crate::engine::{Engine, RowStyle};
use crate::fs::OutputFile;

/// A conversion that is about to start.
pub(crate) struct Converting<'r> {
    pub engine: Arc<Engine>,
    pub style: RowStyle,
    pub destination: &'r Destination,
    pub journal: Journal,
    pub observer: &'r mut dyn Observer,
}

/// One transcript of a row: where it is, the lines that it became, and its report.
type Converted = (Range<usize>, String, ChainReport);

enum Sink {
    Nowhere,
    Stdout(BufWriter<io::StdoutLock<'static>>),
    File(PathBuf, Box<OutputFile>),
}

impl Converting<'_> {
    /// Converts `inputs`. An error means that the run stopped, and that no unfinished file was kept.
    pub fn run(mut self, inputs: &[Input], options: Options) -> Result<(), BatchError> {
        // A conversion cannot be resumed, and a checkpoint would hold its lines for nothing.
        self.journal.checkpoint = None;
        let mut sink = match self.destination {
            Destination::File(path) => Sink::File(path.clone(), shared_file(path, inputs)?.into()),
            Destination::Stdout => Sink::Stdout(BufWriter::new(io::stdout().lock())),
            _ => Sink::Nowhere,
        };
        let (engine, style) = (self.engine.clone(), self.style);
        let (mut stopped, mut has_found) = (None, false);
        let work = move |row: &Row| convert_row(&engine, row, style);
        stream(inputs, options, work, |index, event| {
            has_found |= !matches!(event, Event::Idle | Event::End(Ending::Skipped(_)));
            let Some(input) = inputs.get(index) else { return ControlFlow::Continue(()) };
            self.handle(input, event, &mut sink).map_break(|problem| stopped = Some(problem))
        })?;
        match stopped {
            Some(Some(problem)) => return Err(problem),
            // The run is an error, and must not replace the files of an earlier one.
            None if !has_found && inputs.iter().all(|input| input.is_optional) => return Ok(()),
            _ => {}
        }
        if let ControlFlow::Break(Some(problem)) = sink.close() {
            return Err(problem);
        }
        for problem in self.journal.finish(true) {
            self.observer.problem(&problem);
        }
        Ok(())
    }

    /// Breaks with the problem that stops the run, or with none if stdout was closed.
    fn handle(
        &mut self,
        input: &Input,
        event: Event<Result<Vec<Converted>, FatalError>>,
        sink: &mut Sink,
    ) -> ControlFlow<Option<BatchError>> {
        let has_own_file = matches!(self.destination, Destination::Folder(_));
        match event {
            Event::Begin(metadata) => {
                if let Some(path) = self.destination.path_for(input).filter(|_| has_own_file) {
                    let file = flow(&path, OutputFile::create(&path, metadata.as_deref()))?;
                    *sink = Sink::File(path, file.into());
                }
            }
            Event::Row(row, Ok(transcripts)) => {
                for (range, lines, mut report) in transcripts {
                    self.journal.rejects.judge(&row.bytes[range], &mut report);
                    if !report.rejected {
                        sink.write(&lines)?;
                    }
                    self.record(input, ChainReport { line: report.line + row.line, ..report });
                }
                self.observer.progress(row.bytes.len());
            }
            Event::Row(row, Err(error)) => {
                let problem = BatchError(format!("{}:{}: {error}", input.name(), row.line));
                return ControlFlow::Break(Some(problem));
            }
            Event::End(ending) => {
                let own = has_own_file.then(|| std::mem::replace(sink, Sink::Nowhere));
                if self.end(input, ending) {
                    own.map_or(ControlFlow::Continue(()), Sink::close)?;
                }
            }
            Event::Idle => {
                self.journal.flush();
                match sink {
                    Sink::Stdout(stdout) => flow(Path::new("stdout"), stdout.flush())?,
                    Sink::File(path, file) => flow(path, file.flush_stream())?,
                    Sink::Nowhere => {}
                }
            }
        }
        ControlFlow::Continue(())
    }

    /// Returns whether `input` was read to its end.
    fn end(&mut self, input: &Input, ending: Ending) -> bool {
        match ending {
            Ending::Complete => {}
            Ending::CutShort(problem) => self.observer.problem(&problem),
            Ending::Skipped(lookalike) => self.observer.skipped(lookalike.as_ref()),
            Ending::Failed(problem) => {
                let (status, error) = (Status::Invalid, Some(problem.cause_in(&input.name())));
                self.record(input, ChainReport { status, error, ..self.engine.new_report() });
                return false;
            }
        }
        true
    }

    fn record(&mut self, input: &Input, report: ChainReport) {
        let report = ChainReport { source: input.name(), ..report };
        self.journal.write(&report);
        self.observer.transcript(&report);
    }
}

fn convert_row(engine: &Engine, row: &Row, style: RowStyle) -> Result<Vec<Converted>, FatalError> {
    let convert = |range: Range<usize>| {
        let (lines, report) = engine.convert(&row.bytes[range.clone()], row.shape, style)?;
        Ok((range, lines, report))
    };
    let is_unread = |result: &Result<Converted, _>| {
        result.as_ref().is_ok_and(|(.., report)| report.format.is_none())
    };
    row.each_transcript(convert, is_unread).into_iter().collect()
}

impl Sink {
    fn write(&mut self, lines: &str) -> ControlFlow<Option<BatchError>> {
        match self {
            Self::Nowhere => ControlFlow::Continue(()),
            Self::Stdout(stdout) => flow(Path::new("stdout"), stdout.write_all(lines.as_bytes())),
            Self::File(path, file) => flow(path, file.write_all(lines.as_bytes())),
        }
    }

    fn close(self) -> ControlFlow<Option<BatchError>> {
        match self {
            Self::Nowhere => ControlFlow::Continue(()),
            Self::Stdout(mut stdout) => flow(Path::new("stdout"), stdout.flush()),
            Self::File(path, file) => flow(&path, file.commit()),
        }
    }
}

fn flow<T>(path: &Path, written: io::Result<T>) -> ControlFlow<Option<BatchError>, T> {
    match written {
        Ok(value) => ControlFlow::Continue(value),
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => ControlFlow::Break(None),
        Err(error) => ControlFlow::Break(Some(BatchError::unwritable(path, &error))),
    }
}
