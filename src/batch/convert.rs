//! A run of `--to openai`: transcripts become chat rows on any thread, and only those are written.

use std::io;
use std::ops::{ControlFlow, Range};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::input::files::Input;
use super::output::destination::Destination;
use super::output::outlet::Outlet;
use super::output::sink::Rows;
use super::stream::{Ending, Event, Options, Source, stream};
use crate::chain::{CompactionOutcome, FatalError};
use crate::convert::{Learnt, Responses};
use crate::engine::{self, Engine, RowOptions};
use crate::format::Row;
use crate::fs::BatchError;

/// One transcript of a row, and the lines that it became.
struct Converted {
    range: Range<usize>,
    outcome: CompactionOutcome<String>,
    /// With `--dedupe`, what tells its responses from others.
    responses: Responses,
}

struct Writer<'r> {
    outlet: Outlet<'r>,
    options: RowOptions,
    /// All inputs go to one file.
    is_shared: bool,
    predicted: Option<Arc<Repeats>>,
    /// With `--dedupe`, the responses that the rows so far train on.
    learnt: Learnt,
}

pub(super) fn run(
    engine: Arc<Engine>,
    inputs: &[Input],
    options: Options,
    rows: RowOptions,
    dedupes: bool,
    mut outlet: Outlet<'_>,
) -> Result<(), BatchError> {
    let predicted =
        if dedupes { Some(Arc::new(Repeats::find(&engine, inputs, options, rows)?)) } else { None };
    // A conversion cannot be resumed, and a checkpoint would hold its lines for nothing.
    outlet.journal.checkpoint = None;
    let shared = match outlet.destination {
        Destination::File(path) => Some(path),
        _ => None,
    };
    if let Some(path) = shared {
        outlet.open_shared(path, inputs)?;
    }
    let repeats = predicted.clone();
    let work = move |row: &Row| {
        let results = row.each_transcript(
            |range| convert(&engine, rows, repeats.as_deref(), row, range),
            |result| result.as_ref().is_ok_and(|done| done.outcome.report.format.is_none()),
        );
        results.into_iter().collect()
    };
    let is_shared = shared.is_some();
    let mut writer =
        Writer { outlet, options: rows, is_shared, predicted, learnt: Learnt::default() };
    let mut has_found = inputs.iter().any(|input| !input.is_optional);
    stream(inputs, options, work, |index, event| {
        has_found |= !matches!(event, Event::Idle | Event::End(Ending::Skipped(_)));
        inputs.get(index).map_or(ControlFlow::Continue(()), |input| writer.handle(input, event))
    })?;
    // With nothing found the run is an error, and must not replace the files of an earlier one.
    if !has_found {
        return Ok(());
    }
    let mut outlet = writer.outlet;
    if let Some(path) = shared
        && let Some(sink) = outlet.sink.take()
        && let Err(error) = sink.commit()
        && error.kind() != io::ErrorKind::BrokenPipe
    {
        outlet.fail(path, &error);
    }
    outlet.finish(inputs.len())
}

fn convert(
    engine: &Engine,
    options: RowOptions,
    repeats: Option<&Repeats>,
    row: &Row,
    range: Range<usize>,
) -> Result<Converted, FatalError> {
    let bytes = &row.bytes[range.clone()];
    let source = engine::Source::new(engine, bytes, row.shape);
    let repeated = repeats.map(|repeats| repeats.of(row, &range)).unwrap_or_default();
    let outcome = engine::convert(engine, &source, options, repeated)?;
    let responses = repeats.and_then(|_| engine::responses(engine, bytes, row.shape, options));
    Ok(Converted { range, outcome, responses: responses.unwrap_or_default() })
}

