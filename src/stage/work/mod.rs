//! What an agent did, told from the shape of its calls and their results, whatever its tools are
//! named. Each call is a [`Step`]; the steps up to a turn add up to a [`State`].

mod action;
mod change;
mod files;
mod notes;
mod outcome;
mod paths;
mod shell;
mod state;
mod state_text;
mod step;
mod tasks;
mod tool;
mod written;

pub(super) use action::{Action, Origin};
pub(crate) use change::{ChangeKind, FileChange, files_of, subject_of};
pub(super) use paths::name_of;
pub(super) use state::{State, is_loaded_text};
pub(super) use state_text::RELEASED_OPEN_HEADING;
pub(super) use step::shared_folder;
pub(crate) use step::{Step, steps_of};
pub(super) use written::Written;
