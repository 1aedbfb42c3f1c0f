//! The sessions of a project, or of all, from the two ends of each file.

use std::cmp::Reverse;
use std::fs::File;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use rayon::prelude::*;
use serde::Serialize;

use super::stores::{self, Found};
use super::windows::{self, PiModels};
use crate::config::CompactionConfig;
use crate::engine::Engine;
use crate::format::{About, MaxBytes, row_at};
use crate::fs;

#[derive(Serialize)]
pub(crate) struct Listed {
    pub agent: &'static str,
    pub id: String,
    pub title: String,
    /// When its file last changed.
    pub modified: Timestamp,
    /// The agent's figure for its context, unless that has been cut since. For a fork that has no
    /// figure yet, it is what the agent should show.
    pub tokens: Option<usize>,
    pub window: Option<usize>,
    /// The window is not recorded, and is the usual one of the agent's models.
    pub is_window_assumed: bool,
    /// We made it, and no message has come since.
    pub is_unused_fork: bool,
    /// The agent's working folder.
    pub project: Option<String>,
    #[serde(serialize_with = "as_text")]
    pub path: PathBuf,
}

/// Those of the project that `folder` is in, or all, newest first.
pub(crate) fn list(folder: Option<&Path>) -> Vec<Listed> {
    let project = folder.map(|folder| Project::around(&fs::resolved(folder)));
    let mut found = stores::sessions(&stores::all());
    found.retain(|session| session.is_resumable);
    let pi_models = PiModels::read();
    let look = |session| look_at(session, project.as_ref(), &pi_models);
    let mut sessions: Vec<Listed> = found.into_par_iter().filter_map(look).collect();
    sessions.sort_by_key(|session| Reverse(session.modified));
    sessions
}

/// A repository with all its folders, or else one folder.
pub(super) struct Project {
    pub root: PathBuf,
    is_repository: bool,
}

impl Project {
    pub fn around(folder: &Path) -> Self {
        let repository = folder.ancestors().find(|parent| parent.join(".git").exists());
        Self { root: repository.unwrap_or(folder).to_owned(), is_repository: repository.is_some() }
    }

    fn has(&self, folder: &str) -> bool {
        let folder = fs::resolved(Path::new(folder));
        folder == self.root
            || (self.is_repository
                && folder.starts_with(&self.root)
                && Self::around(&folder).root == self.root)
    }
}

fn look_at(found: Found, project: Option<&Project>, pi_models: &PiModels) -> Option<Listed> {
    let (format, file) = (found.format.parse().ok()?, File::open(&found.path).ok()?);
    let mut about =
        About::of_head(format, fs::decompressed(file.try_clone().ok()?, &found.path).ok()?).ok()?;
    let folder = about.folder.take().or_else(|| gemini_project(&found.path));
    if project.is_some_and(|project| !folder.as_ref().is_some_and(|folder| project.has(folder))) {
        return None;
    }
    match fs::is_compressed(&found.path) {
        true => (about.tokens, about.time) = (None, Some(Timestamp::MAX)),
        false => about.add_tail(format, file).ok()?,
    }
    let is_unused_fork = about.origin.as_ref().is_some_and(|(_, until)| about.time <= Some(*until));
    let mut tokens = about.tokens.filter(|&tokens| tokens > 0);
    if let Some((origin, _)) = about.origin.as_ref().filter(|_| is_unused_fork && tokens.is_none())
    {
        tokens = size_of_fork(&found.path, origin);
    }
    let (provider, model) = about.model.take().unwrap_or_default();
    let window = about.window.or_else(|| pi_models.window(&provider, &model));
    let assumed = windows::usual(found.format, &model, tokens);
    // An agent may leave a file in which nothing was ever said.
    about.time?;
    Some(Listed {
        agent: found.format,
        title: about.title(),
        modified: found.changed()?.try_into().ok()?,
        tokens,
        window: window.or(assumed),
        is_window_assumed: window.is_none() && assumed.is_some(),
        is_unused_fork,
        project: folder,
        id: about.id.unwrap_or(found.id),
        path: found.path,
    })
}

/// Our count of a `fork`, as the agent would show it by the usage in the file called `origin`.
fn size_of_fork(fork: &Path, origin: &str) -> Option<usize> {
    let engine = Engine::new(CompactionConfig::default()).ok()?;
    let read = |path: &Path| {
        let row = row_at(path, None, MaxBytes::default()).ok()?;
        let transcript = engine.transcript(row.transcript(), row.shape).ok()?;
        Some((transcript.tokens(), transcript.meter()))
    };
    let (ours, _) = read(fork)?;
    let original = Path::new(origin).file_name().and_then(|name| read(&fork.with_file_name(name)));
    Some(original.and_then(|(_, meter)| meter).map_or(ours, |meter| meter.shows(ours)))
}

/// Gemini CLI notes the project once, beside the folder of its sessions.
fn gemini_project(session: &Path) -> Option<String> {
    fs::read_text(&session.parent()?.with_file_name(".project_root"))
        .ok()
        .map(|root| root.trim().to_owned())
}

fn as_text<S: serde::Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}
