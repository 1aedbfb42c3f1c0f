//! The flag that names a coding agent's session in place of a file.

use std::path::PathBuf;

#[derive(clap::Args)]
pub(in crate::cli) struct SessionFlag {
    /// Read a coding agent's session: its id, here for this project's newest, or last for the newest of all
    #[arg(long, value_name = "ID|here|last", help_heading = "Input")]
    session: Option<String>,
}

impl SessionFlag {
    pub fn is_given(&self) -> bool {
        self.session.is_some()
    }

    /// The session's file, or else `file`.
    pub fn or(&self, file: Option<&PathBuf>) -> anyhow::Result<Option<PathBuf>> {
        anyhow::ensure!(
            !(self.is_given() && file.is_some()),
            "--session takes the place of a file; give only one"
        );
        Ok(self.session.as_deref().map(crate::find_session).transpose()?.or(file.cloned()))
    }
}
