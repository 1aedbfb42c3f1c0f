//! A reader that can be looked into before its bytes are taken. Offsets count from the first byte
//! that has not been taken.

use std::io::{self, Read};

use memchr::{memchr, memchr_iter, memchr3};

use crate::format::MaxBytes;
use crate::fs;

const CHUNK: usize = 1 << 16;
/// With this much room the buffer is neither moved nor grown, so a small file needs one chunk.
const LEAST_READ: usize = CHUNK / 4;
/// A longer row takes the buffer with it, so that it is not in memory twice.
const LARGEST_COPY: usize = 4 << 20;

pub(super) struct Lookahead<R> {
    reader: R,
    limit: MaxBytes,
    buffer: Vec<u8>,
    start: usize,
    end: usize,
    is_drained: bool,
    /// The line of the first byte that has not been taken.
    line: usize,
}

impl<R: Read> Lookahead<R> {
    pub fn new(reader: R, limit: MaxBytes) -> Self {
        Self { reader, limit, buffer: Vec::new(), start: 0, end: 0, is_drained: false, line: 1 }
    }

    /// The bytes that have been looked at and not taken.
    pub fn seen(&self) -> &[u8] {
        &self.buffer[self.start..self.end]
    }

    pub fn line_at(&self, offset: usize) -> usize {
        self.line + memchr_iter(b'\n', &self.seen()[..offset]).count()
    }

    pub fn take(&mut self, length: usize) -> Vec<u8> {
        self.line = self.line_at(length);
        if length > LARGEST_COPY && length > self.seen().len() / 2 {
            let rest = self.seen()[length..].to_vec();
            let mut taken = std::mem::replace(&mut self.buffer, rest);
            taken.truncate(self.start + length);
            taken.drain(..self.start);
            taken.shrink_to_fit();
            self.start = 0;
            self.end = self.buffer.len();
            return taken;
        }
        self.start += length;
        self.buffer[self.start - length..self.start].to_vec()
    }

    /// Takes all that is left, without a second copy of it. About `size` bytes are expected.
    pub fn take_rest(&mut self, size: usize) -> io::Result<Vec<u8>> {
        self.refuse_above(size)?;
        self.buffer.try_reserve_exact((size + CHUNK).saturating_sub(self.buffer.len()))?;
        while self.read_more()? {}
        let mut rest = std::mem::take(&mut self.buffer);
        rest.truncate(std::mem::take(&mut self.end));
        rest.drain(..std::mem::take(&mut self.start));
        rest.shrink_to_fit();
        Ok(rest)
    }

    /// The first byte from `from` on that is not `skipped`, and its offset.
    pub fn skip(
        &mut self,
        from: usize,
        skipped: impl Fn(u8) -> bool,
    ) -> io::Result<Option<(usize, u8)>> {
        let found = self.find(from, |bytes| bytes.iter().position(|&byte| !skipped(byte)))?;
        Ok(found.map(|at| (at, self.seen()[at])))
    }

    /// The first line that is not blank, or at least `length` bytes of it.
    pub fn opening(&mut self, length: usize) -> io::Result<&[u8]> {
        while self.seen().len() < length
            && !self.seen().trim_ascii_start().contains(&b'\n')
            && self.read_more()?
        {}
        Ok(self.seen())
    }

    /// Whether `bytes` are at the offset `at`.
    pub fn has_at(&mut self, at: usize, bytes: &[u8]) -> io::Result<bool> {
        while self.seen().len() < at + bytes.len() && self.read_more()? {}
        Ok(self.seen().get(at..).is_some_and(|rest| rest.starts_with(bytes)))
    }

    /// The offset of the line end after `from`, or of the end of the input.
    pub fn line_end(&mut self, from: usize) -> io::Result<usize> {
        Ok(self.find(from, |bytes| memchr(b'\n', bytes))?.unwrap_or(self.seen().len()))
    }

    /// Where the JSON value at `from` ends, by its brackets and quotes alone. One that does not
    /// end, because the input does or a string runs into a line end, has none.
    pub fn value_end(&mut self, from: usize) -> io::Result<Option<usize>> {
        let mut depth = 0_usize;
        let mut at = from;
        while let Some((found, byte)) = self.skip(at, |byte| !b"\"{}[],".contains(&byte))? {
            at = found + 1;
            match byte {
                b'"' => match self.string_end(at)? {
                    Some(end) => at = end,
                    None => break,
                },
                b'{' | b'[' => depth += 1,
                _ if depth == 0 => return Ok(Some(found.max(from + 1))),
                b',' => {}
                _ if depth == 1 => return Ok(Some(at)),
                _ => depth -= 1,
            }
        }
        Ok(None)
    }

    /// Where the string ends whose opening quote is just before `at`.
    pub fn string_end(&mut self, mut at: usize) -> io::Result<Option<usize>> {
        while let Some(found) = self.find(at, |bytes| memchr3(b'"', b'\\', b'\n', bytes))? {
            match self.seen()[found] {
                b'"' => return Ok(Some(found + 1)),
                b'\\' => at = found + 2,
                _ => break,
            }
        }
        Ok(None)
    }

    fn find(
        &mut self,
        mut from: usize,
        search: impl Fn(&[u8]) -> Option<usize>,
    ) -> io::Result<Option<usize>> {
        loop {
            if let Some(found) = self.seen().get(from..).and_then(&search) {
                return Ok(Some(from + found));
            }
            from = from.max(self.seen().len());
            if !self.read_more()? {
                return Ok(None);
            }
        }
    }

    fn refuse_above(&self, length: usize) -> io::Result<()> {
        if length <= self.limit.for_reading().0 {
            return Ok(());
        }
        let blank = self.seen().len() - self.seen().trim_ascii_start().len();
        Err(fs::bad_content(self.limit.complaint_at(self.line_at(blank))))
    }

    fn read_more(&mut self) -> io::Result<bool> {
        self.refuse_above(self.seen().len())?;
        if self.start > 0 && self.buffer.len() - self.end < LEAST_READ {
            self.buffer.copy_within(self.start..self.end, 0);
            (self.start, self.end) = (0, self.end - self.start);
        }
        if self.buffer.len() - self.end < LEAST_READ {
            if self.buffer.capacity() < self.end + CHUNK {
                // It doubles, but never to twice the limit.
                let to_limit = self.limit.for_reading().0.saturating_sub(self.end);
                self.buffer.try_reserve_exact(self.end.min(to_limit) + CHUNK)?;
            }
            self.buffer.resize(self.end + CHUNK, 0);
        }
        while !self.is_drained {
            match self.reader.read(&mut self.buffer[self.end..]) {
                Ok(0) => self.is_drained = true,
                Ok(read) => {
                    self.end += read;
                    return Ok(true);
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(false)
    }
}
