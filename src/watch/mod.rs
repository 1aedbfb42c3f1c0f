//! Keeping a compacted copy of each transcript in a folder, as they grow. A [`Watch`] sleeps until
//! its [`Alarm`](alarm::Alarm) rings, finds the files that changed, and [`follow`]s each: what is
//! new goes to the end of the copy, and the triggers are judged on the copy, under [`Settings`]
//! that are read again every time.

mod alarm;
mod follow;
mod growth;
mod run;
mod settings;
mod source;
mod state;

pub(crate) use run::Watch;
pub(crate) use settings::Settings;

use crate::batch::BatchError;
use crate::chain::ChainReport;

/// Hears what a watch does, so that a person can.
pub(crate) trait Listener {
    /// A copy was judged.
    fn transcript(&mut self, report: &ChainReport);
    /// Something went wrong, and the watch goes on.
    fn problem(&mut self, problem: &BatchError);
    fn note(&mut self, note: &str);
}
