//! What the lines of a report tell of the run that wrote them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

/// With more files than this, their folder is named in their place.
const MOST_FILES: usize = 3;

/// The lines that have the same settings.
pub(crate) struct Invocation {
    pub settings: BTreeMap<String, Value>,
    /// The first few files.
    files: Vec<String>,
    /// The deepest folder that holds all of them.
    folder: PathBuf,
}

impl Invocation {
    pub(super) fn new(settings: BTreeMap<String, Value>, source: &str) -> Self {
        Self { settings, files: vec![source.to_owned()], folder: source.into() }
    }

    pub(super) fn add(&mut self, source: &str) {
        if self.files.len() <= MOST_FILES && !self.files.iter().any(|file| file == source) {
            self.files.push(source.to_owned());
        }
        while !Path::new(source).starts_with(&self.folder) {
            if !self.folder.pop() {
                self.folder.clear();
            }
        }
    }

    pub fn inputs(&self) -> Vec<String> {
        if self.files.len() <= MOST_FILES {
            return self.files.iter().filter(|file| !file.is_empty()).cloned().collect();
        }
        let folder = self.folder.display().to_string();
        vec![if folder.is_empty() { ".".to_owned() } else { folder }]
    }
}
