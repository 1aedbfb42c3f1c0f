//! What a decision to compact depends on, beyond the transcript and the config.

use jiff::Timestamp;

use crate::config::Trigger;
use crate::transcript::Block;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct CallOptions<'o> {
    /// The size that is compared with the target, where it is measured in another way than ours.
    pub size: Option<usize>,
    /// The size to land at by our count, so as to meet the target by that measure.
    pub aim: Option<usize>,
    pub now: Timestamp,
    /// The time of the last response or tool result, where the transcript tells it.
    pub last_activity: Option<Timestamp>,
    /// The fingerprints of the blocks that are marked for merging.
    pub marks: &'o [String],
    /// Triggers that do not fire this time, whatever the config says.
    pub muted: &'o [Trigger],
    /// How to get removed text back, for a new block to say. Empty without an archive.
    pub recall_line: &'o str,
}

impl CallOptions<'_> {
    pub fn is_marked(&self, block: &Block) -> bool {
        !self.marks.is_empty() && self.marks.contains(&block.fingerprint())
    }
}
