//! Finding the files that an earlier run finished. Its report has the hash of every row, going in
//! and coming out, so the files themselves are the proof: no time stamp is trusted.

use std::collections::VecDeque;
use std::io;
use std::ops::Range;
use std::path::Path;

use rayon::prelude::*;

use super::checkpoint::{self, Checkpoint};
use crate::batch::input::split::Splitter;
use crate::batch::{BatchError, Destination, Input, Journal, Marks, Options};
use crate::chain::ChainReport;
use crate::engine::Engine;
use crate::format::MaxBytes;
use crate::fs;

/// A file that needs no work.
pub(in crate::batch) struct Finished {
    /// How many of the files that do need work come before it.
    pub after: usize,
    /// Its report lines, in the checkpoint.
    pub lines: Range<u64>,
}

/// A run that is about to start.
pub(crate) struct Start<'r> {
    pub engine: &'r Engine,
    pub destination: &'r Destination,
    pub options: Options,
    pub report: Option<&'r Path>,
    pub events: Option<&'r Path>,
}

impl Start<'_> {
    /// The journal of a run that does all of its files.
    pub fn afresh(&self) -> Result<Journal, BatchError> {
        let mut journal = Journal::create(self.report, self.events)?;
        journal.checkpoint = self.lasting_report().map(Checkpoint::beside);
        journal.checkpoint.as_ref().map(Checkpoint::remove).transpose()?;
        Ok(journal)
    }

    /// The journal of a run that goes on from an earlier one. Finished files leave `inputs`.
    pub fn resume(&self, inputs: &mut Vec<Input>) -> Result<Journal, BatchError> {
        let report = self.lasting_report().ok_or_else(|| {
            let advice = "give -o PATH or --in-place, with no --dry-run";
            BatchError(format!("--resume needs the outputs and the report in files; {advice}"))
        })?;
        let checkpoint = Checkpoint::beside(report);
        let outputs = inputs.iter().filter_map(|input| self.destination.path_for(input));
        let journals = [report, &checkpoint.path].into_iter().chain(self.events);
        let outputs = outputs.flat_map(|output| [Marks::path_beside(&output), output]);
        fs::remove_leftovers(outputs.chain(journals.map(Path::to_owned)));

        let mut journal = Journal::create(self.report, self.events)?;
        journal.finished = self.take_finished(inputs, &checkpoint, report).map_err(|error| {
            let report = report.display();
            BatchError(format!("{report}: cannot resume: {error}; run without --resume"))
        })?;
        journal.checkpoint = Some(checkpoint);
        Ok(journal)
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
        let finished_lines = |input: &Input| {
            let lines = places.get(&input.name())?;
            self.is_finished(input, &checkpoint.path, lines).ok()?.then(|| lines.clone())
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
        let (expected, limit) = (self.engine.new_report(), self.options.max_bytes);
        let hashes = |pick: fn(ChainReport) -> String| -> io::Result<_> {
            let reports = checkpoint::reports_at(checkpoint, lines)?.map(Result::ok);
            let is_alike = |report: &ChainReport| {
                (report.version, &report.config_hash) == (expected.version, &expected.config_hash)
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
        Ok(!has_marks
            && surroundings(&input.path, limit, hashes(|report| report.input_hash)?)?
                == Some(written))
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
            (at, next) = (range.end, hashes.next());
        }
        between.update(&row.bytes[at..]);
    }
    Ok((next.is_none() && !splitter.is_cut_short()).then(|| between.finalize()))
}
