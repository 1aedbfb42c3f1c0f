//! Files that appear whole or not at all, even when a signal ends the process.

use std::collections::BTreeSet;
use std::fs::{self, File, Metadata};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tempfile::TempPath;

use super::compression::Encoder;
use super::writers::{self, Writer};
use super::{access, is_stream, is_unchanged, leftovers};

/// The temporary files that exist now. A signal ends the process without running any `Drop`.
static TEMPORARY: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

/// Removes every unfinished output and ends the process.
pub(crate) fn abandon_outputs_and_exit(code: i32) -> ! {
    // The lock is held to the end, so that no other thread starts a file meanwhile.
    let temporary = temporary_files();
    for path in temporary.iter() {
        let _ = fs::remove_file(path);
    }
    std::process::exit(code)
}

fn temporary_files() -> MutexGuard<'static, BTreeSet<PathBuf>> {
    TEMPORARY.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Makes a file that only its owner can read. It appears whole, and outlasts a power cut.
pub(crate) fn write_durably(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let path = std::path::absolute(path)?;
    let folder = path.parent().unwrap_or(Path::new("/"));
    let mut registry = temporary_files();
    let mut file = tempfile::Builder::new().prefix(".tcompact-").tempfile_in(folder)?;
    let name = file.path().to_owned();
    registry.insert(name.clone());
    drop(registry);
    let written = write(&mut file).and_then(|()| file.as_file().sync_all());
    let renamed = written.and_then(|()| put_in_place(file.into_temp_path(), path.clone()));
    temporary_files().remove(&name);
    renamed.and_then(|()| sync_folder(folder))
}

/// Puts the names in `folder` on disk, on the systems where that is a step of its own.
pub(crate) fn sync_folder(folder: &Path) -> io::Result<()> {
    if cfg!(unix) { File::open(folder)?.sync_all() } else { Ok(()) }
}

fn open_stream(path: &Path) -> io::Result<File> {
    // Windows has no files of these names, and `--report -` stands for the first.
    #[cfg(windows)]
    {
        use std::os::windows::io::AsHandle;

        if path == Path::new("/dev/stdout") {
            return Ok(io::stdout().as_handle().try_clone_to_owned()?.into());
        } else if path == Path::new("/dev/stderr") {
            return Ok(io::stderr().as_handle().try_clone_to_owned()?.into());
        }
    }
    File::options().append(true).open(path)
}

/// Renames `temporary` to `path`, in place of any file there.
fn put_in_place(temporary: TempPath, path: PathBuf) -> io::Result<()> {
    if cfg!(not(windows)) {
        return Ok(temporary.persist(path)?);
    }
    // There `persist` fails on a long path, and on a file that anyone has open, as we may an input.
    let name = temporary.keep()?;
    fs::rename(&name, path).inspect_err(|_| drop(fs::remove_file(&name)))
}

/// A file that is written under a temporary name, and takes its own at [`commit`](Self::commit).
pub(crate) struct OutputFile {
    writer: BufWriter<Encoder>,
    temporary: Temporary,
    path: PathBuf,
}

/// Empty for a stream, which is written directly.
struct Temporary(Option<TempPath>);

impl OutputFile {
    /// Starts `path`, making its folder. It will be no more readable than the file of `source`, or
    /// than one that it replaces.
    pub fn create(path: &Path, source: Option<&Metadata>) -> io::Result<Self> {
        Self::start(path, source, |file| Encoder::new(file, path))
    }

    /// The same, for bytes that are already compressed as the name says.
    pub fn create_verbatim(path: &Path, source: Option<&Metadata>) -> io::Result<Self> {
        Self::start(path, source, |file| Ok(Encoder::Plain(file)))
    }

