//! What a call does, as far as its tool or its command shows.

use super::paths::in_folder;

/// The kind of thing that a call does, from the least consequence to the most.
#[derive(Clone, Copy, Debug, Default, Eq, Ord, PartialEq, PartialOrd)]
pub(crate) enum Action {
    Read,
    /// It kept a plan or a list of things to do, loaded instructions, or asked the person.
    Planned,
    #[default]
    Ran,
    Changed,
    /// It ran tests, a linter or a build.
    Checked,
    /// It did something to the world outside the working tree.
    Acted,
}

/// Where the output of a call comes from, from what is easiest to have again.
#[derive(Clone, Copy, Debug, Default, Eq, Ord, PartialEq, PartialOrd)]
pub(crate) enum Origin {
    /// The names of files, or what a search found in them.
    Listing,
    File,
    #[default]
    Command,
    /// A page, a ticket, a database or another agent.
    Service,
}

/// What a call does to a file.
#[derive(Clone, Debug, Eq, PartialEq)]
pub(super) enum FileEvent {
    Read(String),
    /// It was written whole, and may be new.
    Written(String),
    Edited(String),
    /// A file, a folder or a pattern.
    Removed(String),
    /// Version control put it back as it was. `.` is everything.
    Restored(String),
    Moved {
        from: String,
        to: String,
    },
    /// Version control set all changes aside, or brought them back.
    Stashed,
    Unstashed,
}

impl FileEvent {
    /// The path that it reads or changes. For a move, that is the new one.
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
                *from = in_folder(folder, from);
                *to = in_folder(folder, to);
            }
            Self::Stashed | Self::Unstashed => {}
        }
        self
    }
}

/// What a call does if it works.
#[derive(Clone, Debug, Default)]
pub(crate) struct Effect {
    pub action: Action,
    pub origin: Origin,
    pub is_shell: bool,
    /// The call as a record tells it, as in "edited a.rs" or "`make`".
    pub subject: String,
    /// The same on one short line, for the state.
    pub brief: String,
    /// What runs that differ only in their flags have in common, such as `go test`.
    pub program: String,
    /// The file that it hands to an interpreter.
    pub(super) script: Option<String>,
    /// The files that a script which it saves will edit when that is run.
    pub(super) script_edits: Vec<String>,
    pub(super) files: Vec<FileEvent>,
    /// How many of `files` are done even if the command then fails.
    pub(super) files_before_last: usize,
    /// The folder that it runs in, and the branch that it switches to, where it names them.
    pub(super) folder: Option<String>,
    pub(super) branch: Option<String>,
    /// Its exit code is not that of the program that matters, as after a pipe.
    pub(super) hides_exit_code: bool,
    /// Other programs than the one that matters print to its output.
    pub(super) shares_output: bool,
}
