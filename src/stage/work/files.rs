//! The files that an agent has read and changed, each once and as it is now.

use std::collections::BTreeMap;

use globset::Glob;

use super::Step;
use super::action::FileEvent;

/// A shorter folder is not worth a line of its own.
const SHORTEST_FOLDER: usize = 12;
/// How many definitions a file is listed with.
const MOST_DEFINITIONS: usize = 4;

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(super) enum Status {
    Read,
    Changed,
    Deleted,
    /// Version control has set its changes aside.
    Stashed,
}

#[derive(Clone, Debug)]
pub(super) struct File {
    pub path: String,
    pub status: Status,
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
    pub fn with(&self, status: Status) -> Vec<&File> {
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
                if file.status == Status::Deleted {
                    file.status = Status::Changed;
                } else if file.status == Status::Read {
                    file.add(definitions);
                }
            }
            FileEvent::Written(path) | FileEvent::Edited(path) => {
                let file = self.entry(path, matches!(event, FileEvent::Written(_)));
                if file.status != Status::Changed || matches!(event, FileEvent::Written(_)) {
                    file.definitions.clear();
                }
                file.status = Status::Changed;
                file.add(definitions);
            }
            FileEvent::Moved { from, to } => {
                for mut file in self.take(from) {
                    // The old path may be known more fully than the command spells it.
                    let (start, rest) = file.path.rsplit_once(from.as_str()).unwrap_or(("", ""));
                    let start = if is_absolute(to) { "" } else { start };
                    file.path = [start, to, rest].concat();
                    self.entry(&file.path, file.is_new).definitions = file.definitions;
                    self.entry(&file.path, false).status = Status::Changed;
                }
                if name_of(to).contains('.') {
                    self.entry(to, false).status = Status::Changed;
                }
            }
            FileEvent::Removed(pattern) => {
                let removed = self.take(pattern);
                // A folder or a pattern that nothing has named is mostly a build's, and comes back.
                let is_file = !pattern.contains('*') && name_of(pattern).rfind('.') > Some(0);
                if removed.is_empty() && is_file && !is_scratch(pattern) {
                    self.entry(pattern, false).status = Status::Deleted;
                }
                for file in removed.iter().filter(|file| !file.is_new) {
                    self.entry(&file.path, false).status = Status::Deleted;
                }
            }
            FileEvent::Restored(pattern) => {
                for file in self.take(pattern) {
                    let status = if file.is_new { file.status } else { Status::Read };
                    self.insert(File { status, definitions: Vec::new(), ..file });
                }
            }
            FileEvent::Stashed => self.set_all(Status::Changed, Status::Stashed),
            FileEvent::Unstashed => self.set_all(Status::Stashed, Status::Changed),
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
                same_name.for_each(|files| files.retain(|file| file.status != Status::Deleted));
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
            let definitions = Vec::new();
            files.push(File {
                path: String::new(),
                status: Status::Read,
                is_new,
                is_trial: false,
                definitions,
                time: 0,
            });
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
        let glob = pattern
            .contains(['*', '?'])
            .then(|| Glob::new(&format!("**/{}", pattern.trim_start_matches('/'))));
        let glob = glob.and_then(Result::ok).map(|glob| glob.compile_matcher());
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
    fn set_all(&mut self, from: Status, to: Status) {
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

impl FileEvent {
    /// The path that it leaves its mark on.
    pub fn path(&self) -> Option<&str> {
        match self {
            Self::Read(path) | Self::Written(path) | Self::Edited(path) | Self::Removed(path) => {
                Some(path)
            }
            Self::Restored(path) | Self::Moved { to: path, .. } => Some(path),
            Self::Stashed | Self::Unstashed => None,
        }
    }

    /// This event, of a command that runs in `folder`.
    pub fn in_folder(mut self, folder: Option<&str>) -> Self {
        match &mut self {
            Self::Read(path)
            | Self::Written(path)
            | Self::Edited(path)
            | Self::Removed(path)
            | Self::Restored(path) => {
                *path = in_folder(folder, path);
            }
            Self::Moved { from, to } => {
                (*from, *to) = (in_folder(folder, from), in_folder(folder, to))
            }
            Self::Stashed | Self::Unstashed => {}
        }
        self
    }
}

/// `path` as seen from `folder`, without any `.` or `..` that can be resolved.
pub(super) fn in_folder(folder: Option<&str>, path: &str) -> String {
    let mut parts: Vec<&str> = Vec::new();
    let folder = folder.filter(|_| !is_absolute(path));
    let is_rooted = folder.unwrap_or(path).starts_with('/');
    for part in folder.into_iter().chain([path]).flat_map(|path| path.split('/')) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    match (is_rooted, parts.is_empty()) {
        (true, _) => format!("/{}", parts.join("/")),
        (false, true) => ".".to_owned(),
        (false, false) => parts.join("/"),
    }
}

/// The deepest folder that nearly all of the absolute paths of `steps` are in, with its last
/// separator. It is empty if there is none that is worth naming.
pub(in crate::stage) fn shared_folder(steps: &[Step]) -> String {
    let mut paths: Vec<&str> =
        steps.iter().flat_map(Step::paths).filter(|path| is_absolute(path)).collect();
    paths.retain(|path| !is_scratch(path));
    paths.sort_unstable();
    // Sorted, any nine in ten that share a start are neighbours.
    let span = paths.len() - paths.len() / 10;
    let shared_start = |window: &[&str]| {
        let (first, last) = (window[0].as_bytes(), window[window.len() - 1].as_bytes());
        let same = first.iter().zip(last).take_while(|(left, right)| left == right).count();
        let length =
            first[..same].iter().rposition(|byte| b"/\\".contains(byte)).map_or(0, |at| at + 1);
        window[0][..length].to_owned()
    };
    let deepest =
        paths.windows(span.max(2)).map(shared_start).max_by_key(String::len).unwrap_or_default();
    // Commands name other files, so a folder further up may save more.
    let folders = deepest.match_indices(['/', '\\']).map(|(at, _)| &deepest[..=at]);
    let saving = |folder: &&str| {
        let mentions = steps.iter().filter(|step| step.effect.subject.contains(folder)).count();
        mentions * (folder.len() + SHORTEST_FOLDER)
    };
    folders
        .filter(|folder| folder.len() >= SHORTEST_FOLDER)
        .max_by_key(saving)
        .unwrap_or_default()
        .to_owned()
}

/// Whether nobody will miss the file at `path`.
pub(super) fn is_scratch(path: &str) -> bool {
    [
        "/tmp/",
        "/var/folders/",
        "__pycache__",
        ".pyc",
        ".bak",
        ".backup",
        ".tmp",
        ".orig",
        "node_modules",
    ]
    .iter()
    .any(|mark| path.contains(mark))
}

fn is_absolute(path: &str) -> bool {
    path.starts_with(['/', '~'])
        || path.get(1..3).is_some_and(|drive| drive == ":\\" || drive == ":/")
}

pub(super) fn name_of(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

/// Whether two paths may be one file: the same, or a relative one that the other ends in.
fn is_same(left: &str, right: &str) -> bool {
    let (short, long) = if left.len() <= right.len() { (left, right) } else { (right, left) };
    let start = long.strip_suffix(short.trim_start_matches("./"));
    left == right
        || (!is_absolute(short)
            && is_absolute(long)
            && start.is_some_and(|it| it.ends_with(['/', '\\'])))
        || start.is_some_and(|it| it == "./")
}
