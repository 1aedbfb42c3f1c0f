//! Recall from files. A `request` finds what was `removed`, in an archive or in a session's own
//! history, and a [`Lookup`](crate::Lookup) does the rest.

mod removed;
pub(super) mod request;
mod session_history;
