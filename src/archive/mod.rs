//! The originals of compacted transcripts. An [`Archive`] is a folder with each original and an
//! [`Entry`](entry::Entry) for each compaction. A [`Subject`] is a transcript as it is now, which
//! leads to its entries by its bytes or by its texts. From them a [`Restore`] gives
//! the original again, and a [`Recall`] the text that was removed.

mod entry;
mod fingerprint;
mod index;
mod keep;
mod lineage;
mod recall;
mod recall_line;
mod restore;
mod store;
mod subject;

pub(crate) use entry::WholeFile;
pub(crate) use keep::Compaction;
pub use recall::request::{Recall, Recalled};
pub(crate) use recall_line::RecallLine;
pub use restore::{Restore, RestoredFile};
pub(crate) use store::Archive;
pub(crate) use subject::Subject;

fn hash(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_hex().to_string()
}

/// The first `digits` of a hash in hex.
fn shortened(hash: &str, digits: usize) -> &str {
    hash.get(..digits).unwrap_or(hash)
}
