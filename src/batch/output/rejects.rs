//! Taking the rows that did not come out well from the output, and keeping their originals.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::batch::{BatchError, Input, Row, shared_file};
use crate::chain::{ChainReport, Status};
use crate::engine::Engine;
use crate::fs::OutputFile;

/// The file of `--rejects`. By default there is none, and nothing is rejected.
#[derive(Default)]
pub(crate) struct Rejects {
    is_on: bool,
    /// None in a dry run. The first error ends the file, and fails the run at its end.
    file: Option<(PathBuf, io::Result<OutputFile>)>,
    /// The first element of an array was taken, so the next must lose its comma.
    opens_array: bool,
}

impl Rejects {
    pub fn create(path: &Path, inputs: &[Input], is_dry_run: bool) -> Result<Self, BatchError> {
        let create = || shared_file(path, inputs).map(|file| (path.to_owned(), Ok(file)));
        Ok(Self { is_on: true, file: (!is_dry_run).then(create).transpose()?, opens_array: false })
    }

    /// Whether the transcript of `report` is to be rejected.
    pub(in crate::batch) fn wants(&self, report: &ChainReport) -> bool {
        self.is_on && matches!(report.status, Status::OverBudget | Status::Failed | Status::Invalid)
    }

    /// The same, and if so it keeps `original`, less any secrets that `engine` replaces.
    pub(in crate::batch) fn take(
        &mut self,
        engine: &Engine,
        original: &[u8],
        report: &ChainReport,
    ) -> bool {
        if !self.wants(report) {
            return false;
        }
        let line_end: &[u8] = if original.ends_with(b"\n") { b"" } else { b"\n" };
        if let Some((_, kept)) = &mut self.file
            && let Ok(file) = kept
            && let original = engine.without_secrets(original)
            && let Err(error) = file.write_all(&original).and_then(|()| file.write_all(line_end))
        {
            *kept = Err(error);
        }
        true
    }

    /// What to write of the space and punctuation before `row`, so that an array stays valid.
    pub(in crate::batch) fn lead_of(&mut self, row: &Row, is_taken: bool) -> Vec<u8> {
        let mut lead = row.bytes[..row.body.start].to_vec();
        if is_taken {
            lead.retain(|byte| b"[]".contains(byte));
            self.opens_array |= lead.ends_with(b"[");
        } else if std::mem::take(&mut self.opens_array) {
            lead.retain(|&byte| byte != b',');
        }
        lead
    }

    /// Gives the file its name.
    pub(in crate::batch) fn finish(self) -> Result<(), BatchError> {
        let Some((path, file)) = self.file else { return Ok(()) };
        file.and_then(OutputFile::commit).map_err(|error| BatchError::unwritable(&path, &error))
    }
}
