//! What every way of compacting bytes in their own format comes to.

use std::io::{BufWriter, Write};

use super::fitting::{Fitting, Refusal};
use super::{Engine, Output, WriteMode, redaction};
use crate::chain::{ChainReport, Conclusion, FatalError};
use crate::format::{self, Patch, ReadError, Shape, token_ids};
use crate::policy::CallOptions;
use crate::transcript::{Draft, Purpose};

const MISREAD: &str = "the damage in this file would make the result read as another conversation, so it \
                       was left as it is; mend the lines that the warnings name";

impl Engine {
    /// The edits to `bytes`, whose secrets have been seen to, if there are any.
    pub(super) fn compact_clean(
        &self,
        bytes: &[u8],
        shape: Shape,
        mode: WriteMode<'_>,
        call_options: CallOptions<'_>,
        report: &mut ChainReport,
    ) -> Result<Option<Output>, FatalError> {
        match self.edit(bytes, shape, mode, call_options, report) {
            Ok(output) => Ok(output),
            Err(Refusal::Fatal(error)) => Err(error),
            Err(Refusal::Invalid(ReadError { line, cause })) => {
                report.edits.clear();
                report.conclude(Conclusion::Invalid { line, cause });
                Ok(None)
            }
        }
    }

    fn edit(
        &self,
        bytes: &[u8],
        shape: Shape,
        mode: WriteMode<'_>,
        call_options: CallOptions<'_>,
        report: &mut ChainReport,
    ) -> Result<Option<Output>, Refusal> {
        let reading = self.read(bytes, shape)?;
        let (mut rules, write_back) = (reading.rules, &*reading.write_back);
        (report.id, report.format) = (reading.id, Some(reading.format.to_owned()));
        let (is_damaged, had_secrets) = (!reading.warnings.is_empty(), !report.redacted.is_empty());
        report.warnings = reading.warnings;
        mode.refusal(write_back, had_secrets).map(ReadError::new).map_or(Ok(()), Err)?;
        report.last_activity = reading.last_activity.map(|time| time.to_string());
        let mut transcript = self.counted(reading.conversation);
        rules.first_redacted =
            had_secrets.then(|| redaction::first_redacted(&transcript)).flatten();
        let (fork, of_fork) = mode.fork(write_back, report, self.redaction_patterns()).unzip();
        let of_fork = of_fork
            .filter(|_| call_options.recall_line.is_empty() && rules.purpose == Purpose::Replay);
        transcript.recall_line = of_fork.unwrap_or_else(|| call_options.recall_line.to_owned());
        let call_options = CallOptions { last_activity: reading.last_activity, ..call_options };
        let rendered_size =
            |bytes: &[u8]| self.rendered_size_of((&transcript, reading.format), bytes, shape);
        let draft = match rendered_size(bytes)? {
            None => self.draft(&transcript, rules, call_options, report)?,
            Some(before) => {
                let measure = |draft: &Draft| {
                    let mut copy = Vec::new();
                    if !draft.is_unchanged() {
                        write_back
                            .write(&transcript, draft, &mut copy)
                            .map_err(FatalError::from)?;
                    }
                    Ok(if copy.is_empty() { None } else { rendered_size(&copy)? }.unwrap_or(before))
                };
                Fitting {
                    engine: self,
                    transcript: &transcript,
                    rules,
                    call_options,
                    rendered: Some(before),
                }
                .draft(report, measure)?
            }
        };
        let draft = redaction::with_valid_reasoning(draft, &transcript, rules, report);
        if self.extras.template.is_some() && rules.purpose == Purpose::Training {
            self.warn_of_template(&draft.to_messages(&transcript), &mut report.warnings);
        }
        // A fork is worth making for its redactions alone.
        if draft.is_unchanged() && !(had_secrets && matches!(mode, WriteMode::Fork { .. })) {
            return Ok(None);
        }
        let mut output =
            mode.write(bytes, write_back, (&transcript, &draft), fork).map_err(FatalError::from)?;
        if reading.has_token_ids {
            let (clean, dropped) = token_ids::without_stale(
                bytes,
                &output.patch.to_vec(bytes),
                self.hints().messages_path,
            );
            if !dropped.is_empty() {
                let keys = Vec::from_iter(dropped).join(", ");
                report.warnings.push(format!(
                    "token ids that no longer fit the text were dropped; tokenize again: {keys}"
                ));
                output.patch = Patch::whole(clean);
            }
        }
        // Among broken links, removing a record can bring a dead one to life. It can also make a
        // broken line the first, by which a file is recognised.
        let reads_right = |result: &[u8]| {
            let size = self.open(result, shape).ok().map(|it| it.transcript.tokens());
            size == Some(draft.tokens)
                && (format::shape_of(result) == shape || format::shape_of(bytes) != shape)
        };
        if is_damaged && !reads_right(&output.patch.to_vec(bytes)) {
            let unedited = std::mem::take(&mut report.output_hash);
            report.fail(MISREAD.to_owned());
            report.output_hash = unedited;
            return Ok(None);
        }
        // BLAKE3 uses wide instructions only on long slices.
        let mut hasher = BufWriter::with_capacity(1 << 16, blake3::Hasher::new());
        output
            .patch
            .write(bytes, &mut hasher)
            .and_then(|()| hasher.flush())
            .map_err(FatalError::from)?;
        report.output_hash = hasher.get_ref().finalize().to_hex().to_string();
        Ok(Some(output))
    }
}
