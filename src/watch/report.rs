//! The report of a watch, which only grows.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use crate::batch::BatchError;
use crate::chain::ChainReport;

/// Adds a line for each of `reports`, in one write. The file is opened anew each time, so that it
/// can be rotated.
pub(super) fn append(path: &Path, reports: &[ChainReport]) -> Result<(), BatchError> {
    let write = || {
        let mut lines = Vec::new();
        for report in reports {
            serde_json::to_writer(&mut lines, report)?;
            lines.push(b'\n');
        }
        if path == Path::new("-") {
            return io::stdout().write_all(&lines);
        }
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        File::options().create(true).append(true).open(path)?.write_all(&lines)
    };
    match write() {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(BatchError::unwritable(path, &error))
        }
        _ => Ok(()),
    }
}
