//! A run that keeps each file's format: transcripts are compacted on any thread, and then written
//! in order among the bytes that stood around them.

use std::fs::Metadata;
use std::io::{self, Write};
use std::ops::{ControlFlow, Range};
use std::path::Path;
use std::sync::Arc;

use super::input::files::Input;
use super::output::archiver::Archiver;
use super::output::destination::Destination;
use super::output::mark_transfer::{self, MarkTransfer};
use super::output::outlet::Outlet;
use super::output::sink::{Rows, Target};
use super::stream::{Event, Options, Source, stream};
use crate::chain::{ChainReport, FatalError, Status};
use crate::engine::{self, Engine, Output, Request, WriteMode};
use crate::format::{BYTE_ORDER_MARK, Patch, Row, Shape};
use crate::fs::{self, BatchError, OutputFile};
use crate::transcript::Block;

/// One transcript of a row, and what became of it.
struct Compacted {
    range: Range<usize>,
    output: Option<Output>,
    report: ChainReport,
    /// The marked blocks that it has now.
    marked: Vec<Block>,
}

struct Writer<'r> {
    outlet: Outlet<'r>,
    marks: MarkTransfer,
}

pub(super) fn run(
    engine: Arc<Engine>,
    inputs: &[Input],
    options: Options,
    archiver: Option<Archiver>,
    outlet: Outlet<'_>,
) -> Result<(), BatchError> {
    let marks = mark_transfer::marks_of(inputs, outlet.observer);
    let files = inputs.to_vec();
    let destination = outlet.destination.clone();
    let work = move |row: &Row| {
        let marks = marks[row.input].at(row.line);
        let mut request = Request { table: row.table.as_deref(), ..Request::new(&engine) };
        request.conditions.marks = &marks;
        request.mode = match destination {
            Destination::InPlace => WriteMode::InPlace,
            Destination::Fork => WriteMode::Fork { beside: &files[row.input].path },
            _ => WriteMode::Copy,
        };
        let results = row.each_transcript(
            |range| compact(&engine, request, archiver.as_ref(), row, range),
            |result| result.as_ref().is_ok_and(|done| done.report.status == Status::Invalid),
        );
        results.into_iter().collect()
    };
    let mut writer = Writer { outlet, marks: MarkTransfer::default() };
    stream(inputs, Options { writes_back: true, ..options }, work, |index, event| {
        writer.outlet.replay(index);
        // A resumed run may have no input left, and is then only idle.
        inputs.get(index).map_or(ControlFlow::Continue(()), |input| writer.handle(input, event))
    })?;
    writer.outlet.finish(inputs.len())
}

fn compact(
    engine: &Engine,
    request: Request<'_>,
    archiver: Option<&Archiver>,
    row: &Row,
    range: Range<usize>,
) -> Result<Compacted, FatalError> {
    let original = &row.bytes[range.clone()];
    let recall_line = &archiver.map(|archiver| archiver.recall_line(original)).unwrap_or_default();
    let source = engine::Source::new(engine, original, row.shape);
    let (output, report) = engine::run(engine, &source, &Request { recall_line, ..request })?;
    if let (Some(archiver), Some(output)) = (archiver, &output) {
        archiver.keep(row, range.clone(), output, &report)?;
    }
    let marks = request.conditions.marks;
    let marked = match &output {
        Some(output) if !marks.is_empty() => {
            mark_transfer::marked_blocks(engine, &output.patch.to_vec(original), row.shape, marks)
        }
        _ => mark_transfer::marked_blocks(engine, original, row.shape, marks),
    };
    Ok(Compacted { range, output, report, marked })
}

