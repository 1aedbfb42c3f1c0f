//! The sessions of a project, or of all, from the two ends of each file.

use std::cmp::Reverse;
use std::fs::File;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use rayon::prelude::*;
use serde::Serialize;

use super::stores::{self, Found};
use crate::format::About;
use crate::fs;

/// Claude Code does not record its window, which is the first of these that its usage fits in.
const CLAUDE_WINDOWS: [usize; 2] = [200_000, 1_000_000];
const GEMINI_WINDOW: usize = 1 << 20;

#[derive(Serialize)]
pub(crate) struct Listed {
    pub agent: &'static str,
    pub id: String,
    pub title: String,
    /// When its file last changed.
    pub modified: Timestamp,
    /// The agent's figure for its context, unless that has been cut since.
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
    let mut sessions: Vec<Listed> =
        found.into_par_iter().filter_map(|session| look_at(session, project.as_ref())).collect();
    sessions.sort_by_key(|session| Reverse(session.modified));
    sessions
}

/// A repository with all its folders, or else one folder.
struct Project {
    root: PathBuf,
    is_repository: bool,
}

impl Project {
    fn around(folder: &Path) -> Self {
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

fn look_at(found: Found, project: Option<&Project>) -> Option<Listed> {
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
    let tokens = about.tokens.filter(|&tokens| tokens > 0);
    let assumed = match found.format {
        "claude-code" => CLAUDE_WINDOWS.into_iter().find(|&window| tokens <= Some(window)),
        format => (format == "gemini-cli").then_some(GEMINI_WINDOW),
    };
    // An agent may leave a file in which nothing was ever said.
    about.time?;
    Some(Listed {
        agent: found.format,
        title: about.title(),
        modified: found.changed()?.try_into().ok()?,
        tokens,
        window: about.window.or(assumed),
        is_window_assumed: about.window.is_none() && assumed.is_some(),
        is_unused_fork: about.origin.is_some_and(|(_, until)| about.time <= Some(until)),
        project: folder,
        id: about.id.unwrap_or(found.id),
        path: found.path,
    })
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
