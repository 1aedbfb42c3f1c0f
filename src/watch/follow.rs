//! Bringing one copy up to date with its source.

use std::fs::Metadata;
use std::io::{self, Read, Write};
use std::path::Path;

use jiff::Timestamp;
use memchr::memchr_iter;

use super::Settings;
use super::growth::{self, Earlier};
use super::source::Source;
use super::state::{Progress, StateFile, Taken, hash};
use crate::batch::{self, BatchError, Input, Marks, Row};
use crate::chain::{ChainReport, FatalError};
use crate::config::Trigger;
use crate::engine::{self, Request};
use crate::format::Shape;
use crate::fs::OutputFile;
use crate::policy::{Conditions, arming, trigger};

const NEVER_IDLE: &str = "the last response has no timestamp, so the transcript is never idle";
const MADE_AGAIN: &str = "the source no longer continues the copy, so the copy was made again";

/// A copy on disk, which the watch wrote and nobody has changed. It may not exist yet.
pub(super) struct Copy<'c> {
    path: &'c Path,
    state: StateFile,
    metadata: Option<Metadata>,
    bytes: Vec<u8>,
    pub progress: Progress,
    marks: Marks,
}

/// What a copy is to become.
#[derive(Default)]
pub(super) struct Update {
    bytes: Vec<u8>,
    progress: Progress,
    marks: Marks,
    pub reports: Vec<ChainReport>,
}

/// One pass over one file.
pub(super) struct Follower<'f> {
    pub settings: &'f Settings<'f>,
    pub input: &'f Input,
    pub copy: &'f Copy<'f>,
    pub source_marks: Marks,
    pub now: Timestamp,
    /// A transcript that was idle by then has been judged as such already.
    pub judged_until: Timestamp,
}

impl<'c> Copy<'c> {
    pub fn open(path: &'c Path, state: StateFile) -> Result<Self, BatchError> {
        let (mut bytes, mut progress, mut marks) = Default::default();
        let read = |bytes: &mut Vec<u8>| {
            let file = std::fs::File::open(path)?;
            let metadata = file.metadata()?;
            crate::fs::decompressed(file, path)?.read_to_end(bytes).map(|_| metadata)
        };
        let metadata = match read(&mut bytes) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            read => Some(read.map_err(|error| batch::unreadable(path, &error))?),
        };
        if metadata.is_some() {
            progress = state.progress_of(&bytes)?.ok_or_else(|| {
                BatchError(format!(
                    "{}: someone else wrote or changed this copy, so it is left alone; \
                     move or delete it, and it is made again",
                    path.display()
                ))
            })?;
            marks = Marks::beside(path)?;
        }
        Ok(Self { path, state, metadata, bytes, progress, marks })
    }

    /// Closes the copy to all who can no longer read its `source`.
    pub fn restrict_like(&mut self, source: &Path) -> Result<(), BatchError> {
        let (Some(metadata), Ok(source)) = (&mut self.metadata, source.metadata()) else {
            return Ok(());
        };
        let restricted = crate::fs::restrict_like(self.path, &source)
            .and_then(|()| self.path.metadata())
            .map_err(|error| BatchError::unwritable(self.path, &error))?;
        // Its replacement takes its access from this. If it has changed, there will be none.
        if crate::fs::is_unchanged(metadata, &restricted) {
            *metadata = restricted;
        }
        Ok(())
    }

    /// Writes `update`, unless someone has changed the copy since it was opened.
    pub fn save(&self, update: &Update, source: &Source) -> Result<(), BatchError> {
        if update.progress != self.progress {
            self.state.save(&update.progress, &self.progress)?;
        }
        let write = || {
            if update.bytes != self.bytes {
                let mut file = OutputFile::create(self.path, Some(&source.metadata))?;
                file.write_all(&update.bytes)?;
                match &self.metadata {
                    Some(original) => file.replace(original)?,
                    None if self.path.exists() => return Err(io::ErrorKind::AlreadyExists.into()),
                    None => file.commit()?,
                }
            }
            if update.marks == self.marks { Ok(()) } else { update.marks.save_beside(self.path) }
        };
        write().map_err(|error| BatchError::unwritable(self.path, &error))
    }

    fn transcript(&self, index: usize) -> Option<Earlier<'_>> {
        let taken = self.progress.transcripts.get(index)?;
        Some((self.bytes.get(taken.bytes.clone())?, taken))
    }
}

impl Update {
    /// The last activity of each transcript that may still be compacted as idle.
    pub fn activities(&self) -> Vec<Timestamp> {
        let awake = self.progress.transcripts.iter().filter(|taken| !taken.has_idled);
        awake.filter_map(|taken| taken.last_activity).collect()
    }
}

