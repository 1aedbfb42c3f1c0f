//! What is remembered of the entries that have one output.

use std::path::PathBuf;
use std::sync::Mutex;

use rustc_hash::FxHashMap;

/// The entries that have one output. A dataset of equal rows has one for each row, so they are
/// read once and not for each row again.
#[derive(Default)]
pub(super) struct Rivals {
    pub by_line: FxHashMap<usize, Vec<String>>,
    /// One for each original and destination.
    pub unlike: Vec<String>,
    /// They stay in, and are reported by whoever needs them.
    pub unreadable: Vec<String>,
}

/// The first of the entries and their number, the file that is being read, and the chosen ids.
pub(super) type Lookup = (usize, usize, Option<PathBuf>, Vec<String>);

#[derive(Default)]
pub(super) struct KnownRivals(pub Mutex<FxHashMap<Lookup, Rivals>>);
