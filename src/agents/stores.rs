//! The folders in which agents keep their sessions, and what the name of each file says.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::path::PathBuf;
use std::time::SystemTime;

use walkdir::WalkDir;

use super::homes;
use crate::fs;

const UUID_LENGTH: usize = 36;

/// Finds the id in the name of a file.
type IdIn = fn(&str) -> Option<&str>;

pub(super) struct Store {
    pub folder: PathBuf,
    format: &'static str,
    /// How far below it the sessions are that a person resumes. Sub-agents' may be deeper.
    depth: usize,
    id_in: IdIn,
}

pub(super) struct Found {
    pub path: PathBuf,
    pub format: &'static str,
    /// As much of it as the name has.
    pub id: String,
    pub is_resumable: bool,
}

impl Found {
    pub fn changed(&self) -> Option<SystemTime> {
        self.path.metadata().and_then(|metadata| metadata.modified()).ok()
    }
}

pub(super) fn all() -> Vec<Store> {
    let below = |home: Option<PathBuf>, name: &str| Some(home?.join(name));
    let mut stores = Vec::new();
    let mut add = |folder: Option<PathBuf>, format, depth, id_in: IdIn| {
        stores.extend(folder.map(|folder| Store { folder, format, depth, id_in }));
    };
    add(below(homes::claude_code(), "projects"), "claude-code", 2, claude_id);
    add(below(homes::codex(), "sessions"), "codex", 4, codex_id);
    for folder in homes::pi_sessions() {
        add(Some(folder), "pi", 2, pi_id);
    }
    for home in homes::gemini_cli() {
        add(below(home, "tmp"), "gemini-cli", 3, gemini_id);
    }
    // These are only for recall, and OpenCode resumes none of them.
    add(homes::opencode_state(), "opencode", 0, |name| name.strip_suffix(".json"));
    stores
}

/// The sessions of all `stores`. Each is given once, though one store may lie inside another.
pub(super) fn sessions(stores: &[Store]) -> Vec<Found> {
    let (mut resolver, mut seen) = (fs::Resolver::default(), HashSet::new());
    let sessions = stores.iter().flat_map(Store::sessions);
    sessions.filter(|found| seen.insert(resolver.resolve(&found.path))).collect()
}

impl Store {
    /// A session moves to a new file when Codex reverts it or Gemini CLI converts it. Of its files
    /// only the last by name is given, and plain before compressed.
    fn sessions(&self) -> Vec<Found> {
        let mut sessions: Vec<Found> = self.files().collect();
        if matches!(self.format, "codex" | "gemini-cli") {
            sessions.sort_by_cached_key(|Found { path, id, .. }| {
                let name = fs::plain_name(path).file_name().map(ToOwned::to_owned);
                (id.clone(), Reverse(name), fs::is_compressed(path))
            });
            sessions.dedup_by(|older, newest| older.id == newest.id);
        }
        sessions
    }

    fn files(&self) -> impl Iterator<Item = Found> {
        let walk = WalkDir::new(&self.folder).follow_links(true).sort_by_file_name();
        let files = walk.into_iter().flatten().filter(|entry| entry.file_type().is_file());
        files.filter_map(|entry| {
            let name = entry.file_name().to_str()?;
            let id = (self.id_in)(name)?.to_owned();
            let is_resumable = entry.depth() <= self.depth && !name.starts_with("agent-");
            Some(Found { id, is_resumable, format: self.format, path: entry.into_path() })
        })
    }
}

fn claude_id(name: &str) -> Option<&str> {
    name.strip_prefix("agent-").unwrap_or(name).strip_suffix(".jsonl")
}

/// Its name starts with a time, which tells it from other files in a folder that the user chose.
fn pi_id(name: &str) -> Option<&str> {
    let (time, id) = name.strip_suffix(".jsonl")?.split_once('_')?;
    time.starts_with(|digit: char| digit.is_ascii_digit()).then_some(id)
}

/// The file of a reverted thread has an id of its own after the thread's.
fn codex_id(name: &str) -> Option<&str> {
    let stem =
        name.strip_suffix(".zst").unwrap_or(name).strip_suffix(".jsonl")?.split('_').next()?;
    stem.get(stem.len().checked_sub(UUID_LENGTH)?..).filter(|_| stem.starts_with("rollout-"))
}

/// Its name has only the first eight digits.
fn gemini_id(name: &str) -> Option<&str> {
    let stem = name.strip_suffix(".jsonl").or(name.strip_suffix(".json"))?;
    stem.strip_prefix("session-")?.rsplit('-').next()
}
