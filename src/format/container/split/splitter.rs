//! Finding the rows of a file, whichever way it holds its transcripts: one a line, as a JSON array,
//! as pretty-printed documents, or one in the whole file.

use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;

use memchr::memmem;

use super::lookahead::Lookahead;
use super::row::Row;
use crate::format::detect::{self, Evidence, Shape};
use crate::format::foreign::{self, Foreign};
use crate::format::{BYTE_ORDER_MARK, Format, MaxBytes, Table, json};
use crate::fs::{self, BatchError, read_failure};

/// How many values to look at for one that shows what a file holds.
const VALUES_TO_SNIFF: usize = 200;
/// How much of its first line shows what a file is that is not JSON.
const BYTES_TO_NAME: usize = 1_000;

#[derive(Clone, Copy, Eq, PartialEq)]
enum Layout {
    Lines,
    /// Values that may span lines.
    Documents,
    /// The elements of one or more arrays.
    Arrays {
        is_open: bool,
    },
    /// A document with the rows in an array that starts at this offset, as an Inspect log is.
    Envelope(usize),
    /// That array.
    Enveloped {
        is_open: bool,
    },
    /// What follows it.
    EnvelopeEnd,
    /// One transcript, a record a line.
    Whole,
}

/// What the start of a file shows it to hold.
#[derive(Clone, Eq, PartialEq)]
pub(crate) enum Contents {
    Transcripts,
    /// The records of a log, which are to be joined.
    Log(Format),
    /// JSON of no format that we read, and what it is, if it looks like a conversation.
    Foreign(Option<Foreign>),
    /// A known kind of file that is not JSON.
    Binary(Foreign),
    /// Lines of which none even starts as a row would.
    Text,
    /// No JSON value at all. `may_be_torn` if it has the words of a transcript.
    NoJson {
        may_be_torn: bool,
    },
}

pub(crate) struct Splitter {
    input: Lookahead<Box<dyn Read>>,
    layout: Layout,
    size: usize,
    pub contents: Contents,
    /// The Parquet table whose rows these are.
    pub table: Option<Table>,
}

impl Splitter {
    /// Starts on the file at `path`, and gives it as it was when it was opened.
    pub fn open(path: &Path, limit: MaxBytes) -> io::Result<(Self, Metadata)> {
        let file = File::open(path)?;
        let metadata = file.metadata()?;
        let size = metadata.is_file().then_some(metadata.len());
        if !Table::is_in(&file)? {
            return Ok((Self::new(fs::decompressed(file, path)?, size, limit)?, metadata));
        }
        let (table, rows) = Table::open(file)?;
        let mut splitter = Self::unsniffed(rows, size, limit);
        splitter.sniff_contents(false)?;
        // A table with a message a row may hold any number of conversations.
        if splitter.layout == Layout::Whole || splitter.contents == Contents::Foreign(None) {
            splitter.contents = Contents::Foreign(Some(Foreign::table_with(&table.columns())));
        }
        Ok((Self { layout: Layout::Lines, table: Some(table), ..splitter }, metadata))
    }

    /// As [`open`](Self::open), where `-` is standard input. A pipe has no metadata.
    pub fn open_input(path: &Path, limit: MaxBytes) -> io::Result<(Self, Option<Metadata>)> {
        if path == Path::new("-") {
            return Ok((Self::new(io::stdin().lock(), None, limit)?, fs::stdin_file()));
        }
        let (splitter, metadata) = Self::open(path, limit)?;
        Ok((splitter, Some(metadata)))
    }

    fn unsniffed(text: Box<dyn Read>, size: Option<u64>, limit: MaxBytes) -> Self {
        Self {
            input: Lookahead::new(text, limit),
            layout: Layout::Lines,
            size: size.unwrap_or(0) as usize,
            contents: Contents::NoJson { may_be_torn: false },
            table: None,
        }
    }

