//! `--dedupe`: each response belongs to the first transcript whose rows train on it. A first pass
//! predicts the repeats, so that rows can be made on any thread. [`Owners`] then checks each in
//! order, since a first copy may prove to be rejected or folded.

use std::ops::{ControlFlow, Range};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::output::rejects;
use super::work::Done;
use super::{BatchError, Event, Input, Options, Row, stream};
use crate::chain::FatalError;
use crate::convert::Learnt;
use crate::engine::{Engine, RowOptions};

/// By transcript, the indices of the turns whose response an earlier one has.
#[derive(Default)]
pub(super) struct Repeats(FxHashMap<[usize; 3], Vec<usize>>);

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
        let (engine, mut learnt, mut repeats) =
            (engine.clone(), Learnt::default(), Self::default());
        let work = move |row: &Row| {
            let ids = |range: Range<usize>| {
                (key(row, &range), engine.responses(&row.bytes[range], row.shape, rows))
            };
            row.each_transcript(ids, |(_, ids)| ids.is_none())
        };
        stream(inputs, options, work, |_, event| {
            if let Event::Row(_, transcripts) = event {
                for (key, responses) in transcripts {
                    let responses = responses.unwrap_or_default();
                    let turns = learnt.repeats_in(&responses);
                    learnt.add(&responses, responses.unmasked());
                    repeats.0.extend((!turns.is_empty()).then_some((key, turns)));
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

/// The responses that the rows so far train on.
pub(super) struct Owners {
    pub engine: Arc<Engine>,
    pub options: RowOptions,
    pub predicted: Arc<Repeats>,
    /// A transcript that is over its budget, or has failed, is not written.
    pub has_rejects: bool,
    pub learnt: Learnt,
}

impl Owners {
    /// Converts again those of the next `transcripts` whose repeats are not the predicted ones.
    pub fn settle(&mut self, row: &Row, transcripts: &mut [Done]) -> Result<(), FatalError> {
        for done in transcripts {
            let repeats = self.learnt.repeats_in(&done.responses);
            if repeats != self.predicted.of(row, &done.range) {
                let bytes = &row.bytes[done.range.clone()];
                (done.lines, done.report) =
                    self.engine.convert(bytes, row.shape, self.options, &repeats)?;
            }
            let is_rejected = self.has_rejects && rejects::is_bad(&done.report);
            if let Some(conversion) = done.report.conversion.as_ref().filter(|_| !is_rejected) {
                self.learnt.add(&done.responses, conversion.learnt_turns.iter().copied());
            }
        }
        Ok(())
    }
}

fn key(row: &Row, range: &Range<usize>) -> [usize; 3] {
    [row.input, row.index, range.start]
}
