//! The files that an agent has read and changed, each once and as it is now.

use std::collections::BTreeMap;

use globset::Glob;

use super::action::FileEvent;
use super::paths::{is_absolute, is_same, is_scratch, name_of};

/// How many definitions a file is listed with.
const MOST_DEFINITIONS: usize = 4;

#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub(super) enum FileStatus {
    #[default]
    Read,
    Changed,
    Deleted,
    /// Version control has set its changes aside.
    Stashed,
}

#[derive(Clone, Debug, Default)]
pub(super) struct File {
    pub path: String,
    pub status: FileStatus,
    /// It was written whole before anything showed that it existed.
    pub is_new: bool,
    /// It is a script that was written to be run at once.
    pub is_trial: bool,
    /// Those that were discussed or changed, the latest last.
    pub definitions: Vec<String>,
    /// When it was last used, by the count of events.
    pub time: usize,
}

#[derive(Default)]
pub(super) struct Files {
    /// By the last part of the path, which all spellings of a file share.
    by_name: BTreeMap<String, Vec<File>>,
    time: usize,
}

impl Files {
    /// Those with `status`, the latest first.
    pub fn with(&self, status: FileStatus) -> Vec<&File> {
        let mut files: Vec<&File> =
            self.by_name.values().flatten().filter(|file| file.status == status).collect();
        files.sort_by_key(|file| std::cmp::Reverse(file.time));
        files
    }

    /// Notes `event`, by which these `definitions` were read or written.
    pub fn apply(&mut self, event: &FileEvent, definitions: &[String]) {
        match event {
            FileEvent::Read(path) => {
                let file = self.entry(path, false);
                if file.status == FileStatus::Deleted {
                    file.status = FileStatus::Changed;
                } else if file.status == FileStatus::Read {
                    file.add(definitions);
                }
            }
            FileEvent::Written(path) | FileEvent::Edited(path) => {
                let file = self.entry(path, matches!(event, FileEvent::Written(_)));
                if file.status != FileStatus::Changed || matches!(event, FileEvent::Written(_)) {
                    file.definitions.clear();
                }
                file.status = FileStatus::Changed;
                file.add(definitions);
            }
            FileEvent::Moved { from, to } => {
                for mut file in self.take(from) {
                    // The old path may be known more fully than the command spells it.
                    let (start, rest) = file.path.rsplit_once(from.as_str()).unwrap_or(("", ""));
                    let start = if is_absolute(to) { "" } else { start };
                    file.path = [start, to, rest].concat();
                    self.entry(&file.path, file.is_new).definitions = file.definitions;
                    self.entry(&file.path, false).status = FileStatus::Changed;
                }
                if name_of(to).contains('.') {
                    self.entry(to, false).status = FileStatus::Changed;
                }
            }
            FileEvent::Removed(pattern) => {
                let removed = self.take(pattern);
                // A folder or a pattern that nothing has named is mostly a build's, and comes back.
                let is_file = !pattern.contains('*') && name_of(pattern).rfind('.') > Some(0);
                if removed.is_empty() && is_file && !is_scratch(pattern) {
                    self.entry(pattern, false).status = FileStatus::Deleted;
                }
                for file in removed.iter().filter(|file| !file.is_new) {
                    self.entry(&file.path, false).status = FileStatus::Deleted;
                }
            }
            FileEvent::Restored(pattern) => {
                for file in self.take(pattern) {
                    let status = if file.is_new { file.status } else { FileStatus::Read };
                    self.insert(File { status, definitions: Vec::new(), ..file });
                }
            }
            FileEvent::Stashed => self.set_all(FileStatus::Changed, FileStatus::Stashed),
            FileEvent::Unstashed => self.set_all(FileStatus::Stashed, FileStatus::Changed),
        }
    }

    /// Drops what `event`, in a turn that stays, makes untrue.
    pub fn forget(&mut self, event: &FileEvent) {
        match event {
            FileEvent::Removed(path)
            | FileEvent::Restored(path)
            | FileEvent::Moved { from: path, .. } => {
                self.take(path);
            }
            FileEvent::Written(path) | FileEvent::Edited(path) => {
                let same_name = self.by_name.get_mut(name_of(path)).into_iter();
                same_name.for_each(|files| files.retain(|file| file.status != FileStatus::Deleted));
            }
            _ => {}
        }
    }

    /// The file at `path` under its fullest spelling, which is made the latest.
    pub fn entry(&mut self, path: &str, is_new: bool) -> &mut File {
        self.time += 1;
        let files = self.by_name.entry(name_of(path).to_owned()).or_default();
        let exact = files.iter().position(|file| file.path == path);
        let same = || {
            (0..files.len())
                .filter(|&at| is_same(&files[at].path, path))
                .max_by_key(|&at| files[at].time)
        };
        let at = exact.or_else(same).unwrap_or(files.len());
        if at == files.len() {
            files.push(File { is_new, ..File::default() });
        }
        let file = &mut files[at];
        if path.len() > file.path.len() {
            path.clone_into(&mut file.path);
        }
        file.time = self.time;
        file
    }

    /// Removes and gives the files that `pattern` names, as a path, a folder or a glob.
    fn take(&mut self, pattern: &str) -> Vec<File> {
        if let Some(files) = self.by_name.get_mut(name_of(pattern)) {
            let same: Vec<File> =
                files.extract_if(.., |file| is_same(&file.path, pattern)).collect();
            if !same.is_empty() {
                return same;
            }
        }
        let mut glob = None;
        if pattern.contains(['*', '?']) {
            let anywhere = format!("**/{}", pattern.trim_start_matches('/'));
            glob = Glob::new(&anywhere).ok().map(|glob| glob.compile_matcher());
        }
        let folder = format!("/{}/", pattern.trim_matches('/'));
        let is_named = |file: &mut File| {
            pattern == "."
                || file.path.starts_with(&folder[1..])
                || file.path.contains(&folder)
                || glob.as_ref().is_some_and(|glob| glob.is_match(&file.path))
        };
        self.by_name.values_mut().flat_map(|files| files.extract_if(.., is_named)).collect()
    }

    fn insert(&mut self, file: File) {
        self.by_name.entry(name_of(&file.path).to_owned()).or_default().push(file);
    }

    /// Version control leaves new files alone.
    fn set_all(&mut self, from: FileStatus, to: FileStatus) {
        let files = self.by_name.values_mut().flatten();
        files.filter(|file| file.status == from && !file.is_new).for_each(|file| file.status = to);
    }
}

impl File {
    fn add(&mut self, definitions: &[String]) {
        self.definitions.retain(|known| !definitions.contains(known));
        self.definitions.extend(definitions.iter().take(MOST_DEFINITIONS).cloned());
        self.definitions.drain(..self.definitions.len().saturating_sub(MOST_DEFINITIONS));
    }
}
