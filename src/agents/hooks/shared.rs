//! What all hooks have in common.

use std::error::Error;

use crate::transcript::block;

pub(super) type Answer = Result<Option<String>, Failure>;
pub(super) type Failure = Box<dyn Error + Send + Sync>;

/// The line that tells the agent how to recall from the session with this `id`, if that is safe
/// to put in a command.
pub(super) fn recall_line(id: &str) -> String {
    if is_plain(id) { block::recall_line(&format!("--session {id}")) } else { String::new() }
}

pub(super) fn is_plain(id: &str) -> bool {
    !id.is_empty() && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
}
