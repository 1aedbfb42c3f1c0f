//! A file for each subcommand: its flags, and what it prints.

pub(super) mod auto;
pub(super) mod blocks;
pub(super) mod check;
pub(super) mod compact;
pub(super) mod completions;
pub(super) mod config;
pub(super) mod doctor;
pub(super) mod eval;
pub(super) mod hook;
pub(super) mod install;
pub(super) mod recall;
pub(super) mod report;
pub(super) mod restore;
pub(super) mod schema;
pub(super) mod sessions;
pub(super) mod show;
pub(super) mod simulate;
pub(super) mod stats;
pub(super) mod watch;
