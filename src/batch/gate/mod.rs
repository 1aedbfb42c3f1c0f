//! `check` over many files. A [`Gate`] gives each [`FileFinding`] that no [`Waivers`] cover, and
//! then the [`Coverage`], which accounts for every file.

mod finding;
mod waivers;

use std::ops::ControlFlow;
use std::sync::Arc;

pub(crate) use finding::{FileFinding, Severity};
use rustc_hash::FxHashSet;
pub(crate) use waivers::Waivers;

use super::input::files::{Input, Inputs};
use super::input::skipped::{SkipReason, Skipped};
use super::stream::{Ending, Event, Options, stream};
use crate::engine::Engine;
use crate::format::Row;
use crate::fs::BatchError;

pub(crate) struct Gate {
    pub engine: Arc<Engine>,
    pub waivers: Waivers,
    pub options: Options,
}

#[derive(Default)]
pub(crate) struct Coverage {
    pub transcripts: usize,
    /// The files that were checked to their end.
    pub checked: Vec<String>,
    pub skipped: Vec<Skipped>,
}

type OnFinding<'f> = &'f mut dyn FnMut(FileFinding) -> ControlFlow<()>;

impl Gate {
    /// Checks `inputs`, and gives each finding to `on_finding`, until that breaks.
    pub fn run(&self, inputs: &Inputs, on_finding: OnFinding<'_>) -> Result<Coverage, BatchError> {
        let finds_secrets = self.engine.redaction_patterns().is_some();
        // A key may be in a logged header, which is in no message.
        let options = Options { shows_log_records: finds_secrets, ..self.options };
        let (mut coverage, mut unread) = self.read(&inputs.files, options, on_finding)?;
        coverage.skipped.extend_from_slice(&inputs.skipped);
        if !finds_secrets {
            return Ok(coverage);
        }

        // What is no transcript of ours is still searched.
        for Skipped { path, reason } in &inputs.skipped {
            if let SkipReason::Lookalike(_) = reason {
                unread.push(Input::named(path));
            }
        }
        let skipped = coverage.skipped.iter().map(|file| file.path.to_string_lossy());
        let skipped = FxHashSet::from_iter(skipped);
        let mut with_advice = |mut finding: FileFinding| {
            // One that was not skipped has failed already.
            if finding.is_invalid() && !skipped.contains(finding.source.as_str()) {
                return ControlFlow::Continue(());
            }
            if let Some(found) = finding.problem.strip_suffix("; compact it with --redact") {
                finding.problem = format!("{found}; remove it, or --allow secret:FILE");
            }
            on_finding(finding)
        };
        self.read(&unread, Options { is_raw: true, ..options }, &mut with_advice)?;
        Ok(coverage)
    }

    /// One pass over `files`. It also gives those that held no transcripts of ours.
    fn read(
        &self,
        files: &[Input],
        options: Options,
        on_finding: OnFinding<'_>,
    ) -> Result<(Coverage, Vec<Input>), BatchError> {
        let mut coverage = Coverage::default();
        let mut unread = Vec::new();
        let mut begun = None;
        let mut told = FxHashSet::default();
        let engine = self.engine.clone();
        let work = move |row: &Row| finding::of_row(&engine, row);
        stream(files, options, work, |index, event| {
            let Some(input) = files.get(index) else { return ControlFlow::Continue(()) };
            let mut findings = Vec::new();
            match event {
                Event::Begin(source) => {
                    begun = Some(index);
                    let footer = |table| finding::of_footer(&self.engine, table);
                    findings.extend(source.table.and_then(footer));
                }
                Event::Row(row, checked) => {
                    coverage.transcripts += checked.transcripts;
                    findings = checked.findings;
                    // Each call of a log repeats the secrets of those before it.
                    if row.is_raw || row.log.is_some() {
                        findings.retain(|finding| {
                            finding.secret.is_none_or(|hash| told.insert((index, hash)))
                        });
                    }
                }
                Event::End(Ending::Complete) => coverage.checked.push(input.name()),
                Event::End(Ending::Failed(problem) | Ending::CutShort(problem)) => {
                    findings.push(FileFinding::unreadable(input.name(), &problem));
                    if begun != Some(index) && input.size.is_some() {
                        unread.push(input.clone());
                    }
                }
                Event::End(Ending::Skipped(lookalike)) => {
                    let reason = lookalike.map_or(SkipReason::NoTranscripts, SkipReason::Lookalike);
                    coverage.skipped.push(Skipped { path: input.path.clone(), reason });
                    if begun != Some(index) {
                        unread.push(input.clone());
                    }
                }
                Event::Idle => {}
            }
            for finding in findings {
                if !self.waivers.waive(finding.rule, input) {
                    on_finding(finding.in_file(input.name()))?;
                }
            }
            ControlFlow::Continue(())
        })?;
        Ok((coverage, unread))
    }
}
