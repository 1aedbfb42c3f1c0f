//! A compaction run: every row through the engine, and out to its destination and the report.

use std::ops::{ControlFlow, Range};
use std::sync::Arc;

use super::output::mark_transfer;
use super::output::writer::Writer;
use super::{Archiver, BatchError, Destination, Input, Journal, Options, Row, stream};
use crate::chain::{ChainReport, FatalError, Status};
use crate::engine::{Engine, Output, WriteMode};
use crate::policy::CallOptions;
use crate::transcript::Block;

/// Follows a run, for the progress bar and the closing summary.
pub(crate) trait Observer {
    fn transcript(&mut self, report: &ChainReport);
    /// A transcript failed for a problem that is told once for its whole file.
    fn unwritten(&mut self, report: &ChainReport);
    fn progress(&mut self, bytes: usize);
    /// A file held no transcripts of ours. There is a `lookalike` warning if it seems to hold some.
    fn skipped(&mut self, lookalike: Option<&BatchError>);
    /// A file could not be read or written. The run goes on.
    fn problem(&mut self, problem: &BatchError);
}

/// One transcript of a row: where it is, its new bytes if it has any, and its report.
pub(super) struct Compacted {
    pub range: Range<usize>,
    pub output: Option<Output>,
    pub report: ChainReport,
    /// The marked blocks of the original and of the output.
    pub marked: [Vec<Block>; 2],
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
    let marks = mark_transfer::marks_of(inputs, observer);
    let mut writer = Writer::new(destination, journal, observer, engine.new_report());
    let (files, wanted) = (inputs.to_vec(), destination.clone());
    let work = move |row: &Row| {
        let path = &files[row.input].path;
        let file_name = &path.file_name().unwrap_or_default().to_string_lossy();
        let is_taken = &|name: &str| path.with_file_name(name).symlink_metadata().is_ok();
        let mode = match wanted {
            Destination::InPlace => WriteMode::InPlace,
            Destination::Fork => WriteMode::Fork { file_name, is_taken },
            _ => WriteMode::Copy,
        };
        compact_row(&engine, mode, row, &marks[row.input].at(row.line), archiver.as_ref())
    };
    stream(inputs, options, work, |index, event| {
        writer.replay(index);
        // A resumed run may have no input left, and is then only idle.
        inputs.get(index).map_or(ControlFlow::Continue(()), |input| writer.handle(input, event))
    })?;
    writer.finish(inputs.len())
}

fn compact_row(
    engine: &Engine,
    mode: WriteMode<'_>,
    row: &Row,
    marks: &[String],
    archiver: Option<&Archiver>,
) -> Result<Vec<Compacted>, FatalError> {
    let call_options = CallOptions { marks, ..engine.call_options() };
    let compact = |range: Range<usize>| {
        let original = &row.bytes[range.clone()];
        let recall_line = &archiver.map(|it| it.recall_line(original)).unwrap_or_default();
        let call_options = CallOptions { recall_line, ..call_options };
        let (output, report) = engine.compact_as(mode, call_options, original, row.shape)?;
        if let (Some(archiver), Some(output)) = (archiver, &output) {
            archiver.keep(row, range.clone(), output, &report)?;
        }
        let with_marks = output.as_ref().filter(|_| !marks.is_empty());
        let edited = with_marks.map(|output| output.patch.to_vec(original));
        let marked = [original, &edited.unwrap_or_default()]
            .map(|bytes| mark_transfer::marked_blocks(engine, bytes, row.shape, marks));
        Ok(Compacted { range, output, report, marked })
    };
    let is_invalid = |result: &Result<Compacted, _>| {
        result.as_ref().is_ok_and(|done| done.report.status == Status::Invalid)
    };
    row.each_transcript(compact, is_invalid).into_iter().collect()
}
