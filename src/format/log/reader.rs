//! Taking a log record by record, so that each ends up in a run or is skipped for a reason.

use std::collections::{BTreeMap, VecDeque};

use super::joined;
use super::run::{LogLines, Run};
use crate::format::container::records::Record;
use crate::format::json::{self, Json, Object};

pub(super) const NO_MESSAGES: &str = "no_messages";

/// A format that is only read.
pub(crate) struct LogDialect {
    /// What a file of it is, as in "it is …".
    pub title: &'static str,
    /// What to do about one that has no messages.
    pub(super) advice: &'static str,
    pub(in crate::format) wrote_record: fn(&Object<'_>) -> bool,
    pub(super) reader: fn() -> Box<dyn LogReader>,
}

pub(super) trait LogReader {
    /// Takes a record that its dialect wrote. Its line must end up in a run, or be skipped.
    fn add(&mut self, record: &Record<'_>, found: &mut Found);

    /// About how many bytes it holds of runs that are not finished.
    fn held(&self) -> usize {
        0
    }

    fn finish(&mut self, _found: &mut Found) {}
}

/// The finished runs, and the lines that are in none.
#[derive(Default)]
pub(super) struct Found {
    runs: VecDeque<Run>,
    skipped: BTreeMap<String, Vec<usize>>,
}

impl Found {
    pub fn push(&mut self, run: Run) {
        if run.entries.is_empty() {
            run.lines.iter().for_each(|&line| self.skip(line, NO_MESSAGES));
        } else {
            self.runs.push_back(run);
        }
    }

    pub fn skip(&mut self, line: usize, reason: &str) {
        self.skipped.entry(reason.to_owned()).or_default().push(line);
    }
}

/// A log that is being read.
pub(crate) struct Log {
    name: &'static str,
    dialect: &'static LogDialect,
    reader: Box<dyn LogReader>,
    found: Found,
    pub is_finished: bool,
}

impl Log {
    pub fn new(name: &'static str, dialect: &'static LogDialect) -> Self {
        Self {
            name,
            dialect,
            reader: (dialect.reader)(),
            found: Found::default(),
            is_finished: false,
        }
    }

    /// Takes the value on `line`, unless it is broken, or has messages and is no record of this log.
    pub fn add(&mut self, line: usize, value: &[u8]) -> bool {
        if self.add_record(line, value) {
            return true;
        }
        // Two writers may have put their records on one line.
        let (values, rest) = json::split_values(value);
        values.len() > 1
            && rest.trim_ascii().is_empty()
            && values.iter().all(|value| self.add_record(line, value))
    }

    fn add_record(&mut self, line: usize, value: &[u8]) -> bool {
        let (Ok(fields), Ok(text)) = (json::parse::<Object<'_>>(value), str::from_utf8(value))
        else {
            return false;
        };
        if (self.dialect.wrote_record)(&fields) {
            self.reader.add(&Record { line, json: Json(text), fields }, &mut self.found);
        } else if [r#""role""#, r#""tool_call""#].iter().any(|word| text.contains(word)) {
            return false;
        } else {
            self.found.skip(line, NO_MESSAGES);
        }
        true
    }

    /// Why it cannot be compacted in its own format.
    pub fn refusal(&self) -> String {
        joined::refusal(self.dialect.title)
    }

    /// What to say of it if it gives no row.
    pub fn complaint(&self) -> String {
        format!("it is {} with no conversation in it; {}", self.dialect.title, self.dialect.advice)
    }

    /// About how many bytes it holds.
    pub fn held(&self) -> usize {
        let skipped: usize = self.found.skipped.values().map(Vec::len).sum();
        self.reader.held() + skipped * size_of::<usize>()
    }

    pub fn finish(&mut self) {
        self.reader.finish(&mut self.found);
        self.is_finished = true;
    }

    /// Whether a row can be taken. The last waits for the end, to account for the lines after it.
    pub fn has_row(&self) -> bool {
        self.found.runs.len() > usize::from(!self.is_finished)
    }

    /// The row of the next run, and the lines that its report accounts for.
    pub fn next_row(&mut self) -> Option<(Vec<u8>, LogLines)> {
        let run = self.found.runs.pop_front()?;
        let row = run.to_row(self.name).into_bytes();
        let mut account =
            LogLines { lines: run.lines, skipped: std::mem::take(&mut self.found.skipped) };
        for lines in account.skipped.values_mut().chain([&mut account.lines]) {
            lines.sort_unstable();
            lines.dedup();
        }
        Some((row, account))
    }
}
