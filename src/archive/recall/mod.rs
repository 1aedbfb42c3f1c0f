//! Getting removed text back. A `request` finds what was `removed`, in an archive or in a
//! session's own history. `search` ranks it, and a `page` shows as much of it as fits.

pub(super) mod page;
mod removed;
pub(super) mod request;
pub(super) mod search;
mod session_history;
pub(super) mod tool;
