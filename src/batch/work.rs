//! What is done to each row of a run, on any thread.

use std::io::{self, Write};
use std::ops::Range;

use super::Row;
use super::dedupe::Repeats;
use super::output::archiver::Archiver;
use super::output::mark_transfer;
use crate::chain::{ChainReport, FatalError, Status};
use crate::convert::Responses;
use crate::engine::{Engine, Output, RowOptions, WriteMode};
use crate::policy::CallOptions;
use crate::transcript::Block;

/// One transcript of a row: where it is, what became of it, and its report.
pub(super) struct Done {
    pub range: Range<usize>,
    /// Its edits, if it was compacted in its own format and has any.
    pub output: Option<Output>,
    /// The chat rows that it became, if it was converted.
    pub lines: String,
    /// With `--dedupe`, what tells its responses from others.
    pub responses: Responses,
    pub report: ChainReport,
    /// The marked blocks of the original and of the output.
    pub marked: [Vec<Block>; 2],
}

/// Writes `row` from its first transcript on, as what was `done` left it.
pub(super) fn write_row(row: &Row, done: &[Done], out: &mut dyn Write) -> io::Result<()> {
    let mut at = row.body.start;
    for Done { range, output, .. } in
        done.iter().filter(|it| it.report.rejected || it.output.is_some())
    {
        out.write_all(&row.bytes[at..range.start])?;
        output.iter().try_for_each(|output| output.patch.write(&row.bytes[range.clone()], out))?;
        at = range.end;
    }
    out.write_all(&row.bytes[at..])
}

pub(super) fn compact_row(
    engine: &Engine,
    mode: WriteMode<'_>,
    row: &Row,
    marks: &[String],
    archiver: Option<&Archiver>,
) -> Result<Vec<Done>, FatalError> {
    let call_options = CallOptions { marks, ..engine.call_options() };
    let compact = |range: Range<usize>| {
        let original = &row.bytes[range.clone()];
        let recall_line = &archiver.map(|it| it.recall_line(original)).unwrap_or_default();
        let call_options = CallOptions { recall_line, ..call_options };
        let (output, report) = engine.compact_with(original, row.shape, mode, call_options)?;
        if let (Some(archiver), Some(output)) = (archiver, &output) {
            archiver.keep(row, range.clone(), output, &report)?;
        }
        let with_marks = output.as_ref().filter(|_| !marks.is_empty());
        let edited = with_marks.map(|output| output.patch.to_vec(original));
        let marked = [original, &edited.unwrap_or_default()]
            .map(|bytes| mark_transfer::marked_blocks(engine, bytes, row.shape, marks));
        Ok(Done {
            range,
            output,
            lines: String::new(),
            responses: Responses::default(),
            report,
            marked,
        })
    };
    let is_invalid = |result: &Result<Done, _>| {
        result.as_ref().is_ok_and(|done| done.report.status == Status::Invalid)
    };
    row.each_transcript(compact, is_invalid).into_iter().collect()
}

pub(super) fn convert_row(
    engine: &Engine,
    row: &Row,
    options: RowOptions,
    repeats: Option<&Repeats>,
) -> Result<Vec<Done>, FatalError> {
    let convert = |range: Range<usize>| {
        let bytes = &row.bytes[range.clone()];
        let repeated = repeats.map(|repeats| repeats.of(row, &range)).unwrap_or_default();
        let (lines, report) = engine.convert(bytes, row.shape, options, repeated)?;
        let responses =
            repeats.and_then(|_| engine.responses(bytes, row.shape, options)).unwrap_or_default();
        Ok(Done { range, output: None, lines, responses, report, marked: Default::default() })
    };
    let is_unread =
        |result: &Result<Done, _>| result.as_ref().is_ok_and(|done| done.report.format.is_none());
    row.each_transcript(convert, is_unread).into_iter().collect()
}
