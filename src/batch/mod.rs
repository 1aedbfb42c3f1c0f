//! Many transcripts at once. [`Inputs`] finds the files, and [`stream`] cuts them into rows,
//! works on those in a thread pool, and hands the results back in order as [`Event`]s.
//! A [`Batch`] says what to compact and where it goes, and becomes a [`Run`].

mod dedupe;
mod error;
mod input;
mod job;
mod journal;

mod marks;
mod observer;
mod output;
mod pipeline;
mod recall;
mod restore;
mod run;
mod session_history;
mod stream;
mod work;

pub use error::BatchError;
pub(crate) use input::files::{Input, Inputs, shared_file};
#[cfg(feature = "cli")]
pub(crate) use input::files::{nothing_in, read_failure, unreadable};
pub(crate) use input::row::Row;
#[cfg(feature = "cli")]
pub(crate) use input::shard::Shard;
pub(crate) use input::single::row_at;
#[cfg(feature = "cli")]
pub(crate) use input::split::{Contents, Splitter};
pub use job::{Batch, Output};
pub(crate) use journal::Journal;
#[cfg(feature = "cli")]
pub(crate) use journal::reports::{find_reports, incomplete_runs};
pub(crate) use marks::{Marks, addressed};
pub(crate) use observer::Observer;
pub(crate) use output::destination::Destination;
#[cfg(feature = "cli")]
pub(crate) use output::mark_transfer::marked_blocks;
pub use recall::{Recall, Recalled};
pub use restore::{Restore, RestoredFile};
pub(crate) use run::Run;
pub(crate) use stream::{Ending, Event, Options, Source, stream};
