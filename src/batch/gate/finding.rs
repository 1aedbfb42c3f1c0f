//! The findings of a row, each at its line of the file.

use std::ops::Range;

use serde::Serialize;

use crate::engine::{self, Engine, Finding, SecretHash};
use crate::format::{Row, Shape, Table};
use crate::fs::BatchError;

/// The input cannot be read at all. It is no rule, and cannot be waived.
const INVALID: &str = "invalid";

/// One line of `check --json`.
#[derive(Serialize)]
pub(crate) struct FileFinding {
    version: u32,
    pub source: String,
    /// From 1, or 0 for the whole file.
    pub line: usize,
    pub id: Option<String>,
    /// The index of the message, from 0.
    pub message: Option<usize>,
    pub rule: &'static str,
    pub severity: Severity,
    pub problem: String,
    #[serde(skip)]
    pub(super) secret: Option<SecretHash>,
}

#[derive(Clone, Copy, Eq, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Severity {
    Warning,
    Error,
}

impl FileFinding {
    fn new(line: usize, rule: &'static str, severity: Severity, problem: String) -> Self {
        Self {
            version: 1,
            source: String::new(),
            line,
            id: None,
            message: None,
            rule,
            severity,
            problem,
            secret: None,
        }
    }

    /// The file `source` cannot be read.
    pub fn unreadable(source: String, problem: &BatchError) -> Self {
        let cause = problem.cause_in(&source);
        Self { source, ..Self::new(0, INVALID, Severity::Error, cause) }
    }

    /// The file `source` looks like a transcript, and was not checked as one.
    pub fn lookalike(source: String, problem: &BatchError) -> Self {
        Self { rule: "skipped", severity: Severity::Warning, ..Self::unreadable(source, problem) }
    }

    pub(super) fn in_file(self, source: String) -> Self {
        Self { source, ..self }
    }

    pub fn is_invalid(&self) -> bool {
        self.rule == INVALID
    }

    /// `found` in bytes that start on `first_line`.
    fn of(found: Finding, first_line: usize) -> Self {
        let severity = if found.is_error { Severity::Error } else { Severity::Warning };
        let line = first_line + found.line.map_or(0, |line| line.saturating_sub(1));
        let finding = Self::new(line, found.rule, severity, found.problem);
        Self { id: found.id, message: found.message, secret: found.secret, ..finding }
    }
}

/// What a row came to.
pub(super) struct Checked {
    pub transcripts: usize,
    pub findings: Vec<FileFinding>,
}

pub(super) fn of_row(engine: &Engine, row: &Row) -> Checked {
    // What stands around the rows, such as the header of an evaluation's log, may have a key too.
    if row.is_raw || row.body.is_empty() {
        let lines_before = memchr::memchr_iter(b'\n', &row.bytes[..row.body.start]).count();
        let first_line = row.line.saturating_sub(lines_before).max(1);
        let secrets = engine::secrets_in(engine, &row.bytes, row.shape).into_iter();
        let findings = secrets.map(|found| FileFinding::of(found, first_line)).collect();
        return Checked { transcripts: 0, findings };
    }
    let first_line = if row.shape == Shape::Row { row.line } else { 1 };
    let check = |range: Range<usize>| {
        let bytes = &row.bytes[range];
        let mut findings = Vec::new();
        let found = engine::findings(engine, bytes, row.shape).unwrap_or_else(|error| {
            let line = row.line + error.line;
            findings.push(FileFinding::new(line, INVALID, Severity::Error, error.cause));
            engine::secrets_in(engine, bytes, row.shape)
        });
        findings.extend(found.into_iter().map(|found| FileFinding::of(found, first_line)));
        findings
    };
    let is_invalid = |findings: &Vec<FileFinding>| findings.iter().any(FileFinding::is_invalid);
    let transcripts = row.each_transcript(check, is_invalid);
    Checked {
        transcripts: transcripts.len(),
        findings: transcripts.into_iter().flatten().collect(),
    }
}

pub(super) fn of_footer(engine: &Engine, mut table: Table) -> Option<FileFinding> {
    if !table.redact(&|json| engine.redacted(json)) {
        return None;
    }
    let problem = "the file's metadata has a secret; compact it with --redact";
    Some(FileFinding::new(0, "secret", Severity::Error, problem.to_owned()))
}