impl Follower<'_> {
    pub fn update(&self, source: &Source) -> Result<Update, FatalError> {
        let mut update = Update::default();
        let (mut line, mut counted) = (1, 0);
        for row in &source.rows {
            update
                .bytes
                .extend(&*self.settings.engine.without_secrets(&row.bytes[..row.body.start]));
            if !row.body.is_empty() {
                line += memchr_iter(b'\n', &update.bytes[counted..]).count();
                counted = update.bytes.len();
                self.add(row, source.is_document, line, &mut update)?;
            }
            update.bytes.extend(&row.bytes[row.body.end..]);
        }
        update.progress.copy_hash = hash(&update.bytes);
        Ok(update)
    }

    /// Adds the copy of the transcript in `row`, which starts on `line`.
    fn add(
        &self,
        row: &Row,
        is_document: bool,
        line: usize,
        update: &mut Update,
    ) -> Result<(), FatalError> {
        let engine = &self.settings.engine;
        let earlier = self.copy.transcript(update.progress.transcripts.len());
        let (mut bytes, mut taken, is_fresh) = self.grow(row, earlier, is_document);
        let mut marks = earlier.map_or(Vec::new(), |(_, old)| self.copy.marks.at(old.line));
        if is_fresh {
            marks.extend(self.source_marks.at(row.line));
        }

        let has_news = is_fresh || earlier.is_some_and(|(_, old)| old.length != taken.length);
        let idle_from = taken
            .last_activity
            .and_then(|last| trigger::idle_from(engine.config(), last))
            .filter(|&from| from <= self.now && !taken.has_idled);
        if !bytes.is_empty() && (has_news || idle_from > Some(self.judged_until)) {
            let muted = self.muted(has_news, idle_from.is_some());
            let conditions = Conditions { now: self.now, marks: &marks, muted: &muted };
            let request = Request { conditions, ..Request::default() };
            let source =
                engine::Source::copied_from(Some(row.transcript()), engine, &bytes, row.shape);
            let (output, mut report) = engine::run(engine, &source, &request)?;
            let output = output.map(|output| output.patch.to_vec(&bytes));
            bytes = output.unwrap_or(bytes);
            let before = report.agent_tokens_before.unwrap_or(report.tokens_before);
            let after = report.agent_tokens_after.unwrap_or(report.tokens_after);
            taken.tokens_saved = taken.tokens_saved.saturating_add(before.saturating_sub(after));
            taken.has_idled |=
                idle_from.is_some() && !matches!(report.trigger, None | Some(Trigger::Pressure));
            if is_fresh && earlier.is_some_and(|(_, old)| old.length > 0) {
                report.warnings.push(MADE_AGAIN.to_owned());
                report.stable_prefix_tokens = 0;
            }
            if arming::is_armed(engine.config(), Trigger::Idle)
                && taken.last_activity.is_none()
                && report.tokens_after > report.target_tokens
            {
                report.warnings.push(NEVER_IDLE.to_owned());
            }
            if has_news || report.trigger.is_some() {
                update.reports.push(self.placed(report, row, line));
            }
        }

        update.marks.add(line, &batch::marked_blocks(engine, &bytes, row.shape, &marks));
        let start = update.bytes.len();
        update.bytes.extend(bytes);
        update.progress.transcripts.push(Taken { bytes: start..update.bytes.len(), line, ..taken });
        Ok(())
    }

    /// The copy with what is new, how much that is, and whether it was made from nothing.
    fn grow(
        &self,
        row: &Row,
        earlier: Option<Earlier<'_>>,
        is_document: bool,
    ) -> (Vec<u8>, Taken, bool) {
        let (engine, source) = (&self.settings.engine, row.transcript());
        let source_hash = hash(source);
        let grown = match (earlier, row.shape) {
            (Some((copy, old)), _) if old.source_hash == source_hash => {
                return (copy.to_vec(), old.clone(), false);
            }
            (_, Shape::Records) => growth::of_records(engine, source, earlier),
            (_, Shape::Row) => growth::of_row(engine, source, earlier, is_document),
        };
        let continued = earlier.map(|(_, old)| old).filter(|_| !grown.is_fresh);
        let has_idled =
            continued.is_some_and(|old| old.has_idled && old.last_activity == grown.last_activity);
        let taken = Taken {
            source_hash,
            length: grown.length,
            prefix_hash: grown.prefix_hash,
            last_activity: grown.last_activity,
            tokens_saved: continued.map_or(0, |old| old.tokens_saved),
            has_idled,
            ..Taken::default()
        };
        (grown.bytes, taken, grown.is_fresh)
    }

    /// The triggers that do not fire: all when the switch is off, and between turns all but `idle`.
    fn muted(&self, has_news: bool, is_idle: bool) -> Vec<Trigger> {
        let may_fire = |trigger| if trigger == Trigger::Idle { is_idle } else { has_news };
        let all = Trigger::ALL.iter().copied();
        all.filter(|&trigger| !(self.settings.is_enabled && may_fire(trigger))).collect()
    }

    /// `report` with the place of its source, and a nudge that names the copy, on `line`.
    fn placed(&self, mut report: ChainReport, row: &Row, line: usize) -> ChainReport {
        let line = Some(line).filter(|_| row.shape == Shape::Row);
        report.nudge = report.nudge.map(|nudge| batch::addressed(&nudge, self.copy.path, line));
        report.source = self.input.name();
        report.line += row.line;
        report
    }
}
