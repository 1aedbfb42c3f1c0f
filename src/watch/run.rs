//! The loop of a watch: which files need a look, and when.

use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;
use std::fs::{File, Metadata};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::alarm::Alarm;
use super::follow::{Copy, Follower};
use super::source::{self, Found};
use super::state::{self, StateFile};
use super::{Listener, Settings};
use crate::batch::{self, BatchError, Input, Inputs, Marks};
use crate::chain::ChainReport;
use crate::format::ReadError;
use crate::fs;
use crate::policy::trigger;

/// How long a file that could not be followed is left, unless it or its copy changes.
const RETRY_AFTER: Duration = Duration::from_secs(30);

/// What to watch, and where to write.
pub(crate) struct Watch<'w> {
    pub folder: &'w Path,
    pub output: &'w Path,
    pub report: &'w Path,
    pub excludes: &'w [String],
}

/// A file of the folder, as it was at the last look.
struct Tracked {
    input: Input,
    copy: PathBuf,
    /// Of the source and of the copy.
    stamps: [Option<Metadata>; 2],
    /// The last activity of each of its transcripts that may still become idle.
    activities: Vec<Timestamp>,
    /// The revision of the settings under which idleness was last judged, and when.
    judged: (u64, Timestamp),
    /// What was last said to be wrong with it.
    complaint: Option<String>,
    retry_at: Option<Instant>,
}

enum Failure {
    /// It concerns this file alone.
    File(BatchError),
    /// Every file would meet it, as with a wrong key.
    Fatal(BatchError),
}

impl From<BatchError> for Failure {
    fn from(problem: BatchError) -> Self {
        Self::File(problem)
    }
}

impl Watch<'_> {
    /// Runs until the process is stopped, or until no file could be followed.
    pub fn run(
        &self,
        mut settings: Settings<'_>,
        listener: &mut dyn Listener,
    ) -> Result<Infallible, BatchError> {
        self.check()?;
        let _lock = state::lock(self.output)?;
        fs::remove_leftovers_under(self.output);
        append_reports(self.report, &[])?;
        let mut alarm = Alarm::on(self.folder);
        let (folder, output) = (self.folder.display(), self.output.display());
        listener
            .note(&format!("watching {folder}, with copies in {output}; {}", settings.switch()));

        let (mut files, mut complaints) = Default::default();
        let (mut scans, mut scan_time) = (true, Duration::ZERO);
        loop {
            let mut changed = BTreeSet::new();
            if scans {
                let started = Instant::now();
                changed = self.scan(&mut files, &mut complaints, listener)?;
                scan_time = started.elapsed();
            }
            settings.refresh(listener);
            let now = settings.engine.config().clock();
            for (path, file) in &mut files {
                if changed.contains(path) || file.is_due(&settings, now) {
                    self.look_at(file, &mut settings, listener)?;
                }
            }
            scans = alarm.wait(scan_time);
        }
    }

    fn check(&self) -> Result<(), BatchError> {
        let (folder, output) = (self.folder.display(), self.output.display());
        if !self.folder.is_dir() {
            return Err(BatchError(format!(
                "{folder} is not a folder; name the one that the transcripts are written to"
            )));
        }
        if fs::resolved(self.folder).starts_with(fs::resolved(self.output)) {
            return Err(BatchError(format!(
                "copies in {output} could replace the transcripts in {folder}; choose another -o"
            )));
        }
        let report = fs::resolved(self.report);
        let found = Inputs::under(self.folder, self.excludes, &[self.output])?;
        match found.files.iter().find(|input| fs::resolved(&input.path) == report) {
            None => Ok(()),
            Some(input) => Err(BatchError(format!(
                "the report would be added to {}; put it elsewhere, or name it *.report.ndjson",
                input.name()
            ))),
        }
    }

    /// Makes `files` those of the folder, and gives the ones that are new or have changed.
    fn scan(
        &self,
        files: &mut BTreeMap<PathBuf, Tracked>,
        complaints: &mut BTreeSet<String>,
        listener: &mut dyn Listener,
    ) -> Result<BTreeSet<PathBuf>, BatchError> {
        let found = Inputs::under(self.folder, self.excludes, &[self.output, self.report])?;
        let is_new = |problem: &&BatchError| !complaints.contains(&problem.0);
        let problems = found.problems.iter().map(|(_, problem)| problem);
        problems.clone().filter(is_new).for_each(|problem| listener.problem(problem));
        *complaints = problems.map(|problem| problem.0.clone()).collect();

        let mut known = std::mem::take(files);
        let mut changed = BTreeSet::new();
        for input in found.files {
            let path = input.relative.clone();
            let mut file = known.remove(&path).unwrap_or_else(|| Tracked::new(input, self.output));
            if file.restamp() {
                changed.insert(path.clone());
            }
            files.insert(path, file);
        }
        Ok(changed)
    }

    fn look_at(
        &self,
        file: &mut Tracked,
        settings: &mut Settings<'_>,
        listener: &mut dyn Listener,
    ) -> Result<(), BatchError> {
        file.retry_at = None;
        file.activities.clear();
        match self.follow(file, settings, listener) {
            Ok(()) => {}
            Err(Failure::Fatal(problem)) => return Err(problem),
            Err(Failure::File(problem)) => {
                file.retry_at = Some(Instant::now() + RETRY_AFTER);
                if file.complains_anew(&problem.0) {
                    listener.problem(&problem);
                }
            }
        }
        Ok(())
    }

    fn follow(
        &self,
        file: &mut Tracked,
        settings: &mut Settings<'_>,
        listener: &mut dyn Listener,
    ) -> Result<(), Failure> {
        let input = &file.input;
        let mut copy = Copy::open(&file.copy, StateFile::of(self.output, &input.relative))?;
        // First, since the source may now be closed to us too.
        copy.restrict_like(&input.path)?;
        let found = source::read(&input.path, copy.progress.transcripts.len(), settings.reading);
        let source = match found.map_err(|error| batch::read_failure(&input.path, &error))? {
            Found::Transcripts(source) => source,
            Found::Foreign if !input.is_optional => {
                let note =
                    format!("{}: skipped for now: {}", input.name(), ReadError::unsupported(None));
                if file.complains_anew(&note) {
                    listener.note(&note);
                }
                return Ok(());
            }
            Found::Foreign | Found::NothingYet => return Ok(()),
        };
        // After the source, so that a turn written after a switch never meets the setting before it.
        settings.refresh(listener);
        let now = settings.engine.config().clock();
        let follower = Follower {
            settings,
            input,
            copy: &copy,
            source_marks: Marks::beside(&input.path)?,
            now,
            judged_until: file.judged_until(settings),
        };
        let update = follower
            .update(&source)
            .map_err(|error| Failure::Fatal(BatchError(format!("{}: {error}", input.name()))))?;
        copy.save(&update, &source)?;

        file.stamps[1] = std::fs::metadata(&file.copy).ok();
        (file.activities, file.judged) = (update.activities(), (settings.revision, now));
        file.complaint = None;
        update.reports.iter().for_each(|report| listener.transcript(report));
        Ok(append_reports(self.report, &update.reports)?)
    }
}

