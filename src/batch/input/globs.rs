//! The globs of `--exclude` and `--allow`, and which paths they cover.

use std::path::{Path, PathBuf};

use globset::{Glob, GlobSet, GlobSetBuilder};

use crate::fs;

/// A glob covers what it matches by path or by name, and all that is in a folder that it matches.
pub(in crate::batch) struct Globs {
    set: GlobSet,
    working_folder: PathBuf,
}

impl Globs {
    pub fn new(patterns: &[impl AsRef<str>]) -> Result<Self, globset::Error> {
        let mut set = GlobSetBuilder::new();
        for pattern in patterns {
            let pattern = pattern.as_ref().trim_start_matches("./").trim_end_matches('/');
            set.add(Glob::new(pattern)?);
        }
        Ok(Self { set: set.build()?, working_folder: std::env::current_dir().unwrap_or_default() })
    }

    /// Whether they cover `path`, of which `relative` is the part below the folder that is walked.
    pub fn cover(&self, path: &Path, relative: &Path) -> bool {
        for (whole, tail) in path.ancestors().zip(relative.ancestors()) {
            let Some(name) = tail.file_name() else { break };
            let from_here = fs::seen_from(&self.working_folder, whole);
            if [whole, &from_here, tail, Path::new(name)].iter().any(|way| self.set.is_match(way)) {
                return true;
            }
        }
        false
    }

    /// Whether they would cover `path` in a walk of the working folder.
    pub fn cover_from_here(&self, path: &Path) -> bool {
        let from_here = fs::seen_from(&self.working_folder, path);
        from_here.is_relative() && self.cover(path, &from_here)
    }
}
