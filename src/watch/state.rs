//! What a watch remembers of each copy, so that it can go on after a restart and can tell its own
//! bytes from someone else's.

use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::batch::BatchError;
use crate::fs::{self, OutputFile};

const VERSION: u32 = 1;
const FOLDER: &str = ".tcompact-watch";

/// A copy as the watch wrote it.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub(super) struct Progress {
    pub copy_hash: String,
    pub transcripts: Vec<Taken>,
}

/// How much of one transcript the copy has.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub(super) struct Taken {
    /// Of the whole transcript in the source, finished or not.
    pub source_hash: String,
    /// How much of the source is in the copy: bytes of a file of records, or messages of a row.
    pub length: usize,
    /// Of that much of the source.
    pub prefix_hash: String,
    /// Where the transcript is in the copy.
    pub bytes: Range<usize>,
    pub line: usize,
    /// How much smaller compactions have made the copy, by its agent's count if it has one.
    pub tokens_saved: usize,
    pub last_activity: Option<Timestamp>,
    /// It has been compacted since it became idle.
    pub has_idled: bool,
}

/// It is saved before the copy is, and so holds what is right if the watch stops between the two.
#[derive(Deserialize, Serialize)]
struct Stored {
    version: u32,
    #[serde(default)]
    newest_first: Vec<Progress>,
}

pub(super) struct StateFile(PathBuf);

impl StateFile {
    /// The state of the copy at `relative` in `output`.
    pub fn of(output: &Path, relative: &Path) -> Self {
        let mut path = output.join(FOLDER).join(relative).into_os_string();
        path.push(".state");
        Self(path.into())
    }

    /// The progress that `copy` stands for, if the watch wrote it.
    pub fn progress_of(&self, copy: &[u8]) -> Result<Option<Progress>, BatchError> {
        if !self.0.exists() {
            return Ok(None);
        }
        let stored = fs::read_text(&self.0).and_then(|text| Ok(serde_json::from_str(&text)?));
        let cause = match stored {
            Ok(Stored { version: VERSION, newest_first }) => {
                let copy_hash = hash(copy);
                return Ok(newest_first.into_iter().find(|saved| saved.copy_hash == copy_hash));
            }
            Ok(Stored { version, .. }) => format!("a newer tcompact wrote it (version {version})"),
            Err(error) => error.to_string(),
        };
        Err(BatchError(format!(
            "{}: cannot read the watch's state: {cause}; delete the copy, and it is made again",
            self.0.display()
        )))
    }

    pub fn save(&self, new: &Progress, old: &Progress) -> Result<(), BatchError> {
        let stored = Stored { version: VERSION, newest_first: vec![new.clone(), old.clone()] };
        let write = || {
            let mut file = OutputFile::create(&self.0, None)?;
            serde_json::to_writer(&mut file, &stored)?;
            file.write_all(b"\n")?;
            file.commit()
        };
        write().map_err(|error| BatchError::unwritable(&self.0, &error))
    }
}

/// Keeps any other watch out of `output` for as long as the file is open.
pub(super) fn lock(output: &Path) -> Result<File, BatchError> {
    let folder = output.join(FOLDER);
    let open = || -> io::Result<File> {
        std::fs::create_dir_all(&folder)?;
        File::create(folder.join("lock"))
    };
    let file = open().map_err(|error| BatchError::unwritable(output, &error))?;
    match fs4::FileExt::try_lock(&file) {
        Err(fs4::TryLockError::WouldBlock) => Err(BatchError(format!(
            "{}: another watch is writing to it; stop that one, or choose another folder",
            output.display()
        ))),
        // Some file systems have no locks. A copy that the other watch changed is still safe.
        _ => Ok(file),
    }
}

pub(super) fn hash(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_hex()[..32].to_owned()
}