impl Tracked {
    fn new(input: Input, output: &Path) -> Self {
        Self {
            copy: output.join(&input.relative),
            input,
            stamps: [None, None],
            activities: Vec::new(),
            judged: (0, Timestamp::MIN),
            complaint: None,
            retry_at: None,
        }
    }

    /// Whether the source or the copy has changed since the last call.
    fn restamp(&mut self) -> bool {
        let stamps = [&self.input.path, &self.copy].map(|path| std::fs::metadata(path).ok());
        let earlier = std::mem::replace(&mut self.stamps, stamps);
        earlier.iter().zip(&self.stamps).any(|stamps| match stamps {
            (Some(then), Some(now)) => {
                !fs::is_unchanged(then, now) || !fs::has_same_access(then, now)
            }
            (then, now) => then.is_some() != now.is_some(),
        })
    }

    /// Whether it needs a look although it has not changed.
    fn is_due(&self, settings: &Settings<'_>, now: Timestamp) -> bool {
        let has_become_idle = |&last: &Timestamp| {
            trigger::idle_from(settings.engine.config(), last)
                .is_some_and(|from| self.judged_until(settings) < from && from <= now)
        };
        self.retry_at.is_some_and(|at| at <= Instant::now())
            || (settings.is_enabled && self.activities.iter().any(has_become_idle))
    }

    fn judged_until(&self, settings: &Settings<'_>) -> Timestamp {
        let (revision, time) = self.judged;
        if revision == settings.revision { time } else { Timestamp::MIN }
    }

    fn complains_anew(&mut self, complaint: &str) -> bool {
        self.complaint.replace(complaint.to_owned()).as_deref() != Some(complaint)
    }
}

/// Adds a line for each of `reports`, in one write. The file is opened anew each time, so that it
/// can be rotated.
fn append_reports(path: &Path, reports: &[ChainReport]) -> Result<(), BatchError> {
    let write = || {
        let mut lines = Vec::new();
        for report in reports {
            serde_json::to_writer(&mut lines, report)?;
            lines.push(b'\n');
        }
        if path == Path::new("-") {
            return io::stdout().write_all(&lines);
        }
        path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
        File::options().create(true).append(true).open(path)?.write_all(&lines)
    };
    match write() {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(BatchError::unwritable(path, &error))
        }
        _ => Ok(()),
    }
}
