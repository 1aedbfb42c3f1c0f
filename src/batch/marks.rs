//! Marks: the intent to merge a block later, kept in a file beside the transcript so that the
//! transcript's own bytes do not change.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::fs::{self, BatchError, OutputFile, unreadable};
use crate::policy::nudge;
use crate::transcript::Block;

const VERSION: u32 = 1;

/// The marks of one file.
#[derive(Clone, Debug, Default, Eq, PartialEq)]
pub(crate) struct Marks(BTreeSet<Mark>);

#[derive(Clone, Debug, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
struct Mark {
    /// The line on which the transcript starts.
    line: usize,
    block: String,
    /// Ids are used again by merges and by other transcripts, so this is what counts.
    fingerprint: String,
}

#[derive(Deserialize, Serialize)]
struct Stored {
    version: u32,
    #[serde(default)]
    marks: BTreeSet<Mark>,
}

impl Marks {
    /// The file that holds the marks of the transcripts in `file`.
    pub fn path_beside(file: &Path) -> PathBuf {
        let mut path = file.as_os_str().to_owned();
        path.push(".marks");
        path.into()
    }

    pub fn beside(file: &Path) -> Result<Self, BatchError> {
        let path = Self::path_beside(file);
        if !path.exists() {
            return Ok(Self::default());
        }
        let text = fs::read_text(&path).map_err(|error| unreadable(&path, &error))?;
        let cause = match serde_json::from_str(&text) {
            Ok(Stored { version: VERSION, marks }) => return Ok(Self(marks)),
            Ok(Stored { version, .. }) => format!("a newer tcompact wrote it (version {version})"),
            Err(error) => error.to_string(),
        };
        let advice = "delete the file and mark the blocks again";
        Err(BatchError::at(&path, format!("cannot read the marks: {cause}; {advice}")))
    }

    /// Makes these the marks of `file`. With none, there is no file of marks.
    pub fn save_beside(&self, file: &Path) -> io::Result<()> {
        let path = Self::path_beside(file);
        if self.is_empty() {
            return if path.is_file() { std::fs::remove_file(path) } else { Ok(()) };
        }
        let mut output = OutputFile::create(&path, std::fs::metadata(file).ok().as_ref())?;
        serde_json::to_writer(&mut output, &Stored { version: VERSION, marks: self.0.clone() })?;
        output.write_all(b"\n")?;
        output.commit()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The fingerprints of the marked blocks of the transcript that starts on `line`.
    pub fn at(&self, line: usize) -> Vec<String> {
        let first = Mark { line, block: String::new(), fingerprint: String::new() };
        let marks = self.0.range(first..).take_while(|mark| mark.line == line);
        marks.map(|mark| mark.fingerprint.clone()).collect()
    }

    /// Makes `blocks` the marked blocks of the transcript that starts on `line`.
    pub fn set<'b>(&mut self, line: usize, blocks: impl IntoIterator<Item = &'b Block>) {
        self.0.retain(|mark| mark.line != line);
        self.add(line, blocks);
    }

    pub fn add<'b>(&mut self, line: usize, blocks: impl IntoIterator<Item = &'b Block>) {
        let mark =
            |block: &Block| Mark { line, block: block.name(), fingerprint: block.fingerprint() };
        self.0.extend(blocks.into_iter().map(mark));
    }
}

/// `nudge` with a command that names the transcript: its `file`, and its `line` in a dataset.
pub(crate) fn addressed(nudge: &str, file: &Path, line: Option<usize>) -> String {
    let name = file.to_string_lossy();
    let name = if name.starts_with('-') { format!("./{name}").into() } else { name };
    let Ok(word) = shlex::try_quote(&name) else { return nudge.to_owned() };
    let row = line.map_or(String::new(), |line| format!(" --line {line}"));
    nudge.replacen(nudge::FILE, &format!("{word}{row}"), 1)
}
