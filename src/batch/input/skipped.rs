//! What a run passes over, and why.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use memchr::memmem;

use crate::format::{self, ReadError};
use crate::fs::{self, BatchError};

const BYTES_TO_SNIFF: u64 = 16 << 10;
/// The endings of files that datasets come in.
const DATASETS: [&str; 3] = ["parquet", "arrow", "eval"];
const TOOLS_FOLDERS: [&str; 5] = [".git", ".hg", ".svn", ".jj", "node_modules"];
/// What a virtual environment, a conda environment and a cache have in them, whatever their names.
const TOOLS_MARKS: [&str; 3] = ["pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"];

/// A file that is not read as transcripts, or a folder that is not entered.
#[derive(Clone, Debug)]
pub(crate) struct Skipped {
    pub path: PathBuf,
    pub reason: SkipReason,
}

#[derive(Clone, Debug)]
pub(crate) enum SkipReason {
    /// It seems to hold transcripts that we do not read, as this warning says.
    Lookalike(BatchError),
    /// It was read, and has none.
    NoTranscripts,
    Excluded,
    /// It is a folder that a tool keeps for itself.
    ToolsFolder,
    /// Its name is not that of a file with transcripts.
    OtherKind,
}

impl SkipReason {
    /// The reason for a file that is passed over for its name.
    pub(super) fn by_name(path: &Path) -> Self {
        lookalike(path).map_or(Self::OtherKind, Self::Lookalike)
    }

    /// What to call the files that are skipped for it.
    pub fn title(&self) -> &'static str {
        match self {
            Self::Lookalike(_) => "not understood",
            Self::NoTranscripts => "no transcripts",
            Self::Excluded => "excluded",
            Self::ToolsFolder => "tools' folders",
            Self::OtherKind => "other kinds",
        }
    }
}

/// Whether `folder` belongs to version control, a package manager or a cache.
pub(super) fn is_tools_folder(folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default();
    TOOLS_FOLDERS.iter().any(|known| name == *known)
        || TOOLS_MARKS.iter().any(|mark| folder.join(mark).exists())
}

/// Whether the file at `path` starts as JSON with transcripts would: `{"`, `[{"` or `[[{"`.
/// TOML, Markdown and templates start with brackets too.
pub(super) fn opens_as_json(path: &Path) -> bool {
    let start = start_of(path).unwrap_or_default();
    let mut bytes = start.into_iter().filter(|byte| !byte.is_ascii_whitespace());
    bytes.find(|&byte| byte != b'[') == Some(b'{') && bytes.next() == Some(b'"')
}

/// Whether the file at `path` is blank, or an empty list, as a failed export leaves it.
pub(super) fn is_empty(path: &Path) -> bool {
    let start = start_of(path).unwrap_or_default();
    start.iter().all(|byte| byte.is_ascii_whitespace() || b"[]".contains(byte))
}

fn start_of(path: &Path) -> Option<Vec<u8>> {
    let mut start = Vec::new();
    let text = fs::decoded(fs::decompressed(File::open(path).ok()?, path).ok()?);
    text.take(BYTES_TO_SNIFF).read_to_end(&mut start).ok()?;
    Some(start)
}

/// Why the walk passes over the file at `path`, if it looks as if it held transcripts.
fn lookalike(path: &Path) -> Option<BatchError> {
    let start = start_of(path)?;
    let has = |word: &str| memmem::find(&start, word.as_bytes()).is_some();
    let name = path.file_name()?.to_string_lossy().to_ascii_lowercase();
    let is_dataset =
        name.split('.').skip(1).any(|ending| DATASETS.contains(&ending) || ending == "jsonl");
    // Source code can pass for a table by its first line.
    let is_table = ["csv", "tsv"].contains(&fs::ending(path).as_str()) || start.contains(&0);
    let has_messages = has(r#""role""#) || has(r#""from""#) && has(r#""value""#);
    let cause = match format::name_of_binary(&start) {
        Some(kind) if is_dataset || (has_messages && has("content") && is_table) => ReadError::unsupported(Some(kind)).cause,
        None if has_messages && opens_as_json(path) => {
            "it looks like a transcript; name it on the command line, end its name in .jsonl, or --exclude it".to_owned()
        }
        _ => return None,
    };
    Some(BatchError::at(path, cause))
}
