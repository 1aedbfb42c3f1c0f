//! The session files of coding agents. Each [`SessionDialect`] has a reader, which finds the context that
//! a resume would send, a copy writer and an append writer. A reader indexes the file in a
//! [`Log`](log::Log) and notes in [`Slots`](slots::Slots) which record holds which message. The
//! writers parse again the few records that they change, so little is held for each.

mod about;
pub(super) mod claude;
pub(super) mod codex;
mod echo;
mod editor;
pub(super) mod gemini_cli;
mod glance;
pub(super) mod grammar;
mod ids;
mod joined;
mod listed;
mod log;
pub(super) mod opencode;
pub(super) mod pi;
mod rebase;
mod slots;
mod tree;

pub(crate) use about::About;
use grammar::Grammar;
pub(crate) use rebase::CompactedCopy;

use super::dialect::{Extent, SessionDialect};
use super::write_back::{Fork, Resume, SessionFile};

/// The key under which a record that we append says so, with the version of what it says.
const OUR_KEY: &str = "tcompact";
