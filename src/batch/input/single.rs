//! One transcript of a file, chosen by its line.

use std::path::Path;

use super::files::read_failure;
use super::split::Splitter;
use crate::batch::{BatchError, Row};
use crate::format::MaxBytes;

/// The transcript of `path` that is on `line`, or with no line its only one.
pub(crate) fn row_at(path: &Path, line: Option<usize>, limit: MaxBytes) -> Result<Row, BatchError> {
    let failure = |error| read_failure(path, &error);
    let (mut splitter, _) = Splitter::open(path, limit).map_err(failure)?;
    let refusal = |problem: &str| BatchError(format!("{}: {problem}", path.display()));
    let within_limit = |row: Row| match row.body.len() <= limit.0 {
        true => Ok(row),
        false => {
            Err(refusal(&format!("the transcript on line {} {}", row.line, limit.complaint())))
        }
    };
    let mut only = None;
    while let Some(row) = splitter.next_row().map_err(failure)? {
        match line {
            _ if row.body.is_empty() => {}
            Some(line) if row.holds_line(line) => return within_limit(row),
            Some(_) => {}
            None if only.is_none() => only = Some(row),
            None => return Err(refusal("it holds several transcripts; choose one with --line N")),
        }
    }
    only.ok_or_else(|| match line {
        Some(line) => refusal(&format!("no transcript is on line {line}; lines count from 1")),
        None => refusal("it holds no transcript"),
    })
    .and_then(within_limit)
}
