//! Files that hold more than one session, as `cat` makes them. An agent resumes only one.

use rustc_hash::FxHashSet;

use crate::format::json::Object;

/// Finds the record at which a second session starts.
#[derive(Default)]
pub(crate) struct Joints<'a> {
    /// The line of the first that was found.
    pub found: Option<usize>,
    /// The ids of the sessions that records so far have been part of.
    ids: FxHashSet<&'a str>,
    has_messages: bool,
}

impl<'a> Joints<'a> {
    pub fn add(&mut self, line: usize, fields: &Object<'a>) {
        let (id, opens) = match fields.kind() {
            "session" => (fields.raw("id"), true),
            "session_meta" => (fields.object("payload").raw("id"), true),
            // A resumed session goes on under a new id, but from a record of the old one.
            _ if fields.get("uuid").is_some() && !fields.is_true("isSidechain") => (
                fields.raw("sessionId"),
                fields.first_of(&["parentUuid", "logicalParentUuid"]).is_none(),
            ),
            _ => (None, false),
        };
        let is_new = id.is_some_and(|id| self.ids.insert(id));
        if self.has_messages && opens && is_new {
            self.found.get_or_insert(line);
        }
        self.has_messages |= matches!(fields.kind(), "assistant" | "message" | "response_item");
    }
}
