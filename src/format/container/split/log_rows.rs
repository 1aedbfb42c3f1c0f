//! The rows of a log: one for each run, and one for each value that is no record of it.

use std::io;

use super::row::Row;
use super::splitter::Splitter;
use crate::format::log::Log;
use crate::format::{MaxBytes, Shape};
use crate::fs;

pub(crate) struct LogRows {
    log: Log,
    limit: MaxBytes,
    stray: Option<Row>,
    /// Each record is also given as it is, for a caller that must see every byte.
    gives_records: bool,
    has_given_run: bool,
}

impl LogRows {
    pub fn new(log: Log, limit: MaxBytes, gives_records: bool) -> Self {
        Self { log, limit, stray: None, gives_records, has_given_run: false }
    }

    /// Reads up to the first row. If there is none, it gives what to say of the file.
    pub fn start(&mut self, splitter: &mut Splitter) -> io::Result<Option<String>> {
        self.fill(splitter)?;
        Ok((self.stray.is_none() && !self.log.has_row()).then(|| self.log.complaint()))
    }

    pub fn next_row(&mut self, splitter: &mut Splitter) -> io::Result<Option<Row>> {
        self.fill(splitter)?;
        if let Some(stray) = self.stray.take() {
            return Ok(Some(stray));
        }
        self.has_given_run |= self.log.has_row();
        Ok(self.log.next_row().map(|(bytes, account)| {
            let body = 0..bytes.len();
            let line = account.lines.first().copied().unwrap_or(1);
            Row { log: Some(Box::new(account)), ..Row::new(bytes, body, line, Shape::Row) }
        }))
    }

    /// What to say of a file that has given all of its records, and no run.
    pub fn complaint(&self) -> Option<String> {
        (self.gives_records && !self.has_given_run).then(|| self.log.complaint())
    }

    fn fill(&mut self, splitter: &mut Splitter) -> io::Result<()> {
        while self.stray.is_none() && !self.log.has_row() && !self.log.is_finished {
            let Some(row) = splitter.next_row()? else {
                self.log.finish();
                break;
            };
            let line = row.line;
            if row.body.is_empty() {
                continue;
            }
            if !self.log.add(line, row.transcript()) {
                self.stray = Some(row);
            } else if self.gives_records {
                self.stray = Some(Row { is_raw: true, ..row });
            }
            if self.log.held() > self.limit.0 {
                return Err(fs::bad_content(format!(
                    "by line {line} the runs of this log take over the limit of {} bytes; raise --max-bytes, or split the log by day or by key",
                    self.limit.0
                )));
            }
        }
        Ok(())
    }
}
