//! Files: text in any usual encoding, and an [`OutputFile`] that appears whole or not at all.

mod access;
mod compression;
mod decoding;
mod error;
mod leftovers;
mod output;
mod writers;

use std::collections::HashMap;
use std::fs::{self, Metadata};
use std::io;
use std::path::{Component, Path, PathBuf};

pub(crate) use access::{has_same_access, most_private, restrict_like};
pub(crate) use compression::{compression_ending, decompressed, is_compressed, plain_name};
pub(crate) use decoding::{decoded, read_setting, read_text};
pub use error::BatchError;
pub(crate) use error::{bad_content, read_failure, unreadable};
pub(crate) use leftovers::{remove_leftovers, remove_leftovers_under};
pub(crate) use output::{OutputFile, abandon_outputs_and_exit, sync_folder, write_durably};
use same_file::Handle;

pub(crate) const PARQUET_ENDING: &str = "parquet";

/// `path` from `folder` if it is in there, and without steps such as `./` that lead nowhere.
pub(crate) fn seen_from(folder: &Path, path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for step in path.components() {
        match step {
            Component::CurDir => {}
            Component::ParentDir if plain.file_name().is_some() => drop(plain.pop()),
            _ => plain.push(step),
        }
    }
    plain.strip_prefix(folder).unwrap_or(&plain).to_owned()
}

/// The ending of `path`, before any that names its compression, in lower case.
pub(crate) fn ending(path: &Path) -> String {
    plain_name(path).extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase()
}

/// `path` with its links resolved as far as it exists, so that two names of one file are equal.
pub(crate) fn resolved(path: &Path) -> PathBuf {
    let absolute = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let resolve = |ancestor: &Path| {
        let rest = absolute.strip_prefix(ancestor).ok()?;
        let real = in_usual_spelling(ancestor.canonicalize().ok()?);
        Some(real.components().chain(rest.components()).collect())
    };
    absolute.ancestors().find_map(resolve).unwrap_or(absolute)
}

/// Windows resolves `C:\data` to `\\?\C:\data`, which does not survive a shell's quoting in a block.
fn in_usual_spelling(path: PathBuf) -> PathBuf {
    let rest = path.to_str().and_then(|text| text.strip_prefix(r"\\?\"));
    let on_drive = rest.filter(|rest| rest.get(1..3) == Some(r":\")).map(PathBuf::from);
    on_drive.unwrap_or(path)
}

/// Whether `path` is a device or a pipe, which can be written but not replaced.
pub(crate) fn is_stream(path: &Path) -> bool {
    // These stand for a descriptor, even when it leads to a file that the shell appends to.
    ["/dev/stdout", "/dev/stderr", "/dev/fd"].iter().any(|descriptor| path.starts_with(descriptor))
        || (cfg!(windows) && path.as_os_str().eq_ignore_ascii_case("nul"))
        || fs::metadata(path).is_ok_and(|found| !found.is_file() && !found.is_dir())
}

/// Whether `now` describes the same file as `then`, with the same content.
pub(crate) fn is_unchanged(then: &Metadata, now: &Metadata) -> bool {
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::ino(then) != std::os::unix::fs::MetadataExt::ino(now) {
        return false;
    }
    then.len() == now.len() && then.modified().ok() == now.modified().ok()
}

/// The file that the shell made standard input, if it is one.
pub(crate) fn stdin_file() -> Option<Metadata> {
    Handle::stdin().ok()?.as_file().metadata().ok().filter(Metadata::is_file)
}

/// Whether `written` leads to the regular file that `read` does. `-` is standard output for the
/// first, and standard input for the second.
pub(crate) fn is_same_file(written: &Path, read: &Path) -> bool {
    let open = |path: &Path, standard: fn() -> io::Result<Handle>| {
        // Opening a pipe would wait for its other end.
        let handle = match path == Path::new("-") {
            true => standard(),
            false => Handle::from_path(Some(path).filter(|path| path.is_file())?),
        };
        handle.ok().filter(|handle| handle.as_file().metadata().is_ok_and(|file| file.is_file()))
    };
    open(written, Handle::stdout).is_some_and(|written| Some(written) == open(read, Handle::stdin))
}

/// Whether a new file can be made beside `path`, or in the nearest folder above it that exists.
pub(crate) fn may_write_beside(path: &Path) -> bool {
    let path = resolved(path);
    let folder = path.ancestors().skip(1).find(|folder| folder.is_dir());
    folder.is_some_and(|folder| tempfile::tempfile_in(folder).is_ok())
}

/// [`resolved`] for many paths, which remembers their folders. To look at every folder above each
/// file would be most of what a run over small files does before its threads can start.
#[derive(Default)]
pub(crate) struct Resolver(HashMap<PathBuf, PathBuf>);

impl Resolver {
    pub fn resolve(&mut self, path: &Path) -> PathBuf {
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
        match folder.zip(path.file_name()) {
            Some((folder, name)) if !path.is_symlink() => {
                self.0.entry(folder.to_owned()).or_insert_with(|| resolved(folder)).join(name)
            }
            _ => resolved(path),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_path_on_a_drive_loses_its_windows_prefix() {
        assert_eq!(in_usual_spelling(r"\\?\C:\data".into()), Path::new(r"C:\data"));
        for path in [r"\\?\UNC\server\share", "/data"] {
            assert_eq!(in_usual_spelling(path.into()), Path::new(path));
        }
    }
}
