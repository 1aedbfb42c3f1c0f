//! Later-use recall. A real run shows what its agent needed from the past: the names and lines
//! that it went on to type into calls. A [`Case`] is a run cut short, with that answer key, and a
//! [`Score`] is the share of the key that one compaction of the past leaves.

mod case;
mod score;

pub(crate) use case::Case;
pub(crate) use score::{Average, Score};
