//! Reading a file that someone may be writing at that moment.

use std::fs::Metadata;
use std::io;
use std::path::Path;

use crate::format::{self, Contents, Format, MaxBytes, Row, Shape, Splitter};
use crate::fs;

pub(super) struct Source {
    /// The rows that have been written whole. A file of records is one row.
    pub rows: Vec<Row>,
    pub metadata: Metadata,
    /// The file is one JSON document, which its writer replaces as it grows.
    pub is_document: bool,
}

pub(super) enum Found {
    Transcripts(Box<Source>),
    /// JSON of no format that we know, so far.
    Foreign,
    /// Its writer is not done.
    NothingYet,
}

/// Reads `path`, which had `known` transcripts when it was last read.
pub(super) fn read(
    path: &Path,
    known: usize,
    (format, limit): (Option<Format>, MaxBytes),
) -> io::Result<Found> {
    let (mut splitter, metadata) = Splitter::open(path, limit)?;
    match splitter.contents {
        // A table is written whole, and never grows.
        _ if splitter.table.is_some() => return Ok(Found::Foreign),
        Contents::NoJson { .. } | Contents::Text => return Ok(Found::NothingYet),
        Contents::Binary(_) => return Ok(Found::Foreign),
        Contents::Foreign(_) | Contents::Log(_) if format.is_none() => return Ok(Found::Foreign),
        _ => {}
    }
    let mut rows = Vec::new();
    while let Some(row) = splitter.next_row()? {
        rows.push(row);
    }
    let is_torn = rows.pop_if(|row| is_half_written(row)).is_some();
    let transcripts = rows.iter().filter(|row| !row.body.is_empty()).count();
    // A file that is written again from its start has fewer rows for a moment.
    if splitter.is_cut_short() || transcripts == 0 || (is_torn && transcripts < known) {
        return Ok(Found::NothingYet);
    }
    let extension = fs::ending(path);
    let is_document = transcripts == 1 && (extension == "json" || extension == "traj");
    Ok(Found::Transcripts(Box::new(Source { rows, metadata, is_document })))
}

/// Whether the last row of a file is still being written. A whole line that is not JSON is only bad.
fn is_half_written(row: &Row) -> bool {
    let text = row.transcript();
    match row.shape {
        // The start of a document with a message a line looks like a file of records.
        Shape::Records => {
            let first_line = text.split(|&byte| byte == b'\n').next().unwrap_or_default();
            matches!(first_line.trim_ascii_end().last(), Some(b'[' | b','))
        }
        Shape::Row => {
            let is_whole_line =
                !text.contains(&b'\n') && row.bytes[row.body.end..].contains(&b'\n');
            !text.is_empty() && !is_whole_line && !format::is_json(text)
        }
    }
}
