//! The loop of a command that only looks: each row that can be read goes to the command, in order,
//! and each that cannot is named on stderr.

use std::ops::ControlFlow;

use super::Verdict;
use super::term::print::{self, place};
use super::term::progress::Progress;
use crate::batch::{self, Ending, Event, Inputs, Options, Row};
use crate::format::ReadError;
use crate::text::plural;

/// A wrong file would otherwise give an error for every line.
const MOST_ERRORS: usize = 10;

#[derive(Default)]
pub(super) struct Survey {
    pub rows: usize,
    /// The rows and files that could not be read.
    pub unreadable: usize,
    pub skipped: usize,
}

/// Calls `read` on each transcript's bytes, in parallel, and `take` on each result with its file
/// and line, until that breaks.
pub(super) fn run<T: Send + 'static>(
    inputs: &Inputs,
    options: Options,
    progress: &Progress,
    read: impl Fn(&Row, &[u8]) -> Result<T, ReadError> + Send + Sync + 'static,
    mut take: impl FnMut((&str, usize), T) -> ControlFlow<()>,
) -> anyhow::Result<Survey> {
    let mut survey = Survey { skipped: inputs.skipped.len(), ..Survey::default() };
    inputs.problems.iter().for_each(|(_, problem)| survey.fail(progress, problem));
    let work =
        move |row: &Row| row.each_transcript(|range| read(row, &row.bytes[range]), Result::is_err);
    batch::stream(&inputs.files, options, work, |index, event| {
        match event {
            Event::Row(row, results) => {
                progress.advance(row.bytes.len());
                let source = inputs.files[index].name();
                for result in results {
                    match result {
                        Ok(found) => {
                            survey.rows += 1;
                            take((&source, row.line), found)?;
                        }
                        Err(error) => {
                            let place = place(&source, row.line + error.line);
                            survey.fail(progress, &format!("{place}: {error}"));
                        }
                    }
                }
            }
            Event::End(Ending::Failed(problem) | Ending::CutShort(problem)) => {
                survey.fail(progress, &problem);
            }
            Event::End(Ending::Skipped(lookalike)) => {
                survey.skipped += 1;
                if let Some(problem) = &lookalike {
                    progress.note(&print::skipped(problem));
                }
            }
            _ => {}
        }
        ControlFlow::Continue(())
    })?;
    if survey.unreadable > MOST_ERRORS {
        let more = plural(survey.unreadable - MOST_ERRORS, "more error");
        progress.note(&format!("error: {more} not shown"));
    }
    progress.finish();
    Ok(survey)
}

impl Survey {
    pub fn verdict(&self) -> Verdict {
        if self.unreadable > 0 { Verdict::Trouble } else { Verdict::Fine }
    }

    fn fail(&mut self, progress: &Progress, problem: &dyn std::fmt::Display) {
        self.unreadable += 1;
        if self.unreadable <= MOST_ERRORS {
            progress.note(&format!("error: {problem}"));
        }
    }
}
