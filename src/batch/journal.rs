//! The files that a run writes about itself: the report, and the events.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::BatchError;
use crate::chain::ChainReport;
use crate::fs::OutputFile;

pub(crate) struct Journal {
    report: Option<JsonLines>,
    events: Option<JsonLines>,
}

/// One line of `--events`.
#[derive(Serialize)]
struct Event<'r> {
    version: u32,
    #[serde(flatten)]
    kind: EventKind<'r>,
    source: &'r str,
    line: usize,
}

#[derive(Serialize)]
#[serde(tag = "event")]
enum EventKind<'r> {
    #[serde(rename = "tcompact.compaction.passes")]
    Pass { stage: &'r str },
    #[serde(rename = "tcompact.compaction.degradations")]
    Degradation { from: &'r str, to: &'r str },
}

impl Journal {
    /// Starts both files, so that a path that cannot be written is found before any work.
    pub fn create(report: Option<&Path>, events: Option<&Path>) -> Result<Self, BatchError> {
        Ok(Self {
            report: report.map(JsonLines::create).transpose()?,
            events: events.map(JsonLines::create).transpose()?,
        })
    }

    pub(super) fn record(&mut self, report: &ChainReport) {
        if let Some(lines) = &mut self.report {
            lines.write(report);
        }
        if let (Some(lines), Some(winner)) = (&mut self.events, &report.winning_stage) {
            let degradations = report
                .passed_over()
                .iter()
                .map(|stage| EventKind::Degradation { from: &stage.name, to: winner });
            for kind in degradations.chain([EventKind::Pass { stage: winner }]) {
                lines.write(&Event { version: 1, kind, source: &report.source, line: report.line });
            }
        }
    }

    /// Gives the files their names. Returns what went wrong with them.
    pub(super) fn finish(self) -> impl Iterator<Item = BatchError> {
        [self.report, self.events].into_iter().flatten().filter_map(|JsonLines { path, file }| {
            let error = file.and_then(OutputFile::commit).err()?;
            (error.kind() != io::ErrorKind::BrokenPipe)
                .then(|| BatchError::unwritable(&path, &error))
        })
    }
}

struct JsonLines {
    path: PathBuf,
    /// The first error ends the file, but not the run.
    file: io::Result<OutputFile>,
}

impl JsonLines {
    fn create(path: &Path) -> Result<Self, BatchError> {
        let path = if path == Path::new("-") { Path::new("/dev/stdout") } else { path };
        let file =
            OutputFile::create(path, None).map_err(|error| BatchError::unwritable(path, &error))?;
        Ok(Self { path: path.to_owned(), file: Ok(file) })
    }

    fn write(&mut self, value: &impl Serialize) {
        let Ok(file) = &mut self.file else { return };
        if let Err(error) = serde_json::to_writer(&mut *file, value)
            .map_err(io::Error::from)
            .and_then(|()| file.write_all(b"\n"))
        {
            self.file = Err(error);
        }
    }
}
