//! Plugging into an agent, and out again. Either is first worked out as a [`Change`] to each file.
//! `scripts` are the files that are all ours, `settings_hook` is our part of the user's settings,
//! and `doctor` says whether an install works.

pub(crate) mod doctor;
mod scripts;
mod settings_hook;

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::hooks::status::Outcome;
use super::{Agent, homes};
use crate::fs::{self, OutputFile};
use settings_hook::Ours;

const NO_HOME: &str = "there is no home folder; set HOME";

pub(crate) struct Change {
    pub path: PathBuf,
    /// The text of the file, or none where there is no file.
    pub before: Option<String>,
    pub after: Option<String>,
    /// What install puts there, in words.
    pub what: &'static str,
}

/// What makes `agent` call us, who are the `program` at that path.
pub(crate) fn install(agent: Agent, program: &Path) -> Result<Vec<Change>, String> {
    let binary = program.to_str().ok_or("the path of tcompact is not UTF-8; move it")?;
    plan(Ours { agent, program: Some(program) }, Some(binary))
}

/// What makes `agent` no longer call us.
pub(crate) fn uninstall(agent: Agent, program: Option<&Path>) -> Result<Vec<Change>, String> {
    plan(Ours { agent, program }, None)
}

/// The folder in which we keep copies of the conversations of `agent`, if there is one.
pub(crate) fn copies(agent: Agent) -> Option<PathBuf> {
    homes::opencode_state().filter(|folder| agent == Agent::OpenCode && folder.is_dir())
}

/// Removes all that the hooks of `agent` have written.
pub(crate) fn forget(agent: Agent) -> io::Result<()> {
    let notes =
        [Outcome::Ran, Outcome::Failed].into_iter().filter_map(|outcome| outcome.file(agent));
    notes.filter(|note| note.exists()).try_for_each(std::fs::remove_file)?;
    copies(agent).map_or(Ok(()), std::fs::remove_dir_all)
}

fn plan(ours: Ours<'_>, binary: Option<&str>) -> Result<Vec<Change>, String> {
    let home = homes::of(ours.agent).ok_or(NO_HOME)?;
    let mut changes = Vec::new();
    for script in scripts::of(ours.agent) {
        let path = home.join(script.name);
        let before = read(&path)?;
        if before.as_deref().is_some_and(|text| !scripts::is_ours(text)) {
            return Err(refusal(&path, "tcompact did not write it, so move it away first"));
        }
        let after = binary.map(|binary| script.text(ours.agent, binary));
        changes.push(Change { path, before, after, what: script.what });
    }
    if let Some(name) = settings_hook::file_name(ours.agent) {
        let path = home.join(name);
        let before = read(&path)?;
        let command = binary.and_then(|binary| settings_hook::command(ours.agent, binary));
        let after = settings_hook::with_hook(before.as_deref(), ours, command.as_deref())
            .map_err(|cause| refusal(&path, cause))?;
        // To remove a link would leave our hook in the file behind it.
        let is_linked = before.is_some() && path.is_symlink();
        let after = after.or_else(|| is_linked.then(|| "{}\n".to_owned()));
        let what = "a hook that adds to the agent's own summary";
        changes.push(Change { path, before, after, what });
    }
    Ok(changes)
}

fn read(path: &Path) -> Result<Option<String>, String> {
    path.exists().then(|| fs::read_text(path)).transpose().map_err(|error| refusal(path, error))
}

fn refusal(path: &Path, cause: impl std::fmt::Display) -> String {
    format!("{}: {cause}; it was left as it is", path.display())
}

fn is_in_our_folder(folder: &Path) -> bool {
    folder.ancestors().take(2).any(|folder| folder.ends_with("skills/tcompact"))
}

impl Change {
    pub fn apply(&self) -> io::Result<()> {
        match &self.after {
            after if *after == self.before => Ok(()),
            None => {
                std::fs::remove_file(&self.path)?;
                // Folders of ours go once they are empty.
                let folders = self.path.ancestors().skip(1).take(2);
                for folder in folders.filter(|folder| is_in_our_folder(folder)) {
                    let _ = std::fs::remove_dir(folder);
                }
                Ok(())
            }
            Some(text) => {
                let mut file = OutputFile::create(&self.path, None)?;
                file.write_all(text.as_bytes())?;
                match self.path.metadata() {
                    Ok(original) => file.replace(&original),
                    Err(_) => file.commit(),
                }
            }
        }
    }
}
