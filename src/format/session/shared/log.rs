//! Where each record of a session is, and the bytes between them. An *entry* is the index of a
//! record here.

use std::io::{self, Write};

use jiff::{SignedDuration, Timestamp};
use rustc_hash::FxHashSet;

use crate::format::Span;
use crate::format::container::records::{self, Record};
use crate::format::json::{Json, Object, line_end_of};

pub(crate) struct Log<'a> {
    source: &'a [u8],
    /// The line and the JSON of each record.
    records: Vec<(usize, Json<'a>)>,
    latest: Timestamp,
    line_end: &'static str,
    /// The line on which a second session starts, if one does.
    pub joint: Option<usize>,
}

impl<'a> Log<'a> {
    /// Shows each record to `visit`, with its entry. Also gives the warnings about damaged lines.
    pub fn read(
        source: &'a [u8],
        mut visit: impl FnMut(usize, &Object<'a>),
    ) -> (Self, Vec<String>) {
        let mut records = Vec::new();
        let mut latest = Timestamp::UNIX_EPOCH;
        let mut joints = Joints::default();
        let mut warnings = records::each(source, |Record { line, json, fields }| {
            visit(records.len(), &fields);
            joints.add(line, &fields);
            records.push((line, json));
            latest = latest.max(time_of(&fields).unwrap_or(latest));
        });
        let joint = joints.found;
        warnings.extend(joint.map(|line| {
            format!("line {line} starts another session, and an agent resumes only one; split the file there")
        }));
        (Self { source, records, latest, line_end: line_end_of(source), joint }, warnings)
    }

    pub fn len(&self) -> usize {
        self.records.len()
    }

    pub fn json(&self, entry: usize) -> Json<'a> {
        self.records.get(entry).map_or(Json("{}"), |&(_, json)| json)
    }

    pub fn fields(&self, entry: usize) -> Object<'a> {
        self.json(entry).fields()
    }

    pub fn line(&self, entry: usize) -> usize {
        self.records.get(entry).map_or(0, |&(line, _)| line)
    }

    /// A time that is `milliseconds` later than any in the file.
    pub fn time_after(&self, milliseconds: i64) -> Timestamp {
        self.latest.checked_add(SignedDuration::from_millis(milliseconds)).unwrap_or(self.latest)
    }

    /// Ends a record that is not in the file yet.
    pub fn end_line(&self, out: &mut dyn Write) -> io::Result<()> {
        out.write_all(self.line_end.as_bytes())
    }

    /// Writes the file, so that what follows starts a line.
    pub fn write_whole(&self, out: &mut dyn Write) -> io::Result<()> {
        out.write_all(self.source)?;
        out.write_all(self.missing_line_end().as_bytes())
    }

    /// Adds `record` after the file, or after a copy of it.
    pub fn write_last(&self, record: &str, out: &mut dyn Write) -> io::Result<()> {
        out.write_all([self.missing_line_end(), record, self.line_end].concat().as_bytes())
    }

    fn missing_line_end(&self) -> &'static str {
        if self.source.ends_with(b"\n") { "" } else { self.line_end }
    }

    /// Writes the file with each record as `write` has it; it says whether the record stays.
    /// Agents skip a line that holds more than one record, so each gets a line of its own.
    pub fn rewrite(
        &self,
        out: &mut dyn Write,
        mut write: impl FnMut(usize, &mut dyn Write) -> io::Result<bool>,
    ) -> io::Result<()> {
        let mut at = 0;
        for (entry, (_, json)) in self.records.iter().enumerate() {
            let Span { start, end } = Span::of(json.0, self.source);
            out.write_all(self.source.get(at..start).unwrap_or_default())?;
            let rest = &self.source[end..];
            let spaces = rest.iter().take_while(|byte| b" \t\r".contains(byte)).count();
            let next = rest.get(spaces);
            at = end + spaces + usize::from(next == Some(&b'\n'));
            if write(entry, out)? {
                out.write_all(&self.source[end..at])?;
                if next.is_some_and(|&next| next != b'\n') {
                    self.end_line(out)?;
                }
            }
        }
        out.write_all(&self.source[at..])
    }
}

pub(crate) fn time_of(fields: &Object<'_>) -> Option<Timestamp> {
    fields.get("timestamp")?.escaped()?.parse().ok()
}

/// `time` as a JSON string, spelled as the agents spell it.
pub(crate) fn time_json(time: Timestamp) -> String {
    format!("\"{time:.3}\"")
}

/// Finds the record at which a second session starts, as in a file that `cat` made. An agent
/// resumes only one.
#[derive(Default)]
struct Joints<'a> {
    /// The line of the first that was found.
    pub found: Option<usize>,
    /// The ids of the sessions that records so far have been part of.
    ids: FxHashSet<&'a str>,
    has_messages: bool,
}

impl<'a> Joints<'a> {
    pub fn add(&mut self, line: usize, fields: &Object<'a>) {
        let (id, opens) = match fields.kind() {
            "session" => (fields.raw("id"), true),
            "session_meta" => (fields.object("payload").raw("id"), true),
            // A resumed session goes on under a new id, but from a record of the old one.
            _ if fields.get("uuid").is_some() && !fields.is_true("isSidechain") => (
                fields.raw("sessionId"),
                fields.first_of(&["parentUuid", "logicalParentUuid"]).is_none(),
            ),
            _ => (None, false),
        };
        let is_new = id.is_some_and(|id| self.ids.insert(id));
        if self.has_messages && opens && is_new {
            self.found.get_or_insert(line);
        }
        self.has_messages |= matches!(fields.kind(), "assistant" | "message" | "response_item");
    }
}
