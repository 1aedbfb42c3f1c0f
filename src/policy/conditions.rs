//! What a decision to compact depends on, beyond the transcript and the config.

use jiff::Timestamp;

use crate::config::Trigger;
use crate::transcript::Block;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Conditions<'c> {
    pub now: Timestamp,
    /// The fingerprints of the blocks that are marked for merging.
    pub marks: &'c [String],
    /// Triggers that do not fire this time, whatever the config says.
    pub muted: &'c [Trigger],
}

impl Conditions<'_> {
    pub fn is_marked(&self, block: &Block) -> bool {
        !self.marks.is_empty() && self.marks.contains(&block.fingerprint())
    }
}
