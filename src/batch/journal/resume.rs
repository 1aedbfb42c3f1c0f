//! Finding the files that an earlier run finished. Its report has the hash of every row, going in
//! and coming out, so the files themselves are the proof: no time stamp is trusted.

use std::collections::VecDeque;
use std::io;
use std::ops::Range;
use std::path::Path;

use rayon::prelude::*;

use super::checkpoint::{self, Checkpoint, Finished};
use crate::archive::Archive;
use crate::batch::{BatchError, Destination, Input, Journal, Marks, Options};
use crate::chain::{ChainReport, Status};
use crate::config::Trigger;
use crate::engine::Engine;
use crate::format::{MaxBytes, Splitter};
use crate::fs;
use crate::policy::arming;

/// A run that is about to start.
pub(crate) struct Start<'r> {
    pub engine: &'r Engine,
    pub destination: &'r Destination,
    pub options: Options,
    pub report: Option<&'r Path>,
    pub events: Option<&'r Path>,
    pub archive: Option<&'r Path>,
}

impl Start<'_> {
    /// The journal of a run that does all of its files.
    pub fn afresh(&self, inputs: &[Input]) -> Result<Journal, BatchError> {
        self.remove_leftovers(inputs);
        let mut journal = Journal::create(self.report, self.events)?;
        journal.checkpoint = self.lasting_report().map(Checkpoint::beside);
        if let Some(checkpoint) = &journal.checkpoint {
            checkpoint.remove()?;
        }
        Ok(journal)
    }

    /// The journal of a run that goes on from an earlier one. Finished files leave `inputs`.
    pub fn resume(&self, inputs: &mut Vec<Input>) -> Result<Journal, BatchError> {
        let report = self.lasting_report().ok_or_else(|| {
            let advice = "give -o PATH or --in-place, with no --dry-run";
            BatchError(format!("--resume needs the outputs and the report in files; {advice}"))
        })?;
        let checkpoint = Checkpoint::beside(report);
        self.remove_leftovers(inputs);

        let mut journal = Journal::create(self.report, self.events)?;
        journal.finished = self.take_finished(inputs, &checkpoint, report).map_err(|error| {
            let report = report.display();
            BatchError(format!("{report}: cannot resume: {error}; run without --resume"))
        })?;
        journal.checkpoint = Some(checkpoint);
        Ok(journal)
    }

    /// Clears up after a run with the same outputs that was killed.
    fn remove_leftovers(&self, inputs: &[Input]) {
        let Some(report) = self.lasting_report() else { return };
        let checkpoint = Checkpoint::beside(report);
        let outputs = inputs.iter().filter_map(|input| self.destination.path_for(input));
        let journals = [report, &checkpoint.path].into_iter().chain(self.events);
        let outputs = outputs.flat_map(|output| [Marks::path_beside(&output), output]);
        fs::remove_leftovers(outputs.chain(journals.map(Path::to_owned)));
    }

    /// The report, if both it and the outputs will be there for a later run to read.
    fn lasting_report(&self) -> Option<&Path> {
        let writes_files = match self.destination {
            Destination::File(path) => !fs::is_stream(path),
            other => matches!(other, Destination::Folder(_) | Destination::InPlace),
        };
        self.report.filter(|&path| writes_files && path != Path::new("-") && !fs::is_stream(path))
    }

    fn take_finished(
        &self,
        inputs: &mut Vec<Input>,
        checkpoint: &Checkpoint,
        report: &Path,
    ) -> io::Result<VecDeque<Finished>> {
        let places = checkpoint.recover(report)?;
        let archive = self.archive.and_then(|folder| Archive::open(folder).ok());
        let finished_lines = |input: &Input| {
            let lines = places.get(&input.name())?;
            let is_finished = self.is_finished(input, &checkpoint.path, lines).ok()?
                && !self.could_differ(&checkpoint.path, lines, archive.as_ref()).ok()?;
            is_finished.then(|| lines.clone())
        };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(self.options.threads).build();
        let found: Vec<_> = pool
            .map_err(io::Error::other)?
            .install(|| inputs.par_iter().map(finished_lines).collect());

        let mut finished = VecDeque::new();
        for (input, lines) in std::mem::take(inputs).into_iter().zip(found) {
            match lines {
                Some(lines) => finished.push_back(Finished { after: inputs.len(), lines }),
                None => inputs.push(input),
            }
        }
        Ok(finished)
    }

    fn is_finished(
        &self,
        input: &Input,
        checkpoint: &Path,
        lines: &Range<u64>,
    ) -> io::Result<bool> {
        let output = self.destination.path_for(input);
        let Some(output) = output.filter(|output| input.size.is_some() && output.is_file()) else {
            return Ok(false);
        };
        let limit = self.options.max_bytes;
        let hashes = |pick: fn(ChainReport) -> String| -> io::Result<_> {
            let reports = checkpoint::reports_at(checkpoint, lines)?.map(Result::ok);
            let is_alike = |report: &ChainReport| {
                report.version == ChainReport::VERSION
                    && report.config_hash == self.engine.config_hash
            };
            Ok(reports.map(move |report| report.filter(is_alike).map(pick)))
        };
        let Some(written) = surroundings(&output, limit, hashes(|report| report.output_hash)?)?
        else {
            return Ok(false);
        };
        if *self.destination == Destination::InPlace {
            return Ok(true);
        }
        // Marks steer the result, and no hash covers them.
        let has_marks = [&input.path, &output].iter().any(|file| Marks::path_beside(file).exists());
        let read = surroundings(&input.path, limit, hashes(|report| report.input_hash)?)?;
        if has_marks || read != Some(written) {
            return Ok(false);
        }
        fs::restrict_like(&output, &input.path.metadata()?)?;
        Ok(true)
    }

    /// Whether the file with the reports at `lines` could come out otherwise now, although neither
    /// it nor the settings have changed.
    fn could_differ(
        &self,
        checkpoint: &Path,
        lines: &Range<u64>,
        archive: Option<&Archive>,
    ) -> io::Result<bool> {
        let mut could_differ = self.engine.has_own_code;
        for report in checkpoint::reports_at(checkpoint, lines)? {
            let report = report?;
            let was_changed = report.input_hash != report.output_hash;
            // Its original is gone, and the output must not be compacted a second time.
            if was_changed && *self.destination == Destination::InPlace {
                return Ok(false);
            }
            let is_archived = |archive: &Archive| {
                archive.copy_original(&report.input_hash, &mut io::sink()).is_ok()
            };
            let lacks_original =
                was_changed && self.archive.is_some() && !archive.is_some_and(is_archived);
            could_differ |= lacks_original || self.is_provisional(&report);
        }
        Ok(could_differ)
    }

    /// Whether a transcript came out so for a reason that may have passed.
    fn is_provisional(&self, report: &ChainReport) -> bool {
        let fell_back = report.llm.is_some() && report.stages.iter().any(|stage| !stage.success);
        let may_be_idle_now = arming::is_armed(self.engine.config(), Trigger::Idle)
            && matches!(report.trigger, None | Some(Trigger::Pressure))
            && report.last_activity.is_some()
            && report.tokens_after > report.target_tokens;
        report.status == Status::Failed || fell_back || may_be_idle_now
    }
}

/// A hash of all that lies between the transcripts of `path`, if they have exactly `hashes`.
fn surroundings(
    path: &Path,
    limit: MaxBytes,
    mut hashes: impl Iterator<Item = Option<String>>,
) -> io::Result<Option<blake3::Hash>> {
    let (mut splitter, _) = Splitter::open(path, limit)?;
    let mut between = blake3::Hasher::new();
    let mut next = hashes.next();
    while let Some(row) = splitter.next_row()? {
        let hashed =
            |range: Range<usize>| (blake3::hash(&row.bytes[range.clone()]).to_hex(), range);
        let is = |next: &Option<Option<String>>, hash: &str| {
            next.as_ref().and_then(Option::as_deref) == Some(hash)
        };
        let mut at = 0;
        for (hash, range) in row.each_transcript(hashed, |(hash, _)| !is(&next, hash)) {
            if !is(&next, &hash) {
                return Ok(None);
            }
            between.update(&row.bytes[at..range.start]).update(b"\0");
            at = range.end;
            next = hashes.next();
        }
        between.update(&row.bytes[at..]);
    }
    Ok((next.is_none() && !splitter.is_cut_short()).then(|| between.finalize()))
}
