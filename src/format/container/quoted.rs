//! Messages that are saved as a string of JSON. The row is read with that string opened, and what
//! is written of it goes back inside the quotes.

use std::io::{self, Write};
use std::ops::Range;

use crate::format::json::Json;
use crate::format::{ReadError, Span};
use crate::text::escapes;

/// A row with one string replaced by the JSON that it holds.
pub(crate) struct Opened<'a> {
    pub row: Vec<u8>,
    source: &'a [u8],
    /// The bytes between the quotes.
    raw: &'a str,
    /// Where the JSON is in `row`.
    inside: Range<usize>,
}

impl<'a> Opened<'a> {
    /// `string` is a slice of `source`.
    pub fn of(source: &'a [u8], string: Json<'a>) -> Result<Self, ReadError> {
        let raw = string.escaped().unwrap_or_default();
        let json = escapes::unescape(raw);
        Json::parse(json.as_bytes()).map_err(|error| {
            ReadError::new(format!("in the string that holds the messages: {error}"))
        })?;
        let span = Span::of(string.0, source);
        let inside = span.start..span.start + json.len();
        Ok(Self { row: span.replaced(source, &json), source, raw, inside })
    }

    /// Takes an edited copy of [`row`](Self::row) in slices, and writes it with the string closed.
    pub fn closing<'w>(&'w self, out: &'w mut dyn Write) -> impl Write {
        Closer { opened: self, out, at: 0, mapped: (0, 0) }
    }
}

struct Closer<'w, 'a> {
    opened: &'w Opened<'a>,
    out: &'w mut dyn Write,
    /// The end of the last slice of the row.
    at: usize,
    /// An offset in the JSON, and the same place between the quotes. Slices come in order.
    mapped: (usize, usize),
}

impl Closer<'_, '_> {
    /// Where in the source the byte at `at` of the opened row came from.
    fn in_source(&mut self, at: usize) -> usize {
        let Opened { raw, inside, row, source } = self.opened;
        if at <= inside.start {
            return at;
        } else if at >= inside.end {
            return source.len() - (row.len() - at);
        }
        let (known, in_raw) = self.mapped;
        let further = (at - inside.start).saturating_sub(known);
        self.mapped = (known + further, in_raw + escapes::raw_offset(&raw[in_raw..], further));
        inside.start + 1 + self.mapped.1
    }
}

impl Write for Closer<'_, '_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let Opened { row, source, inside, .. } = self.opened;
        if let Some(Span { start, end }) = Span::find(bytes, row) {
            self.at = end;
            let copied = self.in_source(start)..self.in_source(end);
            self.out.write_all(&source[copied])?;
        } else if inside.start < self.at && self.at < inside.end {
            let text = str::from_utf8(bytes).map_err(io::Error::other)?;
            self.out.write_all(escapes::escape(text).as_bytes())?;
        } else {
            self.out.write_all(bytes)?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
