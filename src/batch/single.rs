//! One transcript of a file, chosen by its line.

use std::fs::File;
use std::path::Path;

use memchr::memchr_iter;

use super::inputs::unreadable;
use super::split::Splitter;
use super::{BatchError, Row};
use crate::fs;

/// The transcript of `path` that is on `line`, or with no line its only one.
pub(crate) fn row_at(path: &Path, line: Option<usize>) -> Result<Row, BatchError> {
    let failure = |error| unreadable(path, &error);
    let file = File::open(path).map_err(failure)?;
    let size = file.metadata().map_err(failure)?.len();
    let file = fs::decompressed(file, path).map_err(failure)?;
    let mut splitter = Splitter::new(fs::decoded(file), Some(size)).map_err(failure)?;
    let refusal = |problem: &str| BatchError(format!("{}: {problem}", path.display()));
    let mut only = None;
    while let Some(row) = splitter.next_row().map_err(failure)? {
        let lines = row.line..=row.line + memchr_iter(b'\n', row.transcript()).count();
        match line {
            _ if row.body.is_empty() => {}
            Some(line) if lines.contains(&line) => return Ok(row),
            Some(_) => {}
            None if only.is_none() => only = Some(row),
            None => return Err(refusal("it holds several transcripts; choose one with --line N")),
        }
    }
    only.ok_or_else(|| match line {
        Some(line) => refusal(&format!("no transcript is on line {line}; lines count from 1")),
        None => refusal("it holds no transcript"),
    })
}
