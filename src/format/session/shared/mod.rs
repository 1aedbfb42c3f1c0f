//! What the formats of sessions share: indexing the records of a file, and editing one.

mod echo;
mod editor;
pub(super) mod ids;
mod listed;
mod log;
mod slots;
mod tree;

pub(super) use editor::{Editor, id_json};
pub(super) use listed::Listed;
pub(super) use log::{Log, time_json, time_of};
pub(super) use slots::{Assembly, Fates, Slots};
pub(super) use tree::{Relinks, Step, Tree};
