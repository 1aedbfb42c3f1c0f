//! What the two ends of a session's file say of it.

use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};

use super::{About, SessionDialect};
use crate::format::json::{self, Object};
use crate::format::{BYTE_ORDER_MARK, Format};

/// How far the first prompt and the last usage are looked for.
const MOST_BYTES: u64 = 4 << 20;
const FIRST_TAIL: u64 = 16 << 10;

impl About {
    /// That of the start of `file`, which is a session of `format`.
    pub fn of_head(format: Format, file: impl Read) -> io::Result<Self> {
        let mut about = Self::default();
        let mut lines = BufReader::new(file.take(MOST_BYTES));
        let mut line = Vec::new();
        let agent = agent_of(format)?;
        while about.prompt.is_none() && lines.read_until(b'\n', &mut line)? > 0 {
            // A document that is laid out on many lines.
            if line.trim_ascii() == b"{" {
                lines.get_mut().set_limit(u64::MAX);
                lines.read_to_end(&mut line)?;
            }
            about.add_line(agent, &line);
            line.clear();
        }
        Ok(about)
    }

    /// Takes in the end of that file.
    pub fn add_tail(&mut self, format: Format, mut file: impl Read + Seek) -> io::Result<()> {
        let size = file.seek(SeekFrom::End(0))?;
        let agent = agent_of(format)?;
        let mut length = FIRST_TAIL;
        loop {
            let mut tail = Vec::new();
            let mut about = Self::default();
            file.seek(SeekFrom::Start(size.saturating_sub(length)))?;
            file.read_to_end(&mut tail)?;
            tail.split(|&byte| byte == b'\n').for_each(|line| about.add_line(agent, line));
            if about.tokens.is_some() || length >= size.min(MOST_BYTES) {
                self.add(about);
                return Ok(());
            }
            length *= 4;
        }
    }

    fn add_line(&mut self, agent: &SessionDialect, line: &[u8]) {
        let line = line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line);
        if let Ok(record) = json::parse::<Object<'_>>(line) {
            self.add((agent.glance)(&record).with_origin_in(&record));
        }
    }
}

fn agent_of(format: Format) -> io::Result<&'static SessionDialect> {
    format.agent().ok_or_else(|| io::Error::other("it is no session"))
}
