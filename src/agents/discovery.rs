//! Finding a session's file in the folders where the agents keep them.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::fs;

/// The least of an id that may stand for all of it.
const SHORTEST_PREFIX: usize = 4;
const UUID_LENGTH: usize = 36;
const MOST_LISTED: usize = 5;

/// Finds the id in the stem of a file name.
type IdIn = fn(&str) -> Option<&str>;

/// A folder of sessions.
struct Store {
    folder: PathBuf,
    /// How far below it the sessions are that a person resumes. Sub-agents' may be deeper.
    depth: usize,
    id_in: IdIn,
    /// A session moves to a new file when it is reverted, and old ones get compressed.
    has_successors: bool,
}

struct Found {
    path: PathBuf,
    id: String,
    is_resumable: bool,
}

/// Why no one session was found, and what to do.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct SessionError(String);

/// The file of a coding agent's session, by its id, the start of that, or `last` for the one that
/// changed last.
pub fn find_session(wanted: &str) -> Result<PathBuf, SessionError> {
    let stores = stores();
    let sessions: Vec<Found> = stores.iter().flat_map(Store::live_sessions).collect();
    let mut matches: Vec<&Found> = sessions.iter().filter(|found| found.id == wanted).collect();
    if wanted == "last" {
        let changed = |found: &&Found| found.path.metadata().and_then(|it| it.modified()).ok();
        matches = Vec::from_iter(sessions.iter().filter(|it| it.is_resumable).max_by_key(changed));
    } else if matches.is_empty() && wanted.len() >= SHORTEST_PREFIX {
        matches = sessions.iter().filter(|found| found.id.starts_with(wanted)).collect();
    }
    match matches.as_slice() {
        [only] => Ok(only.path.clone()),
        [] => Err(SessionError(format!(
            "found no session {wanted:?} in {}; check the id, set CLAUDE_CONFIG_DIR, CODEX_HOME or \
             PI_CODING_AGENT_DIR, or name the file",
            list(stores.iter().map(|store| store.folder.as_path()))
        ))),
        several => Err(SessionError(format!(
            "{} sessions match {wanted:?}, such as {}; give more of the id, or name the file",
            several.len(),
            list(several.iter().take(MOST_LISTED).map(|found| found.path.as_path()))
        ))),
    }
}

fn stores() -> Vec<Store> {
    let home = etcetera::home_dir().ok();
    let named = |variable| {
        let path = PathBuf::from(std::env::var_os(variable).filter(|path| !path.is_empty())?);
        let in_home = path.strip_prefix("~").ok().zip(home.as_ref());
        Some(in_home.map_or_else(|| path.clone(), |(rest, home)| home.join(rest)))
    };
    let folder = |variable, default: &str, below: &str| {
        Some(named(variable).or_else(|| Some(home.as_ref()?.join(default)))?.join(below))
    };
    let store = |folder: Option<PathBuf>, depth, id_in: IdIn| {
        Some(Store { folder: folder?, depth, id_in, has_successors: false })
    };
    let pi = named("PI_CODING_AGENT_SESSION_DIR")
        .or_else(|| folder("PI_CODING_AGENT_DIR", ".pi/agent", "sessions"));
    let stores = [
        store(folder("CLAUDE_CONFIG_DIR", ".claude", "projects"), 2, claude_id),
        store(folder("CODEX_HOME", ".codex", "sessions"), 4, codex_id)
            .map(|codex| Store { has_successors: true, ..codex }),
        store(pi, 2, pi_id),
    ];
    stores.into_iter().flatten().collect()
}

impl Store {
    /// Of the files of one session, only the newest by its name, and plain before compressed.
    fn live_sessions(&self) -> Vec<Found> {
        let mut sessions: Vec<Found> = self.sessions().collect();
        if self.has_successors {
            sessions.sort_by_cached_key(|Found { path, id, .. }| {
                let name = fs::plain_name(path).file_name().map(ToOwned::to_owned);
                (id.clone(), Reverse(name), fs::is_compressed(path))
            });
            sessions.dedup_by(|older, newest| older.id == newest.id);
        }
        sessions
    }

    fn sessions(&self) -> impl Iterator<Item = Found> {
        let walk = WalkDir::new(&self.folder).follow_links(true).sort_by_file_name();
        let files = walk.into_iter().flatten().filter(|entry| entry.file_type().is_file());
        files.filter_map(|entry| {
            let name = entry.file_name().to_str()?;
            let plain = name.strip_suffix(".zst").filter(|_| self.has_successors).unwrap_or(name);
            let stem = plain.strip_suffix(".jsonl")?;
            let id = (self.id_in)(stem)?.to_owned();
            let is_resumable = entry.depth() <= self.depth && !stem.starts_with("agent-");
            Some(Found { id, is_resumable, path: entry.into_path() })
        })
    }
}

fn claude_id(stem: &str) -> Option<&str> {
    Some(stem.strip_prefix("agent-").unwrap_or(stem))
}

/// The file of a reverted thread has an id of its own after the thread's.
fn codex_id(stem: &str) -> Option<&str> {
    let stem = stem.split('_').next()?;
    stem.get(stem.len().checked_sub(UUID_LENGTH)?..).filter(|_| stem.starts_with("rollout-"))
}

fn pi_id(stem: &str) -> Option<&str> {
    Some(stem.split_once('_')?.1)
}

fn list<'p>(paths: impl Iterator<Item = &'p Path>) -> String {
    paths.map(Path::to_string_lossy).collect::<Vec<_>>().join(", ")
}