    /// Looks at the start of `reader`, which has about `size` bytes. Without a size it is a pipe,
    /// whose writer may be waiting for an answer, so no more is read than must be.
    fn new(reader: impl Read + 'static, size: Option<u64>, limit: MaxBytes) -> io::Result<Self> {
        let mut splitter = Self::unsniffed(Box::new(fs::decoded(reader)), size, limit);
        // A binary file may have no line end, so it is known before one is looked for.
        if let Some(name) = foreign::name_of_binary(splitter.input.opening(BYTES_TO_NAME)?) {
            splitter.contents = Contents::Binary(name);
            return Ok(splitter);
        }
        splitter.layout = splitter.sniff_layout()?;
        match splitter.layout {
            Layout::Envelope(_) => splitter.contents = Contents::Transcripts,
            _ => splitter.sniff_contents(size.is_none())?,
        }
        Ok(splitter)
    }

    pub fn next_row(&mut self) -> io::Result<Option<Row>> {
        if self.layout == Layout::Whole {
            let bytes = self.input.take_rest(self.size)?;
            if bytes.is_empty() {
                return Ok(None);
            }
            let body = 0..bytes.len();
            return Ok(Some(Row::new(bytes, body, 1, Shape::Records)));
        }
        if let Layout::Envelope(start) = self.layout {
            self.layout = Layout::Enveloped { is_open: false };
            let bytes = self.input.take(start);
            return Ok(Some(Row::new(bytes, start..start, 1, Shape::Row)));
        }
        let mut layout = self.layout;
        let found = self.next_value(&mut layout, 0)?;
        self.layout = layout;
        let all = self.input.seen().len();
        let (mut body, end) = found.unwrap_or((all..all, all));
        if end == 0 {
            return Ok(None);
        }
        let line = self.input.line_at(body.start);
        let mut bytes = self.input.take(end);
        while let Some(mark) = memmem::find(&bytes[..body.start], BYTE_ORDER_MARK) {
            bytes.drain(mark..mark + BYTE_ORDER_MARK.len());
            body = body.start - BYTE_ORDER_MARK.len()..body.end - BYTE_ORDER_MARK.len();
        }
        Ok(Some(Row::new(bytes, body, line, Shape::Row)))
    }

    /// Whether the file ended inside an array.
    pub fn is_cut_short(&self) -> bool {
        match self.layout {
            Layout::Arrays { is_open } | Layout::Enveloped { is_open } => is_open,
            _ => false,
        }
    }

    /// The next value from `at` on, and where its row ends.
    fn next_value(
        &mut self,
        layout: &mut Layout,
        mut at: usize,
    ) -> io::Result<Option<(Range<usize>, usize)>> {
        let start = loop {
            let Some((start, byte)) = self.input.skip(at, |byte| byte.is_ascii_whitespace())?
            else {
                return Ok(None);
            };
            if byte == BYTE_ORDER_MARK[0] && self.input.has_at(start, BYTE_ORDER_MARK)? {
                at = start + BYTE_ORDER_MARK.len();
                continue;
            }
            match (&mut *layout, byte) {
                (Layout::EnvelopeEnd, _) => return self.input.skip(start, |_| true).map(|_| None),
                (Layout::Enveloped { is_open: true }, b']') => *layout = Layout::EnvelopeEnd,
                (Layout::Enveloped { is_open: is_open @ false }, b'[') => *is_open = true,
                (Layout::Arrays { is_open: true } | Layout::Enveloped { .. }, b',') => {}
                (Layout::Arrays { is_open: is_open @ true }, b']') => *is_open = false,
                (Layout::Arrays { is_open: is_open @ false }, b'[') => *is_open = true,
                _ => break start,
            }
            at = start + 1;
        };
        let end = match layout {
            Layout::Lines => (self.input.line_end(start)? + 1).min(self.input.seen().len()),
            _ => match self.input.value_end(start)? {
                // A pipe is not asked for more. In a file, the line end goes where the document goes.
                Some(end) if *layout == Layout::Documents && self.size > 0 => {
                    let end = end + usize::from(self.input.has_at(end, b"\r")?);
                    end + usize::from(self.input.has_at(end, b"\n")?)
                }
                Some(end) => end,
                // Nothing shows where the next row starts, so the rest is one bad row.
                None => {
                    *layout = Layout::Documents;
                    self.input.skip(start, |_| true)?;
                    self.input.seen().len()
                }
            },
        };
        Ok(Some((start..start + self.input.seen()[start..end].trim_ascii_end().len(), end)))
    }

