//! [`resolved`] for many paths. It looks at every folder above a file, which would be most of
//! what a run over small files does before its threads can start.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::resolved;

/// Remembers the folders that it has resolved.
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
