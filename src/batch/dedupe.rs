//! `--dedupe`: a first pass over all inputs, which gives each response to the first transcript that
//! has it. So the result does not depend on which thread comes first.

use std::ops::{ControlFlow, Range};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{BatchError, Event, Input, Options, Row, stream};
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
        let (engine, mut seen, mut repeats) =
            (engine.clone(), FxHashSet::default(), Self::default());
        let work = move |row: &Row| {
            let ids = |range: Range<usize>| {
                (key(row, &range), engine.response_ids(&row.bytes[range], row.shape, rows))
            };
            row.each_transcript(ids, |(_, ids)| ids.is_none())
        };
        stream(inputs, options, work, |_, event| {
            if let Event::Row(_, transcripts) = event {
                for (key, ids) in transcripts {
                    let ids = ids.into_iter().flatten().enumerate();
                    let turns = Vec::from_iter(
                        ids.filter(|(_, id)| !seen.insert(*id)).map(|(turn, _)| turn),
                    );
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

fn key(row: &Row, range: &Range<usize>) -> [usize; 3] {
    [row.input, row.index, range.start]
}
