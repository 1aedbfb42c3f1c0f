//! The one runner: every row through the engine, and out to its destination and the report.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;

use super::dedupe::{Owners, Repeats};
use super::journal::Journal;
use super::output::archiver::Archiver;
use super::output::mark_transfer;
use super::output::writer::Writer;
use super::{BatchError, Destination, Event, Inputs, Observer, Options, Row, stream, work};
use crate::convert::Learnt;
use crate::engine::{Engine, RowOptions, WriteMode};

/// A batch whose files are found and whose outputs are settled.
pub(crate) struct Run {
    pub inputs: Inputs,
    pub destination: Destination,
    pub report: Option<PathBuf>,
    /// The files that an earlier run finished, which are no longer among the inputs.
    pub resumed: usize,
    pub(super) engine: Arc<Engine>,
    pub(super) options: Options,
    pub(super) rows: Option<RowOptions>,
    pub(super) dedupes: bool,
    pub(super) journal: Journal,
    pub(super) archiver: Option<Archiver>,
}

impl Run {
    /// An error means that the run stopped, and that no unfinished file was kept.
    pub fn complete(self, observer: &mut dyn Observer) -> Result<(), BatchError> {
        let Self { inputs, destination, engine, options, rows, dedupes, journal, archiver, .. } =
            self;
        inputs.problems.iter().for_each(|problem| observer.problem(problem));
        let inputs = &inputs.files;
        let marks = mark_transfer::marks_of(if rows.is_none() { inputs } else { &[] }, observer);
        let repeats =
            rows.filter(|_| dedupes).map(|rows| Repeats::find(&engine, inputs, options, rows));
        let repeats = repeats.transpose()?.map(Arc::new);
        let mut owners = rows.zip(repeats.clone()).map(|(options, predicted)| Owners {
            engine: engine.clone(),
            options,
            predicted,
            has_rejects: journal.rejects.is_on,
            learnt: Learnt::default(),
        });
        let mut writer = Writer::new(&destination, journal, observer, engine.clone());
        if rows.is_some() {
            writer.start_converting(inputs)?;
        }
        let files = inputs.clone();
        let wanted = destination.clone();
        let work = move |row: &Row| {
            if let Some(options) = rows {
                return work::convert_row(&engine, row, options, repeats.as_deref());
            }
            let mode = match wanted {
                Destination::InPlace => WriteMode::InPlace,
                Destination::Fork => WriteMode::Fork { beside: &files[row.input].path },
                _ => WriteMode::Copy,
            };
            work::compact_row(&engine, mode, row, &marks[row.input].at(row.line), archiver.as_ref())
        };
        stream(inputs, options, work, |index, mut event| {
            if let (Some(owners), Event::Row(row, converted)) = (&mut owners, &mut event)
                && let Ok(transcripts) = converted
                && let Err(error) = owners.settle(row, transcripts)
            {
                *converted = Err(error);
            }
            writer.replay(index);
            // A resumed run may have no input left, and is then only idle.
            inputs.get(index).map_or(ControlFlow::Continue(()), |input| writer.handle(input, event))
        })?;
        writer.finish(inputs.len())
    }
}
