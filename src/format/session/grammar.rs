//! What must be known of an agent's records to carry new ones onto a compacted copy.

use crate::format::json::{Json, Object};

/// What rebasing needs to know of an agent's records.
pub(crate) struct Grammar {
    /// The key of a record's id.
    pub id: &'static str,
    /// The keys that name other records, the parent first.
    pub links: &'static [&'static str],
    /// Whether a record is a message that the model is sent, on the main line.
    pub is_sent: fn(&Object<'_>) -> bool,
    /// Whether a record is the agent's own compaction, or takes turns back.
    pub cuts_history: fn(&Object<'_>) -> bool,
    /// The counts of the context that a record reports, and their total.
    pub usage: for<'a> fn(&Object<'a>) -> Option<(Json<'a>, usize)>,
    /// For a record that reports on the window, whether it says that the window overflowed.
    pub is_full: fn(&Object<'_>) -> Option<bool>,
}

impl Grammar {
    /// For records that do not refer to each other.
    pub const UNLINKED: Self = Self {
        id: "id",
        links: &[],
        is_sent: |_| true,
        cuts_history: |_| false,
        usage: |_| None,
        is_full: |_| None,
    };
}
