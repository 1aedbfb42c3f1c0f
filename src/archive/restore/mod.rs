//! A file with each of its transcripts restored. It is put together aside, so that nothing is
//! written unless all of it is right.

mod undo;

use std::collections::BTreeSet;
use std::fs::{File, Metadata};
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use tempfile::SpooledTempFile;
use undo::Restored;

use super::{Archive, Subject, WholeFile};
use crate::format::{self, Contents, MaxBytes, ReadError, Row, Splitter, Table, TableWriter};
use crate::fs::{self, BatchError, OutputFile, PARQUET_ENDING};

/// Past this size a restored file waits on disk.
const MOST_IN_MEMORY: usize = 64 << 20;
/// About how many bytes of rows are restored at once, in parallel.
const CHUNK_BYTES: usize = 4 << 20;

/// A request to undo what was compacted with an archive, as `tcompact restore` does.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Restore {
    /// The archive's folder.
    pub archive: PathBuf,
    /// The compacted file, or `-` for standard input.
    pub file: Option<PathBuf>,
    /// Without a file, the one compaction whose input is wanted. With one, which of several
    /// originals that match to take.
    pub ids: Vec<String>,
    /// How many of the last compactions to undo. Default: all.
    pub steps: Option<usize>,
    pub(crate) max_bytes: MaxBytes,
}

impl Restore {
    /// Puts the original together. Nothing is written until it is saved.
    pub fn run(&self) -> Result<RestoredFile, BatchError> {
        let archive = Archive::open(&self.archive)?;
        match (&self.file, self.ids.as_slice()) {
            (Some(file), _) if file.is_dir() => Err(not_a_file(file)),
            (Some(file), _) => self.of_file(&archive, file),
            (None, [id]) => RestoredFile::of_id(&archive, id),
            (None, _) => Err(BatchError("without a file, give one --id".to_owned())),
        }
    }

    fn of_file(&self, archive: &Archive, path: &Path) -> Result<RestoredFile, BatchError> {
        let failure = |error| fs::read_failure(path, &error);
        let (mut splitter, source) = Splitter::open_input(path, self.max_bytes).map_err(failure)?;
        if let Contents::Binary(kind) = splitter.contents {
            return Err(BatchError::at(path, ReadError::unsupported(Some(kind))));
        }
        let is_file = path != Path::new("-") && path.is_file();
        let resolved = is_file.then(|| fs::resolved(path));
        let table = splitter.table.take();
        let mut file =
            RestoredFile { path: Some(path.to_owned()), source, table, ..RestoredFile::empty() };

        while let rows = next_chunk(&mut splitter).map_err(failure)?
            && !rows.is_empty()
        {
            let restore = |row| self.of_row(archive, row, resolved.as_deref());
            let outcomes: Vec<Outcomes> = rows.par_iter().map(restore).collect();
            for (row, outcomes) in rows.iter().zip(outcomes) {
                file.add(path, row, outcomes)?;
            }
        }
        if file.restored == 0 && is_file {
            // Reading it as text may have changed its bytes.
            File::open(path)
                .and_then(|source| file.become_file(source, fs::compression_ending(path)))
                .map_err(|error| fs::unreadable(path, &error))?;
        }
        file.encode(archive)?;
        file.become_table().map_err(no_room)?;
        Ok(file)
    }

    fn of_row(&self, archive: &Archive, row: &Row, path: Option<&Path>) -> Outcomes {
        let is_invalid = |range: &Range<usize>| !format::is_json(&row.bytes[range.clone()]);
        let restore = |range: Range<usize>| {
            let subject = Subject::new(&row.bytes[range.clone()], row.shape, Default::default());
            let subject = Subject { path, line: row.line, ..subject };
            (range, archive.restore(&subject, self.steps, &self.ids))
        };
        row.each_transcript(|range| range, is_invalid).into_iter().map(restore).collect()
    }
}

