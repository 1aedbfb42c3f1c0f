//! The most bytes that one transcript may have, since each is held in memory whole.

use std::str::FromStr;

/// What `--max-bytes` sets.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(crate) struct MaxBytes(pub usize);

impl MaxBytes {
    /// How far to read for the end of a row. One that is over the limit but ends within this
    /// is cheap to copy through, and so costs only itself and not its file.
    pub fn for_reading(self) -> Self {
        self.max(Self(64_000_000))
    }

    /// What to say of the transcript on `line`, which is over the limit.
    pub fn complaint_at(self, line: usize) -> String {
        format!("the transcript on line {line} {}", self.complaint())
    }

    /// What to say of a transcript that is over the limit, after naming it.
    pub fn complaint(self) -> String {
        format!("is over the limit of {} bytes; raise --max-bytes, or remove it", self.0)
    }
}

impl Default for MaxBytes {
    fn default() -> Self {
        Self(1_000_000_000)
    }
}

impl FromStr for MaxBytes {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let bytes = text.trim().parse::<bytesize::ByteSize>().ok().map(|size| size.as_u64());
        let bytes = bytes.filter(|&bytes| bytes > 0).ok_or("write it as 500000, 200MB or 4GiB")?;
        Ok(Self(bytes.try_into().unwrap_or(usize::MAX)))
    }
}

/// The most messages, or records, of one transcript. Each takes memory however short it is.
pub(crate) const MOST_MESSAGES: usize = 1_000_000;

/// Refuses a transcript with this many messages, if they are too many.
pub(crate) fn admit(messages: usize) -> Result<(), crate::format::ReadError> {
    let cause =
        "the transcript has over 1,000,000 messages or records, which is the limit; split it";
    if messages > MOST_MESSAGES { Err(crate::format::ReadError::new(cause)) } else { Ok(()) }
}
