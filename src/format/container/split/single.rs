//! One transcript of a file, chosen by its line.

use std::path::Path;

use super::{Row, Splitter};
use crate::format::MaxBytes;
use crate::fs::{BatchError, read_failure};

/// The transcript of `path` that is on `line`, or with no line its only one.
pub(crate) fn row_at(path: &Path, line: Option<usize>, limit: MaxBytes) -> Result<Row, BatchError> {
    let failure = |error| read_failure(path, &error);
    let refusal = |problem: &str| Err(BatchError::at(path, problem));
    let (mut splitter, _) = Splitter::open(path, limit).map_err(failure)?;
    let mut found = None;
    while let Some(row) = splitter.next_row().map_err(failure)? {
        if row.body.is_empty() || line.is_some_and(|line| !row.holds_line(line)) {
            continue;
        }
        if found.is_some() {
            return refusal("it holds several transcripts; choose one with --line N");
        }
        found = Some(row);
        if line.is_some() {
            break;
        }
    }
    match (found, line) {
        (Some(row), _) if row.body.len() > limit.0 => refusal(&limit.complaint_at(row.line)),
        (Some(row), _) => Ok(row),
        (None, Some(line)) => {
            refusal(&format!("no transcript is on line {line}; lines count from 1"))
        }
        (None, None) => refusal("it holds no transcript"),
    }
}