/// A file as it was before it was compacted.
#[derive(Debug)]
pub struct RestoredFile {
    /// The compacted file, if there was one.
    path: Option<PathBuf>,
    content: SpooledTempFile,
    /// The compacted file, as it was when it was read.
    source: Option<Metadata>,
    /// The Parquet table whose rows the content is, until it has become that file's bytes.
    table: Option<Table>,
    /// How many of its transcripts were restored.
    pub restored: usize,
    /// How many of those have turns that were added after a compaction.
    pub with_additions: usize,
    /// How many had also been compacted without the archive, which is not undone.
    pub still_compacted: usize,
    /// The archived files that its transcripts were read from.
    encoded: BTreeSet<WholeFile>,
    /// The very bytes of the original file, if it was compressed, and the ending that says how.
    compressed: Option<(File, String)>,
}

/// Where each transcript of a row is, and what it was before.
type Outcomes = Vec<(Range<usize>, Result<Restored, BatchError>)>;

impl RestoredFile {
    /// A file with only the transcript that the compaction with this `id` was given.
    fn of_id(archive: &Archive, id: &str) -> Result<Self, BatchError> {
        let original = archive.original_of(id)?;
        let source = archive.private_metadata();
        let mut file = Self { restored: 1, source, ..Self::empty() };
        file.content.write_all(&original).map_err(no_room)?;
        Ok(file)
    }

    /// Writes it to `path`, which may be the compacted file itself.
    pub(crate) fn save(mut self, path: impl AsRef<Path>) -> Result<(), BatchError> {
        let path = path.as_ref();
        if path.is_dir() {
            return Err(not_a_file(path));
        }
        let is_in_place =
            self.path.as_ref().is_some_and(|file| fs::resolved(file) == fs::resolved(path));
        let failure = |error| BatchError::unwritable(path, &error);
        if !is_in_place && self.would_discard_from(path).map_err(failure)? {
            return Err(BatchError(format!(
                "{} begins as the restored file does and then has other lines, which may be turns \
                 that were added to it; give -o another path, or delete it first",
                path.display()
            )));
        }
        let file = self.written_to(path).map_err(failure)?;
        match self.source {
            Some(source) if is_in_place => file.replace(&source).map_err(failure),
            _ => file.commit().map_err(failure),
        }
    }

    /// Another compressor would make other bytes, so the original's own are used where they fit.
    fn written_to(&mut self, path: &Path) -> io::Result<OutputFile> {
        let wanted = fs::compression_ending(path);
        let same = self.compressed.take().filter(|(_, ending)| Some(ending) == wanted.as_ref());
        let Some((mut original, _)) = same else {
            let mut file = OutputFile::create(path, self.source.as_ref())?;
            return self.copy_to(&mut file).map(|()| file);
        };
        let mut file = OutputFile::create_verbatim(path, self.source.as_ref())?;
        original.rewind()?;
        io::copy(&mut original, &mut file).map(|_| file)
    }

    fn empty() -> Self {
        Self {
            content: SpooledTempFile::new(MOST_IN_MEMORY),
            path: None,
            source: None,
            table: None,
            restored: 0,
            with_additions: 0,
            still_compacted: 0,
            encoded: BTreeSet::new(),
            compressed: None,
        }
    }

    fn add(&mut self, path: &Path, row: &Row, outcomes: Outcomes) -> Result<(), BatchError> {
        let mut at = 0;
        for (range, outcome) in outcomes {
            let Restored { bytes, file, has_additions, is_still_compacted } = outcome
                .map_err(|error| BatchError(format!("{}:{}: {error}", path.display(), row.line)))?;
            let Some(bytes) = bytes else { continue };
            self.content.write_all(&row.bytes[at..range.start]).map_err(no_room)?;
            self.content.write_all(&bytes).map_err(no_room)?;
            at = range.end;
            self.restored += 1;
            self.with_additions += usize::from(has_additions);
            self.still_compacted += usize::from(is_still_compacted);
            self.encoded.extend(file);
        }
        self.content.write_all(&row.bytes[at..]).map_err(no_room)
    }

