//! The originals of compacted transcripts. An [`Archive`] is a folder with each original and an
//! [`Entry`](entry::Entry) for each compaction. A [`Subject`] is a transcript as it is now, which
//! leads to its entries by its bytes or by its texts. From them come the original again, as
//! [`Restored`], and the text that is [`Removed`], which [`search`] ranks and a [`Page`] shows.

mod entry;
mod fingerprint;
mod index;
mod keep;
mod lineage;
mod page;
mod recall_line;
mod removed;
mod restore;
mod rivals;
mod search;
mod store;
mod subject;

pub(crate) use entry::WholeFile;
pub(crate) use keep::Compaction;
pub(crate) use page::Page;
pub(crate) use recall_line::RecallLine;
pub(crate) use removed::{Piece, Removed};
pub(crate) use restore::Restored;
pub(crate) use search::search;
pub(crate) use store::Archive;
pub(crate) use subject::Subject;

/// A problem with an archive, worded for the user: what, where, and what to do.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct ArchiveError(String);

impl From<String> for ArchiveError {
    fn from(problem: String) -> Self {
        Self(problem)
    }
}

fn hash(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_hex().to_string()
}

/// The first `digits` of a hash in hex.
fn shortened(hash: &str, digits: usize) -> &str {
    hash.get(..digits).unwrap_or(hash)
}