    fn sniff_layout(&mut self) -> io::Result<Layout> {
        let Some((start, first)) = self.input.skip(0, |byte| byte.is_ascii_whitespace())? else {
            return Ok(Layout::Lines);
        };
        if first == b'[' && self.is_array_of_rows(start + 1)? {
            return Ok(Layout::Arrays { is_open: false });
        }
        if let Some(samples) = samples_in(&mut self.input, start)? {
            return Ok(Layout::Envelope(samples));
        }
        let line_end = self.input.line_end(start)?;
        let line = self.input.seen()[start..line_end].trim_ascii_end();
        if matches!(line, b"{" | b"[" | b"[{") {
            return Ok(Layout::Documents);
        }
        if !matches!(first, b'{' | b'[') || !matches!(line.last(), Some(b'{' | b'[' | b',' | b':'))
        {
            return Ok(Layout::Lines);
        }
        // Either a document that goes on, or a torn row before whole ones.
        let next = self.next_value(&mut Layout::Lines, line_end)?;
        if next.is_some_and(|(line, _)| {
            detect::evidence(&self.input.seen()[line]) == Evidence::Of(Shape::Row)
        }) {
            return Ok(Layout::Lines);
        }
        let is_whole = self
            .input
            .value_end(start)?
            .is_some_and(|end| detect::is_json(&self.input.seen()[start..end]));
        Ok(if is_whole { Layout::Documents } else { Layout::Lines })
    }

    /// An array holds rows, unless its elements are messages, which make it one row itself.
    fn is_array_of_rows(&mut self, mut at: usize) -> io::Result<bool> {
        for seen in 0..VALUES_TO_SNIFF {
            match self.input.skip(at, |byte| byte.is_ascii_whitespace() || byte == b',')? {
                // A file that is only an empty array holds no rows, and is not an empty transcript.
                Some((_, b']')) if seen == 0 && self.size > 0 => {
                    let rest =
                        self.input.skip(at, |byte| byte.is_ascii_whitespace() || byte == b']')?;
                    return Ok(rest.is_none());
                }
                Some((_, b']')) | None => break,
                Some((start, _)) => {
                    let Some(end) = self.input.value_end(start)? else { break };
                    let element = &self.input.seen()[start..end];
                    match detect::evidence(element) {
                        Evidence::Of(shape) => return Ok(shape == Shape::Row),
                        Evidence::Log(_) => return Ok(true),
                        _ if foreign::has_messages_somewhere(element) => {
                            return Ok(true);
                        }
                        _ => {}
                    }
                    at = end;
                }
            }
        }
        Ok(false)
    }

