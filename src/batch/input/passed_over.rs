//! A look into a file that a folder walk passes over for its name.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use memchr::memmem;

use crate::format::{self, ReadError};
use crate::fs::{self, BatchError};

const BYTES_TO_SNIFF: u64 = 16 << 10;
/// The endings of files that datasets come in.
const DATASETS: [&str; 3] = ["parquet", "arrow", "eval"];

/// Why the file at `path` is not read, if it looks as if it held transcripts.
pub(in crate::batch) fn lookalike(path: &Path) -> Option<BatchError> {
    let mut start = Vec::new();
    let text = fs::decoded(fs::decompressed(File::open(path).ok()?, path).ok()?);
    text.take(BYTES_TO_SNIFF).read_to_end(&mut start).ok()?;
    let has = |word: &str| memmem::find(&start, word.as_bytes()).is_some();
    let name = path.file_name()?.to_string_lossy().to_ascii_lowercase();
    let is_dataset =
        name.split('.').skip(1).any(|ending| DATASETS.contains(&ending) || ending == "jsonl");
    let has_messages = has(r#""role""#) || has(r#""from""#) && has(r#""value""#);
    let cause = match format::name_of_binary(&start) {
        Some(kind) if is_dataset || has_messages => {
            ReadError::unsupported(Some(kind)).cause
        }
        None if start.trim_ascii_start().first().is_some_and(|first| b"{[".contains(first)) && has_messages => {
            "it looks like a transcript; name it on the command line, end its name in .jsonl, or --exclude it".to_owned()
        }
        _ => return None,
    };
    Some(BatchError::at(path, cause))
}
