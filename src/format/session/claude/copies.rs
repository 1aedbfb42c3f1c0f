//! What a plugin's compaction leaves after its boundary: copies of the records that it kept, and
//! the ones that it wrote.

use super::branch::Kind;
use crate::format::json::Object;
use crate::format::session::shared::Tree;

/// It is shown each record, in the order of the file.
#[derive(Default)]
pub(super) struct Copies<'a> {
    /// The entry of the last boundary, and whether all messages since are of its compaction.
    boundary: usize,
    follows_boundary: bool,
    previous: Option<&'a str>,
}

impl<'a> Copies<'a> {
    /// The true parent of the record at `entry`, and whether it repeats earlier ones.
    pub fn place(
        &mut self,
        fields: &Object<'a>,
        kind: Kind,
        tree: &Tree<'a>,
        entry: usize,
    ) -> (Option<&'a str>, bool) {
        let Some(id) = fields.raw("uuid") else { return (fields.raw("parentUuid"), false) };
        let previous = self.previous.replace(id);
        let mut parent = fields.raw("parentUuid");
        match kind {
            Kind::Boundary => (self.boundary, self.follows_boundary) = (entry, true),
            _ if !self.follows_boundary => {}
            Kind::User | Kind::Assistant => {
                let is_copy = fields.get("copyOf").is_some();
                self.follows_boundary = is_copy || fields.raw("rowSource") == Some("hook");
                // The copy of a result still hangs from the original of its call.
                let above = parent.and_then(|parent| tree.find(parent));
                if is_copy && above.is_some_and(|above| above < self.boundary) {
                    parent = previous;
                }
            }
            _ => {}
        }
        (parent, self.follows_boundary && kind != Kind::Boundary)
    }
}