    fn sniff_contents(&mut self, is_pipe: bool) -> io::Result<()> {
        let mut layout = self.layout;
        let mut at = 0;
        let mut has_object = false;
        for _ in 0..VALUES_TO_SNIFF {
            let Some((value, end)) = self.next_value(&mut layout, at)? else { break };
            let value = &self.input.seen()[value];
            has_object |= value.starts_with(b"{") || value.starts_with(b"[{");
            if detect::opens_chat(value) {
                self.contents = Contents::Transcripts;
                break;
            }
            let mut evidence = detect::evidence(value);
            if evidence == Evidence::NotJson
                && let Some((first, _)) = json::leading_value(value)
            {
                // Several values share the line.
                evidence = detect::evidence(first);
            }
            match (evidence, &mut self.contents) {
                (Evidence::Of(shape), contents) => {
                    *contents = Contents::Transcripts;
                    let is_stray =
                        detect::is_bare_message(value) && self.has_row_after(layout, end)?;
                    if shape == Shape::Records && !is_stray {
                        self.layout = Layout::Whole;
                    }
                    break;
                }
                (Evidence::Log(format), contents) => {
                    *contents = Contents::Log(format);
                    break;
                }
                (Evidence::Unknown | Evidence::NotJson, contents) if is_pipe && at == 0 => {
                    *contents = Contents::Transcripts;
                    break;
                }
                (Evidence::NotJson, Contents::NoJson { may_be_torn }) => {
                    *may_be_torn |= [&b"\"role\""[..], b"\"from\"", b"\"messages\""]
                        .iter()
                        .any(|key| memmem::find(value, key).is_some());
                }
                (Evidence::NotJson, _) => {}
                (_, Contents::Foreign(Some(_))) => {}
                (_, contents) => *contents = Contents::Foreign(foreign::describe(value)),
            }
            at = end;
        }
        if at > 0 && !has_object && self.contents == (Contents::NoJson { may_be_torn: false }) {
            self.contents = Contents::Text;
        }
        Ok(())
    }

    /// Whether one of the next values is a whole transcript.
    fn has_row_after(&mut self, mut layout: Layout, mut at: usize) -> io::Result<bool> {
        for _ in 0..VALUES_TO_SNIFF {
            let next = match self.next_value(&mut layout, at) {
                // The file may be over the limit as a whole, which is the better thing to say.
                Err(error) if error.kind() == io::ErrorKind::OutOfMemory => None,
                next => next?,
            };
            let Some((value, end)) = next else { break };
            if detect::evidence(&self.input.seen()[value]) == Evidence::Of(Shape::Row) {
                return Ok(true);
            }
            at = end;
        }
        Ok(false)
    }
}

/// The offset of the list of samples, if the value at `start` is an Inspect log that has one.
/// Such a log is one document, which can be very large.
fn samples_in(input: &mut Lookahead<impl Read>, start: usize) -> io::Result<Option<usize>> {
    let is_gap = |byte: u8| byte.is_ascii_whitespace() || b",:".contains(&byte);
    let mut at = start + 1;
    let mut is_log = false;
    while input.seen()[start] == b'{'
        && let Some((key, b'"')) = input.skip(at, is_gap)?
        && let Some(key_end) = input.string_end(key + 1)?
        && let Some((value, first)) = input.skip(key_end, is_gap)?
    {
        match (&input.seen()[key + 1..key_end - 1], first) {
            (b"samples", b'[') if is_log => return Ok(Some(value)),
            (b"eval", b'{') => is_log = true,
            (b"version" | b"status", _) => {}
            _ if is_log => {}
            _ => break,
        }
        let Some(end) = input.value_end(value)? else { break };
        at = end;
    }
    Ok(None)
}

/// The transcript of `path` that is on `line`, or with no line its only one.
pub(crate) fn row_at(path: &Path, line: Option<usize>, limit: MaxBytes) -> Result<Row, BatchError> {
    let failure = |error| read_failure(path, &error);
    let refusal = |problem: &str| Err(BatchError::at(path, problem));
    let (mut splitter, _) = Splitter::open(path, limit).map_err(failure)?;
    let mut found = None;
    while let Some(row) = splitter.next_row().map_err(failure)? {
        if row.body.is_empty() || line.is_some_and(|line| !row.holds_line(line)) {
            continue;
        }
        if found.is_some() {
            return refusal("it holds several transcripts; choose one with --line N");
        }
        found = Some(row);
        if line.is_some() {
            break;
        }
    }
    match (found, line) {
        (Some(row), _) if row.body.len() > limit.0 => refusal(&limit.complaint_at(row.line)),
        (Some(row), _) => Ok(row),
        (None, Some(line)) => {
            refusal(&format!("no transcript is on line {line}; lines count from 1"))
        }
        (None, None) => refusal("it holds no transcript"),
    }
}
