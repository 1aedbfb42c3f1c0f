//! The files that a run writes about itself: the report, and the events.

pub(super) mod checkpoint;
pub(super) mod reports;
pub(super) mod resume;

use std::collections::VecDeque;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use checkpoint::{Checkpoint, Finished};
use serde::Serialize;

use super::output::rejects::Rejects;
use super::{BatchError, Observer};
use crate::chain::ChainReport;
use crate::fs::{OutputFile, unreadable};

pub(crate) struct Journal {
    report: Option<JsonLines>,
    events: Option<JsonLines>,
    pub rejects: Rejects,
    /// Absent if the run cannot be resumed.
    pub(in crate::batch) checkpoint: Option<Checkpoint>,
    /// The files that an earlier run finished, and that are not yet in the report.
    pub(super) finished: VecDeque<Finished>,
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
            rejects: Rejects::default(),
            checkpoint: None,
            finished: VecDeque::new(),
        })
    }

    /// Adds `report` to what a resumed run would repeat.
    pub(super) fn note(&mut self, report: &ChainReport) {
        if let Some(checkpoint) = &mut self.checkpoint {
            checkpoint.note(report);
        }
    }

    /// Makes the lines of the current file outlive the process. Call it before the output gets its
    /// name, or a resumed run could compact a file in place for a second time.
    pub(super) fn save(&mut self) -> io::Result<()> {
        self.checkpoint.as_mut().map_or(Ok(()), Checkpoint::save)
    }

    /// Repeats what an earlier run said of the finished files that come before input `index`.
    pub(super) fn replay(&mut self, index: usize, observer: &mut dyn Observer) {
        while self.finished.front().is_some_and(|file| file.after <= index)
            && let Some(file) = self.finished.pop_front()
            && let Some(path) = self.checkpoint.as_ref().map(|checkpoint| checkpoint.path.clone())
        {
            let mut replay = || -> io::Result<()> {
                for report in checkpoint::reports_at(&path, &file.lines)? {
                    let report = report?;
                    self.write(&report);
                    observer.transcript(&report);
                }
                Ok(())
            };
            if let Err(error) = replay() {
                observer.problem(&unreadable(&path, &error));
            }
        }
    }

    /// Passes on the lines so far, where another program reads them through a pipe.
    pub(super) fn flush(&mut self) {
        for lines in [&mut self.report, &mut self.events].into_iter().flatten() {
            if let Ok(Err(error)) = lines.file.as_mut().map(OutputFile::flush_stream) {
                lines.file = Err(error);
            }
        }
    }

    /// Adds `report` to the report and to the events.
    pub(super) fn write(&mut self, report: &ChainReport) {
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
    pub(super) fn finish(self, is_complete: bool) -> Vec<BatchError> {
        let commit = |JsonLines { path, file }| {
            let error = file.and_then(OutputFile::commit).err()?;
            (error.kind() != io::ErrorKind::BrokenPipe)
                .then(|| BatchError::unwritable(&path, &error))
        };
        let mut problems: Vec<_> =
            [self.report, self.events].into_iter().flatten().filter_map(commit).collect();
        if is_complete {
            problems.extend(self.rejects.finish().err());
        }
        if is_complete
            && problems.is_empty()
            && let Some(checkpoint) = self.checkpoint
        {
            problems.extend(checkpoint.remove().err());
        }
        problems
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
