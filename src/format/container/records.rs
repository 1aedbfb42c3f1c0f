//! A file that is one transcript, a record a line. What is not JSON is left where it is.

use std::cell::Cell;

use crate::format::BYTE_ORDER_MARK;
use crate::format::json::{self, Json, Object, split_values};

/// One JSON object of the file.
#[derive(Clone)]
pub(crate) struct Record<'a> {
    /// From 1.
    pub line: usize,
    pub json: Json<'a>,
    pub fields: Object<'a>,
}

/// Shows each record to `visit` and keeps none. Gives the warnings.
pub(crate) fn each<'a>(bytes: &'a [u8], mut visit: impl FnMut(Record<'a>)) -> Vec<String> {
    until(bytes, |record| {
        visit(record);
        false
    })
}

/// As [`each`], up to the record for which `is_last` is true.
pub(crate) fn until<'a>(
    bytes: &'a [u8],
    mut is_last: impl FnMut(Record<'a>) -> bool,
) -> Vec<String> {
    let mut warnings = Vec::new();
    let is_done = Cell::new(false);
    let mut push = |line: usize, bytes: &'a [u8]| {
        let (Ok(fields), Ok(text)) = (json::parse(bytes), str::from_utf8(bytes)) else {
            return false;
        };
        is_done.set(is_done.get() || is_last(Record { line, json: Json(text), fields }));
        true
    };
    let ends = memchr::memchr_iter(b'\n', bytes).chain([bytes.len()]);
    let mut start = 0;
    for (line, end) in (1..).zip(ends).take_while(|_| !is_done.get()) {
        let Some(text) = bytes.get(start..end).map(<[u8]>::trim_ascii) else { continue };
        let text = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text);
        let pretty = (text == b"{").then(|| json::leading_value(&bytes[start..])).flatten();
        start = pretty.map_or(end + 1, |(_, length)| start + length);
        if text.is_empty() || push(line, pretty.map_or(text, |(record, _)| record)) {
            continue;
        }
        let (values, rest) = split_values(text);
        let read = values.into_iter().filter(|value| push(line, value)).count();
        if read > 1 {
            warnings.push(format!("line {line} holds {read} records; all were read"));
        }
        if read == 0 || !rest.is_empty() {
            let cause = Json::parse(text).err().filter(|error| error.cause.starts_with("NaN"));
            let cause =
                cause.map_or("is not a whole record", |_| "has NaN or Infinity, which is not JSON");
            warnings.push(format!("line {line} {cause}; its bytes are kept"));
        }
    }
    warnings
}