impl Writer<'_> {
    fn handle(
        &mut self,
        input: &Input,
        event: Event<Result<Vec<Converted>, FatalError>>,
    ) -> ControlFlow<()> {
        let is_end = matches!(event, Event::End(_)) && !self.is_shared;
        let written = match event {
            Event::Begin(source) => self.begin(input, *source),
            Event::Row(row, converted) => match converted.and_then(|all| self.settle(&row, all)) {
                Ok(transcripts) => self.row(input, &row, transcripts),
                Err(error) => return self.outlet.stop(input, &row, &error),
            },
            Event::End(ending) if self.is_shared => {
                self.outlet.tell_ending(input, ending).map(drop)
            }
            Event::End(ending) => self.outlet.close(input, ending).map(drop),
            Event::Idle => self.outlet.flush(),
        };
        self.outlet.check(input, written)?;
        if is_end {
            self.outlet.end_output();
        }
        ControlFlow::Continue(())
    }

    fn begin(&mut self, input: &Input, Source { metadata, mut table }: Source) -> io::Result<()> {
        self.outlet.redact(&mut table);
        if !self.is_shared {
            self.outlet.open(input, metadata, Rows::Converted, false)?;
        }
        let wanted = self.outlet.engine.config().keep_fields.as_deref().unwrap_or_default();
        self.outlet.sink.as_mut().map_or(Ok(()), |sink| sink.start_input(table.as_ref(), wanted))
    }

    /// Converts again each transcript whose repeats are not the predicted ones. A first copy of a
    /// response may have proved to be rejected or folded.
    fn settle(
        &mut self,
        row: &Row,
        mut transcripts: Vec<Converted>,
    ) -> Result<Vec<Converted>, FatalError> {
        let Some(predicted) = &self.predicted else { return Ok(transcripts) };
        let engine = self.outlet.engine;
        for Converted { range, outcome, responses } in &mut transcripts {
            let repeats = self.learnt.repeats_in(responses);
            if repeats != predicted.of(row, range) {
                let source = engine::Source::new(engine, &row.bytes[range.clone()], row.shape);
                *outcome = engine::convert(engine, &source, self.options, &repeats)?;
            }
            if let Some(conversion) = &outcome.report.conversion
                && !self.outlet.journal.rejects.wants(&outcome.report)
            {
                self.learnt.add(responses, conversion.learnt_turns.iter().copied());
            }
        }
        Ok(transcripts)
    }

    fn row(&mut self, input: &Input, row: &Row, transcripts: Vec<Converted>) -> io::Result<()> {
        let outlet = &mut self.outlet;
        outlet.observer.progress(row.bytes.len());
        let mut lines = String::new();
        for Converted { range, outcome, .. } in transcripts {
            let CompactionOutcome { output, mut report } = outcome;
            report.log = row.log.as_deref().cloned();
            report.rejected =
                outlet.journal.rejects.take(outlet.engine, &row.bytes[range], &report);
            if !report.rejected {
                lines += &output;
            }
            outlet.record(input, row.line, report)?;
        }
        outlet
            .sink
            .as_mut()
            .map_or(Ok(()), |sink| sink.write(|out| out.write_all(lines.as_bytes())))
    }
}

/// For `--dedupe`: by transcript, the indices of the turns whose response an earlier one has. A
/// first pass predicts these, so that rows can be made on any thread.
#[derive(Default)]
struct Repeats(FxHashMap<[usize; 3], Vec<usize>>);

impl Repeats {
    pub fn find(
        engine: &Arc<Engine>,
        inputs: &[Input],
        options: Options,
        rows: RowOptions,
    ) -> Result<Self, BatchError> {
        if let Some(pipe) = inputs.iter().find(|input| input.size.is_none()) {
            return Err(BatchError(format!(
                "--dedupe reads each input twice, and {} is not a file; save it first",
                pipe.name()
            )));
        }
        let engine = engine.clone();
        let mut learnt = Learnt::default();
        let mut repeats = Self::default();
        let work = move |row: &Row| {
            let ids = |range: Range<usize>| {
                (key(row, &range), engine::responses(&engine, &row.bytes[range], row.shape, rows))
            };
            row.each_transcript(ids, |(_, ids)| ids.is_none())
        };
        stream(inputs, options, work, |_, event| {
            if let Event::Row(_, transcripts) = event {
                for (key, responses) in transcripts {
                    let responses = responses.unwrap_or_default();
                    let turns = learnt.repeats_in(&responses);
                    learnt.add(&responses, responses.unmasked());
                    if !turns.is_empty() {
                        repeats.0.insert(key, turns);
                    }
                }
            }
            ControlFlow::Continue(())
        })?;
        Ok(repeats)
    }

    /// Those of the transcript at `range` of `row`.
    pub fn of(&self, row: &Row, range: &Range<usize>) -> &[usize] {
        self.0.get(&key(row, range)).map_or(&[], Vec::as_slice)
    }
}

fn key(row: &Row, range: &Range<usize>) -> [usize; 3] {
    [row.input, row.index, range.start]
}
