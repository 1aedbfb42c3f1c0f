//! Finding a session's file in the folders where the agents keep them.

use std::path::{Path, PathBuf};

use super::listing;
use super::stores::{self, Found};

/// The least of an id that may stand for all of it.
const SHORTEST_PREFIX: usize = 4;
const MOST_LISTED: usize = 5;

/// Why no one session was found, and what to do.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct SessionError(String);

/// The file of a coding agent's session: by its id or the start of that, `here` for the newest of
/// the project that the working folder is in, or `last` for the one that changed last.
pub fn find_session(wanted: &str) -> Result<PathBuf, SessionError> {
    if wanted == "here" {
        return here();
    }
    let stores = stores::all();
    let sessions = stores::sessions(&stores);
    let mut matches: Vec<&Found> = sessions.iter().filter(|found| found.id == wanted).collect();
    if wanted == "last" {
        matches = Vec::from_iter(
            sessions
                .iter()
                .filter(|session| session.is_resumable)
                .max_by_key(|session| session.changed()),
        );
    } else if matches.is_empty() && wanted.len() >= SHORTEST_PREFIX {
        let is_named = |session: &&Found| {
            session.format == "gemini-cli" && wanted.split('-').next() == Some(&session.id)
        };
        matches = sessions
            .iter()
            .filter(|session| session.id.starts_with(wanted) || is_named(session))
            .collect();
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

fn here() -> Result<PathBuf, SessionError> {
    let folder = std::env::current_dir()
        .map_err(|error| SessionError(format!("the working folder is not known: {error}")))?;
    let newest = listing::list(Some(&folder)).into_iter().find(|session| !session.is_unused_fork);
    newest.map(|session| session.path).ok_or_else(|| {
        SessionError(format!(
            "found no session of the project in {}; run this in the agent's folder, or see tcompact sessions --all",
            folder.display()
        ))
    })
}

fn list<'p>(paths: impl Iterator<Item = &'p Path>) -> String {
    paths.map(Path::to_string_lossy).collect::<Vec<_>>().join(", ")
}
