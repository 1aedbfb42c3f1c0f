//! `--dedupe`: each response belongs to the first transcript whose rows train on it. A first pass
//! predicts the repeats, so that rows can be made on any thread.

use std::ops::{ControlFlow, Range};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{BatchError, Event, Input, Options, Row, stream};
use crate::convert::Learnt;
use crate::engine::{self, Engine, RowOptions};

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
