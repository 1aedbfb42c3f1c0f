//! The line of a block that tells the agent how to get removed text back. It names an id and not
//! the output's file, so it stays true when that is piped, forked or moved, and the output's
//! bytes do not depend on where they go.

use std::path::Path;

use super::{entry, hash};
use crate::fs::{self, BatchError};
use crate::transcript::block;

const ID_FLAG: &str = " --id ";

pub(crate) struct RecallLine {
    /// The archive's folder, as one word of a shell.
    folder: String,
    config_hash: String,
}

impl RecallLine {
    pub fn new(folder: &Path, config_hash: &str) -> Result<Self, BatchError> {
        let folder = fs::resolved(folder);
        let text = folder.to_str().filter(|text| !text.contains(char::is_control));
        let word = text.and_then(|text| shlex::try_quote(text).ok()).ok_or_else(|| {
            BatchError(format!(
                "{folder:?} cannot be written on one line of a block; give --archive a path that \
                 is UTF-8 and has no control characters"
            ))
        })?;
        Ok(Self { folder: word.into_owned(), config_hash: config_hash.to_owned() })
    }

    /// The line for the compaction of `original`.
    pub fn of(&self, original: &[u8]) -> String {
        let folder = &self.folder;
        let id = entry::id_of(&hash(original), &self.config_hash);
        block::recall_line(&format!("--archive {folder}{ID_FLAG}{id}"))
    }
}

/// The id that `line` names.
pub(super) fn id_in(line: &str) -> Option<&str> {
    let id = line.rsplit_once(ID_FLAG)?.1.split(' ').next()?;
    Some(id).filter(|id| !id.is_empty() && id.bytes().all(|digit| digit.is_ascii_hexdigit()))
}
