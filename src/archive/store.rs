//! The archive's files. Each is named after its content, so concurrent runs need no lock, and
//! each is checked against its name when it is read.
//!
//! ```text
//! version              "tcompact archive 1"
//! originals/HASH.zst   an original, by its BLAKE3 hash
//! entries/NAME.entry   one compaction, as JSON
//! ```

use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use super::entry::Entry;
use super::hash;
use super::index::Index;
use crate::fs::{BatchError, resolved, sync_folder, write_durably};

const VERSION_FILE: &str = "version";
const VERSION: &str = "tcompact archive 1";
const ORIGINALS: &str = "originals";
const ENTRIES: &str = "entries";

pub(crate) struct Archive {
    folder: PathBuf,
    /// The entries that there were when it was opened.
    pub(super) index: Index,
}

impl Archive {
    /// Opens the archive in `folder`, and starts one if there is none.
    pub fn create(folder: &Path) -> Result<Self, BatchError> {
        let version = folder.join(VERSION_FILE);
        if version.exists() {
            check_version(folder)?;
        }
        let start = || {
            make_private_folder(&folder.join(ORIGINALS))?;
            make_private_folder(&folder.join(ENTRIES))?;
            if version.exists() {
                return Ok(());
            }
            write_durably(&version, |out| writeln!(out, "{VERSION}"))?;
            // The folders above may be new too. One that cannot be opened is not.
            let absolute = resolved(folder);
            absolute.ancestors().for_each(|above| drop(sync_folder(above)));
            Ok(())
        };
        start().map_err(|error| unwritable(folder, &error))?;
        Self::open(folder)
    }

    pub fn open(folder: &Path) -> Result<Self, BatchError> {
        check_version(folder)?;
        let entries = folder.join(ENTRIES);
        let list = || -> io::Result<Vec<String>> {
            let files = fs::read_dir(&entries)?;
            files.map(|file| Ok(file?.file_name().to_string_lossy().into_owned())).collect()
        };
        let names = list().map_err(|error| unreadable(&entries, &error))?;
        Ok(Self { folder: folder.to_owned(), index: Index::of(names) })
    }

    /// The metadata of a private file, for an output that has no other to take its mode from.
    pub fn private_metadata(&self) -> Option<fs::Metadata> {
        fs::metadata(self.folder.join(VERSION_FILE)).ok()
    }

    /// Keeps all of `original`, unless it proves not to have this `hash`. One that is there
    /// already is written again, which mends it and makes it young for pruning.
    pub(super) fn put_original(&self, hash: &str, original: impl Read) -> Result<(), BatchError> {
        let path = self.original_path(hash);
        let compress = |out: &mut dyn Write| {
            let mut original = Hashing { reader: original, hasher: blake3::Hasher::new() };
            zstd::stream::copy_encode(&mut original, out, zstd::DEFAULT_COMPRESSION_LEVEL)?;
            match original.hasher.finalize().to_hex().as_str() == hash {
                true => Ok(()),
                false => Err(io::Error::other("the input changed while it was being archived")),
            }
        };
        write_durably(&path, compress).map_err(|error| unwritable(&path, &error))
    }

    pub(super) fn original(&self, wanted: &str) -> Result<Vec<u8>, BatchError> {
        let mut bytes = Vec::new();
        self.copy_original(wanted, &mut bytes)?;
        Ok(bytes)
    }

    /// Writes an original to `out`. After an error, what was written must not be used.
    pub fn copy_original(&self, wanted: &str, out: &mut dyn Write) -> Result<(), BatchError> {
        let path = self.original_path(wanted);
        let decoder = File::open(&path).and_then(zstd::Decoder::new);
        let reader = decoder.map_err(|error| unreadable(&path, &error))?;
        let mut original = Hashing { reader, hasher: blake3::Hasher::new() };
        io::copy(&mut original, out).map_err(|error| match error.kind() {
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded => BatchError::at(
                &path,
                format!("cannot unpack: {error}; free some space in the temporary folder"),
            ),
            _ => damaged(&path, &error),
        })?;
        match original.hasher.finalize().to_hex().as_str() == wanted {
            true => Ok(()),
            false => Err(damaged(&path, &"its content does not have the hash in its name")),
        }
    }

    pub(super) fn put_entry(&self, entry: &Entry) -> Result<(), BatchError> {
        let folder = self.folder.join(ENTRIES);
        let write = || {
            let json = serde_json::to_vec(entry)?;
            write_durably(&folder.join(entry.name(&json)), |out| out.write_all(&json))
        };
        write().map_err(|error| unwritable(&folder, &error))
    }

    pub(super) fn entry(&self, name: &str) -> Result<Entry, BatchError> {
        let path = self.folder.join(ENTRIES).join(name);
        let json = fs::read(&path).map_err(|error| unreadable(&path, &error))?;
        let entry: Entry = serde_json::from_slice(&json)
            .map_err(|_| damaged(&path, &"it is not the JSON of an entry"))?;
        match entry.name(&json) == name {
            true => Ok(entry),
            false => Err(damaged(&path, &"its content does not have the checksum in its name")),
        }
    }

    /// The error for an entry that a block or the user names, and that is not here.
    pub(super) fn no_entry(&self, id: &str) -> BatchError {
        missing(&self.folder.join(ENTRIES).join(format!("{id}*")))
    }

    /// The error for a compacted transcript that leads to no entry.
    pub(super) fn no_entry_for(&self, transcript: &[u8]) -> BatchError {
        BatchError(format!(
            "{} has no entry for the output with the hash {}; it was pruned, or the transcript was \
             compacted without this archive or has been edited since; check --archive",
            self.folder.display(),
            hash(transcript)
        ))
    }

    pub(super) fn original_path(&self, hash: &str) -> PathBuf {
        self.folder.join(ORIGINALS).join(format!("{hash}.zst"))
    }
}

struct Hashing<R> {
    reader: R,
    hasher: blake3::Hasher,
}

impl<R: Read> Read for Hashing<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.reader.read(buffer)?;
        self.hasher.update(&buffer[..length]);
        Ok(length)
    }
}

fn check_version(folder: &Path) -> Result<(), BatchError> {
    let path = folder.join(VERSION_FILE);
    match fs::read(&path) {
        Ok(found) if found.trim_ascii_end() == VERSION.as_bytes() => Ok(()),
        Ok(_) => Err(BatchError(format!(
            "{}: it does not say \"{VERSION}\"; use the tcompact that wrote it, or another folder",
            path.display()
        ))),
        Err(error) if error.kind() == ErrorKind::NotFound => Err(BatchError(format!(
            "{} is not an archive, since it has no file \"{VERSION_FILE}\"; name the folder that \
             compact --archive was given",
            folder.display()
        ))),
        Err(error) => Err(unreadable(&path, &error)),
    }
}

fn make_private_folder(path: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

fn unwritable(path: &Path, error: &io::Error) -> BatchError {
    let advice = "free some space, or give --archive a folder that you may change";
    BatchError::at(path, format!("cannot write to the archive: {error}; {advice}"))
}

fn unreadable(path: &Path, error: &io::Error) -> BatchError {
    if error.kind() == ErrorKind::NotFound {
        return missing(path);
    }
    BatchError::at(path, format!("cannot read: {error}; check its permissions"))
}

fn missing(path: &Path) -> BatchError {
    BatchError::at(path, "missing from the archive; check --archive, or get the file from a backup")
}

pub(super) fn damaged(path: &Path, cause: &dyn std::fmt::Display) -> BatchError {
    let advice = "get it from a backup, or compact the original again";
    BatchError::at(path, format!("damaged: {cause}; {advice}"))
}
