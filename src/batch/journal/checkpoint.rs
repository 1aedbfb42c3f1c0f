//! The report lines of the files that are finished, kept where a killed run leaves them behind.
//! The lines of one file follow an empty line, and the last lines about a file are what counts.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use tempfile::SpooledTempFile;

use crate::batch::BatchError;
use crate::chain::ChainReport;
use crate::fs::{self, OutputFile};

/// The lines of an unfinished file wait in memory up to this size, and on disk beyond it.
const MOST_IN_MEMORY: usize = 256 << 10;
/// The first of these ends a line that a killed run left torn.
const SEPARATOR: &[u8] = b"\n\n";

/// A file that needs no work.
pub(in crate::batch) struct Finished {
    /// How many of the files that do need work come before it.
    pub after: usize,
    /// Its report lines, in the checkpoint.
    pub lines: Range<u64>,
}

pub(in crate::batch) struct Checkpoint {
    pub path: PathBuf,
    /// Made when the first file is finished, so that a run which finished none leaves nothing.
    file: Option<File>,
    unsaved: Option<io::Result<SpooledTempFile>>,
}

impl Checkpoint {
    pub fn beside(report: &Path) -> Self {
        let mut path = report.as_os_str().to_owned();
        path.push(".partial");
        Self { path: path.into(), file: None, unsaved: None }
    }

    /// Holds a report line until its file is finished.
    pub fn note(&mut self, report: &ChainReport) {
        let unsaved = self.unsaved.take().unwrap_or_else(|| {
            let mut unsaved =
                SpooledTempFile::new_in(MOST_IN_MEMORY, self.path.with_file_name("."));
            unsaved.write_all(SEPARATOR).map(|()| unsaved)
        });
        self.unsaved = Some(unsaved.and_then(|mut unsaved| {
            let mut line = serde_json::to_vec(report)?;
            line.push(b'\n');
            unsaved.write_all(&line).map(|()| unsaved)
        }));
    }

    /// Saves the lines that were noted.
    pub fn save(&mut self) -> io::Result<()> {
        let Some(mut unsaved) = self.unsaved.take().transpose()? else { return Ok(()) };
        let file = match &mut self.file {
            Some(file) => file,
            None => self.file.insert(File::options().create(true).append(true).open(&self.path)?),
        };
        unsaved.rewind()?;
        io::copy(&mut unsaved, file).map(drop)
    }

    pub fn remove(&self) -> Result<(), BatchError> {
        match std::fs::remove_file(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            removed => removed.map_err(|error| BatchError::unwritable(&self.path, &error)),
        }
    }

    /// Where the lines about each file are. If the last run finished, they come from its `report`.
    pub fn recover(&self, report: &Path) -> io::Result<HashMap<String, Range<u64>>> {
        if !self.path.exists() {
            if !report.exists() {
                return Ok(HashMap::new());
            }
            let mut copy = OutputFile::create(&self.path, None)?;
            io::copy(&mut fs::decompressed(File::open(report)?, report)?, &mut copy)?;
            copy.commit()?;
        }
        index(BufReader::new(File::open(&self.path)?))
    }
}

/// The reports at `lines` of the checkpoint at `path`.
pub(in crate::batch) fn reports_at(
    path: &Path,
    lines: &Range<u64>,
) -> io::Result<impl Iterator<Item = io::Result<ChainReport>> + use<>> {
    let mut file = File::open(path)?;
    file.seek(SeekFrom::Start(lines.start))?;
    let lines = BufReader::new(file.take(lines.end - lines.start)).lines();
    Ok(lines.map(|line| Ok(serde_json::from_str(&line?)?)))
}

fn index(checkpoint: impl BufRead) -> io::Result<HashMap<String, Range<u64>>> {
    #[derive(Deserialize)]
    struct Heading {
        source: String,
    }

    let mut places: HashMap<String, Range<u64>> = HashMap::new();
    let mut end = 0;
    for line in checkpoint.split(b'\n') {
        let line = line?;
        let start = end;
        end += line.len() as u64 + 1;
        if let Ok(Heading { source }) = serde_json::from_slice(&line) {
            let place = places.entry(source).or_insert(start..start);
            *place = if place.end == start { place.start..end } else { start..end };
        }
    }
    Ok(places)
}
