//! The reports of a file's rows, held back until it is known whether the file was written.

use std::io::{self, BufRead, BufReader, BufWriter, Seek, Write};

use tempfile::SpooledTempFile;

use crate::chain::ChainReport;

/// More reports than this wait as lines in a temporary file, so that memory stays flat.
const MOST_IN_MEMORY: usize = 1_000;

#[derive(Default)]
pub(in crate::batch) struct HeldReports {
    first: Vec<ChainReport>,
    rest: Option<BufWriter<SpooledTempFile>>,
}

impl HeldReports {
    pub fn push(&mut self, report: ChainReport) -> io::Result<()> {
        if self.first.len() < MOST_IN_MEMORY {
            self.first.push(report);
            return Ok(());
        }
        let rest = self.rest.get_or_insert_with(|| BufWriter::new(SpooledTempFile::new(1 << 20)));
        serde_json::to_writer(&mut *rest, &report)?;
        rest.write_all(b"\n")
    }

    /// Hands them over in order.
    pub fn release(self, mut take: impl FnMut(ChainReport)) -> io::Result<()> {
        self.first.into_iter().for_each(&mut take);
        let Some(rest) = self.rest else { return Ok(()) };
        let mut rest = rest.into_inner()?;
        rest.rewind()?;
        for line in BufReader::new(rest).lines() {
            take(serde_json::from_str(&line?)?);
        }
        Ok(())
    }
}