impl Writer<'_> {
    fn handle(
        &mut self,
        input: &Input,
        event: Event<Result<Vec<Compacted>, FatalError>>,
    ) -> ControlFlow<()> {
        let is_end = matches!(event, Event::End(_));
        let written = match event {
            Event::Begin(source) => self.begin(input, *source),
            Event::Row(row, Ok(transcripts)) => self.row(input, &row, transcripts),
            Event::Row(row, Err(error)) => return self.outlet.stop(input, &row, &error),
            Event::End(ending) => match self.outlet.close(input, ending) {
                Ok(true) => self.marks.deliver(),
                other => other.map(drop),
            },
            Event::Idle => self.outlet.flush(),
        };
        self.outlet.check(input, written)?;
        if is_end {
            self.outlet.end_output();
        }
        ControlFlow::Continue(())
    }

    fn begin(&mut self, input: &Input, Source { metadata, mut table }: Source) -> io::Result<()> {
        self.marks = MarkTransfer::to(self.outlet.destination.path_for(input));
        let had_secret = self.outlet.redact(&mut table);
        self.outlet.open(input, metadata, Rows::Original(table.as_ref()), had_secret)
    }

    fn row(&mut self, input: &Input, row: &Row, transcripts: Vec<Compacted>) -> io::Result<()> {
        let mut is_all_rejected = !transcripts.is_empty();
        // Each range is replaced by its patch. Every report is recorded, even after an error.
        let mut edits = Vec::new();
        let mut prepared = Ok(());
        for Compacted { range, output, mut report, marked } in transcripts {
            let original = &row.bytes[range.clone()];
            report.rejected =
                self.outlet.journal.rejects.take(self.outlet.engine, original, &report);
            is_all_rejected &= report.rejected;
            if let Some(name) = output.as_ref().and_then(|output| output.fork_name.as_ref()) {
                self.marks = MarkTransfer::to(Some(input.path.with_file_name(name)));
            }
            self.marks.carry(row, if report.rejected { &[] } else { &marked });
            report.nudge = report.nudge.map(|nudge| self.marks.addressed(nudge, row));
            if report.rejected {
                edits.push((range, Patch::default()));
            } else if let Some(output) = output {
                self.marks.replace(original, &output.patch);
                prepared = prepared.and(self.write_session(input, row, range.clone(), &output));
                edits.push((range, output.patch));
            }
            prepared = prepared.and(self.outlet.record(input, row.line, report));
        }
        self.outlet.observer.progress(row.bytes.len());
        prepared?;

        let lead = self.outlet.journal.rejects.lead_of(row, is_all_rejected);
        // What stands around the transcripts, such as the settings of an Inspect log.
        let clean_lead = self.outlet.engine.redacted(&lead);
        if is_all_rejected {
            self.marks.replace(&row.bytes, &Patch::default());
            // A session is its whole file.
            self.outlet.sink.take_if(|_| row.shape == Shape::Records);
        }
        let Some(sink) = &mut self.outlet.sink else { return Ok(()) };
        if let Target::Replacement { differs, .. } = &mut sink.target {
            *differs |= clean_lead.is_some() || !edits.is_empty();
        }
        if is_all_rejected {
            sink.skip_row()?;
        }
        sink.write(|out| {
            out.write_all(&clean_lead.unwrap_or(lead))?;
            if is_all_rejected { Ok(()) } else { write_edited(row, &edits, out) }
        })
    }

    /// Writes the fork that `output` is, or starts the append. Neither goes through the sink alone.
    fn write_session(
        &mut self,
        input: &Input,
        row: &Row,
        range: Range<usize>,
        output: &Output,
    ) -> io::Result<()> {
        if let Some(name) = &output.fork_name {
            let path = input.path.with_file_name(name);
            if let Err(error) = write_fork(&input.path, &path, row, range, &output.patch) {
                self.outlet.fail(&path, &error);
            } else if let Err(error) = self.marks.deliver() {
                self.outlet.observer.problem(&BatchError::unwritable(&path, &error));
            }
        } else if output.is_append
            && let Some(sink) = &mut self.outlet.sink
            && let Target::Replacement { file, original, .. } = &mut sink.target
        {
            start_append(&input.path, original, &row.bytes, file)?;
        }
        Ok(())
    }
}

/// Writes `row` from its first transcript on.
fn write_edited(row: &Row, edits: &[(Range<usize>, Patch)], out: &mut dyn Write) -> io::Result<()> {
    let mut at = row.body.start;
    for (range, patch) in edits {
        out.write_all(&row.bytes[at..range.start])?;
        patch.write(&row.bytes[range.clone()], out)?;
        at = range.end;
    }
    out.write_all(&row.bytes[at..])
}

/// Starts the file that will have the session at `path`, whose text is `source`, and then more.
/// Half of an append would resume with half of the context, so that file takes the session's
/// place only once it is whole.
fn start_append(
    path: &Path,
    original: &Metadata,
    source: &[u8],
    file: &mut OutputFile,
) -> io::Result<()> {
    match (original.len() as usize).checked_sub(source.len()) {
        _ if fs::is_compressed(path) => Ok(()),
        Some(0) => Ok(()),
        Some(more) if more == BYTE_ORDER_MARK.len() => file.write_all(BYTE_ORDER_MARK),
        _ => Err(io::Error::other(
            "it is not UTF-8 or is still being written, and was left as it is; use --fork",
        )),
    }
}

/// Writes a fork of the session at `range` of `row`, which is from the file at `original`, to
/// `path`, unless a file is there.
fn write_fork(
    original: &Path,
    path: &Path,
    row: &Row,
    range: Range<usize>,
    patch: &Patch,
) -> io::Result<()> {
    let mut file = OutputFile::create(path, Some(&original.metadata()?))?;
    let [before, after] = [&row.bytes[..range.start], &row.bytes[range.end..]]
        .map(|around| if around.trim_ascii().is_empty() { around } else { &[] });
    file.write_all(before)?;
    patch.write(&row.bytes[range], &mut file)?;
    file.write_all(after)?;
    file.commit_new()
}
