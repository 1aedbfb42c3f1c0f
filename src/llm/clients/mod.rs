//! A file for each kind of endpoint, and what opens the one that the settings name.

mod anthropic;
mod command;
mod endpoint;
mod http;
mod http_error;
mod open;
mod openai;
mod response;

pub(crate) use command::end_commands;
pub(crate) use endpoint::Endpoint;

/// No reply comes near this, and an endless one must not fill the memory.
const MOST_REPLY_BYTES: usize = 16 << 20;
