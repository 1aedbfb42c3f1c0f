//! The one runner: every row through the engine, and out to its destination and the report.

use std::path::PathBuf;
use std::sync::Arc;

use super::journal::Journal;
use super::output::archiver::Archiver;
use super::output::outlet::Outlet;
use super::{BatchError, Destination, Inputs, Observer, Options, compact, convert};
use crate::engine::{Engine, RowOptions};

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
        let outlet = Outlet::new(&engine, &destination, journal, observer);
        match rows {
            None => compact::run(engine.clone(), &inputs.files, options, archiver, outlet),
            Some(rows) => {
                convert::run(engine.clone(), &inputs.files, options, rows, dedupes, outlet)
            }
        }
    }
}
