//! Writing an agent's session where the agent will find it: at the end of its own file, or as a
//! fork beside that.

use std::fs::Metadata;
use std::io::{self, Write};
use std::ops::Range;
use std::path::Path;

use crate::batch::Row;
use crate::format::{BYTE_ORDER_MARK, Patch};
use crate::fs::{self, OutputFile};

/// Starts the file that will have the session at `path`, whose text is `source`, and then more.
/// Half of an append would resume with half of the context, so that file takes the session's
/// place only once it is whole.
pub(in crate::batch) fn start_append(
    path: &Path,
    original: &Metadata,
    source: &[u8],
    file: &mut OutputFile,
) -> io::Result<()> {
    match (original.len() as usize).checked_sub(source.len()) {
        _ if fs::is_compressed(path) => Ok(()),
        Some(0) => Ok(()),
        Some(more) if more == BYTE_ORDER_MARK.len() => file.write_all(BYTE_ORDER_MARK),
        _ => Err(io::Error::other(
            "it is not UTF-8 or is still being written, and was left as it is; use --fork",
        )),
    }
}

/// Writes a fork of the session at `range` of `row`, which is from the file at `original`, to
/// `path`, unless a file is there.
pub(in crate::batch) fn fork(
    original: &Path,
    path: &Path,
    row: &Row,
    range: Range<usize>,
    patch: &Patch,
) -> io::Result<()> {
    let mut file = OutputFile::create(path, Some(&original.metadata()?))?;
    let [before, after] = [&row.bytes[..range.start], &row.bytes[range.end..]]
        .map(|around| if around.trim_ascii().is_empty() { around } else { &[] });
    file.write_all(before)?;
    patch.write(&row.bytes[range], &mut file)?;
    file.write_all(after)?;
    file.commit_new()
}
