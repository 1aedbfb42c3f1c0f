//! The names of temporary files. Each tells which output it was to become, so that a run can
//! clear up after one that was killed and still leave alone the files of runs beside it.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::writers::{self, Writer};

const TAG: &str = ".tcompact-";
const DIGITS: usize = 16;
pub(super) const SUFFIX: &str = ".tmp";

/// How the temporary files of `output` start. A hash, since its own name may leave no room.
pub(super) fn prefix(output: &Path) -> String {
    let hash = blake3::hash(output.file_name().unwrap_or_default().as_encoded_bytes());
    format!("{TAG}{}-", &hash.to_hex()[..DIGITS])
}

/// The file that writing `path` replaces.
pub(super) fn target(path: &Path) -> io::Result<PathBuf> {
    let Ok(link) = fs::read_link(path) else { return std::path::absolute(path) };
    match path.canonicalize() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => target(&path.with_file_name(link)),
        found => found,
    }
}

/// Removes the temporary files of `outputs`, as far as it may.
pub(crate) fn remove_leftovers(outputs: impl IntoIterator<Item = PathBuf>) {
    let mut folders: HashMap<PathBuf, HashSet<String>> = HashMap::new();
    for output in outputs.into_iter().filter_map(|path| target(&path).ok()) {
        if let Some(folder) = output.parent() {
            folders.entry(folder.to_owned()).or_default().insert(prefix(&output));
        }
    }
    for (folder, prefixes) in folders {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let name = entry.file_name();
            let start = name.to_str().and_then(|name| name.strip_suffix(SUFFIX)?.rsplit_once('-'));
            if start.is_some_and(|(start, _)| prefixes.contains(&format!("{start}-"))) {
                remove_if_abandoned(&entry.path());
            }
        }
    }
}

/// The same for all outputs in `folder` and below it.
pub(crate) fn remove_leftovers_under(folder: &Path) {
    for entry in walkdir::WalkDir::new(folder).into_iter().flatten() {
        let name = entry.file_name().to_string_lossy();
        if name.starts_with(TAG) && name.ends_with(SUFFIX) {
            remove_if_abandoned(entry.path());
        }
    }
}

/// A run that is alive still has its temporary file open.
fn remove_if_abandoned(path: &Path) {
    if path.is_file() && !matches!(writers::of(path), Writer::Found(_)) {
        let _ = fs::remove_file(path);
    }
}
