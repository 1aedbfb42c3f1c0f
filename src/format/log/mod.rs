//! Formats that are only read: logs, traces and exports, whose records are not transcripts. A
//! [`LogDialect`] makes runs of the records, a [`Log`] gives each run as one row of JSON, and
//! `joined` reads such a row. So all that works on rows works on logs, but for writing them back.

pub(super) mod calls;
pub(super) mod chatgpt;
pub(super) mod claude_ai;
pub(super) mod claude_stream;
pub(super) mod joined;
mod message;
pub(super) mod openhands;
mod reader;
mod run;

pub(crate) use reader::{Log, LogDialect};
pub use run::LogLines;