    /// Puts in the place of the text the archived file that reads as exactly this text, if any.
    fn encode(&mut self, archive: &Archive) -> Result<(), BatchError> {
        for WholeFile { hash, compression } in std::mem::take(&mut self.encoded) {
            let mut whole = tempfile::tempfile().map_err(no_room)?;
            archive.copy_original(&hash, &mut whole)?;
            if self.is_text_of(&whole, compression.as_deref()).map_err(no_room)? {
                return self.become_file(whole, compression).map_err(no_room);
            }
        }
        Ok(())
    }

    fn is_text_of(&mut self, file: &File, compression: Option<&str>) -> io::Result<bool> {
        let mut ours = blake3::Hasher::new();
        self.copy_to(&mut ours)?;
        let mut text = unpacked(file, compression)?;
        if Table::is_in(file)? {
            text = Table::open(file.try_clone()?)?.1;
        }
        Ok(ours.finalize() == blake3::Hasher::new().update_reader(fs::decoded(text))?.finalize())
    }

    fn become_file(&mut self, file: File, compression: Option<String>) -> io::Result<()> {
        self.content = SpooledTempFile::new(MOST_IN_MEMORY);
        self.table = None;
        io::copy(&mut unpacked(&file, compression.as_deref())?, &mut self.content)?;
        self.compressed = compression.map(|ending| (file, ending));
        Ok(())
    }

    /// Writes the rows of a table as one again, where the archive has no file with just those.
    fn become_table(&mut self) -> io::Result<()> {
        let Some(table) = self.table.take() else { return Ok(()) };
        let mut rows = std::mem::replace(&mut self.content, Self::empty().content);
        let mut writer = TableWriter::new(Some(&table))?;
        rows.rewind()?;
        BufReader::new(rows)
            .split(b'\n')
            .try_for_each(|row| writer.push(&row?, &mut self.content))?;
        writer.finish(&mut self.content).map(drop)
    }

    /// Whether the file at `path` has our first line, and a later one that we do not have.
    fn would_discard_from(&mut self, path: &Path) -> io::Result<bool> {
        if fs::is_stream(path) || !path.is_file() || fs::ending(path) == PARQUET_ENDING {
            return Ok(false);
        }
        self.content.rewind()?;
        let mut ours = BufReader::new(&mut self.content).split(b'\n');
        let theirs = BufReader::new(fs::decompressed(File::open(path)?, path)?);
        for (index, line) in theirs.split(b'\n').enumerate() {
            if Some(line?) != ours.next().transpose()? {
                return Ok(index > 0);
            }
        }
        Ok(false)
    }

    /// Writes its text to `out`.
    pub fn copy_to(&mut self, out: &mut dyn Write) -> io::Result<()> {
        self.content.rewind()?;
        io::copy(&mut self.content, out)?;
        out.flush()
    }
}

/// The next rows of a file. There are none at its end.
fn next_chunk(splitter: &mut Splitter) -> io::Result<Vec<Row>> {
    let mut rows = Vec::new();
    let mut bytes = 0;
    while bytes < CHUNK_BYTES
        && let Some(row) = splitter.next_row()?
    {
        bytes += size_of::<Row>() + row.bytes.len();
        rows.push(row);
    }
    Ok(rows)
}

/// `file` from its start, without its `compression`.
fn unpacked(file: &File, compression: Option<&str>) -> io::Result<Box<dyn Read>> {
    let mut file = file.try_clone()?;
    file.rewind()?;
    fs::decompressed(file, &Path::new("file").with_extension(compression.unwrap_or("")))
}

fn not_a_file(folder: &Path) -> BatchError {
    BatchError(format!("{} is a folder; restore reads one file and writes one", folder.display()))
}

fn no_room(error: io::Error) -> BatchError {
    BatchError::unwritable(&std::env::temp_dir(), &error)
}