    fn start(
        path: &Path,
        source: Option<&Metadata>,
        encoder: impl Fn(File) -> io::Result<Encoder>,
    ) -> io::Result<Self> {
        let buffered = |file| encoder(file).map(|file| BufWriter::with_capacity(1 << 16, file));
        if is_stream(path) {
            let writer = buffered(open_stream(path)?)?;
            return Ok(Self { writer, temporary: Temporary(None), path: path.to_owned() });
        }
        let path = leftovers::target(path)?;
        let folder = path.parent().unwrap_or(Path::new("/"));
        fs::create_dir_all(folder)?;
        let mut builder = tempfile::Builder::new();
        let prefix = leftovers::prefix(&path);
        builder.prefix(&prefix).suffix(leftovers::SUFFIX);
        let source = access::most_private(path.metadata().into_iter().chain(source.cloned()));
        access::open_like(&mut builder, source.as_ref());
        let mut registry = temporary_files();
        let (file, temporary) = builder.tempfile_in(folder)?.into_parts();
        registry.insert(temporary.to_path_buf());
        drop(registry);
        let temporary = Temporary(Some(temporary));
        if let Some(source) = &source {
            access::match_group(&file, source)?;
        }
        Ok(Self { writer: buffered(file)?, temporary, path })
    }

    /// Whether it is written directly, with no later step that could fail.
    pub fn is_stream(&self) -> bool {
        self.temporary.0.is_none()
    }

    /// Passes on what has been written, if this is a stream, whose reader may be waiting for it.
    pub fn flush_stream(&mut self) -> io::Result<()> {
        if self.is_stream() { self.writer.flush() } else { Ok(()) }
    }

    /// Writes all that is still held back.
    fn finish(&mut self) -> io::Result<&File> {
        self.writer.flush()?;
        self.writer.get_mut().finish()
    }

    /// Opens what has been written to a file that is not compressed. None for a stream.
    pub fn reopen(&mut self) -> io::Result<Option<File>> {
        self.writer.flush()?;
        self.temporary.0.as_ref().map(File::open).transpose()
    }

    /// Gives the file its name.
    pub fn commit(self) -> io::Result<()> {
        self.rename(put_in_place)
    }

    /// Gives the file its name, unless another has it.
    pub fn commit_new(self) -> io::Result<()> {
        if self.is_stream() {
            return Err(io::ErrorKind::AlreadyExists.into());
        }
        self.rename(|temporary, path| Ok(temporary.persist_noclobber(path)?))
    }

    fn rename(mut self, persist: fn(TempPath, PathBuf) -> io::Result<()>) -> io::Result<()> {
        self.finish()?;
        let Some(temporary) = self.temporary.0.take() else { return Ok(()) };
        let name = temporary.to_path_buf();
        let renamed = persist(temporary, self.path);
        temporary_files().remove(&name);
        renamed
    }

    /// Replaces the file that was `original` when it was read, unless it has changed since.
    pub fn replace(mut self, original: &Metadata) -> io::Result<()> {
        let file = self.finish()?;
        access::copy(file, original)?;
        file.sync_all()?;
        let refusal = |cause: &str, advice: &str| {
            Err(io::Error::other(format!("{cause}, so it was left as it is; {advice}")))
        };
        match writers::of(&self.path) {
            Writer::Nobody => {}
            Writer::Found(id) => {
                let process = id.map_or("another process".to_owned(), |id| format!("process {id}"));
                return refusal(
                    &format!("{process} has it open for writing and would lose what it adds"),
                    "stop that process, or write to another file",
                );
            }
            #[cfg(unix)]
            Writer::Unknown => {
                return refusal(
                    "another user may have it open for writing, which cannot be seen from here",
                    "run as its owner and let nobody else write it, or write to another file",
                );
            }
        }
        // Last, so that a writer which came and went meanwhile is noticed too.
        if !is_unchanged(original, &fs::metadata(&self.path)?) {
            return refusal("it changed while it was being compacted", "run again");
        }
        self.commit()
    }
}

impl Write for OutputFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        if let Some(path) = self.0.take() {
            let name = path.to_path_buf();
            drop(path);
            temporary_files().remove(&name);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_changed_since_it_was_read_is_not_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("data.jsonl");
        fs::write(&path, "one\n").unwrap();
        let original = fs::metadata(&path).unwrap();
        let mut output = OutputFile::create(&path, Some(&original)).unwrap();
        output.write_all(b"1\n").unwrap();
        fs::write(&path, "one\ntwo\n").unwrap();

        assert!(output.replace(&original).unwrap_err().to_string().contains("changed"));
        assert_eq!(fs::read_to_string(&path).unwrap(), "one\ntwo\n");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
