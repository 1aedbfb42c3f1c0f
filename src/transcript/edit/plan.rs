//! The edits that a stage proposes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use crate::tokens::TokenCounter;
use crate::transcript::block::Body;
use crate::transcript::{Part, PartId};

/// Edits against a transcript. A plan owns its data, so making one cannot damage the original.
/// A stage starts from [`Context::plan`](crate::Context::plan).
#[derive(Clone, Debug)]
pub struct Plan {
    pub(crate) replaced: BTreeMap<PartId, Arc<Replacement>>,
    /// Users' parts with less of what was pasted. Only the layout makes these.
    pub(crate) pastes: BTreeMap<PartId, Arc<Replacement>>,
    pub(crate) folded: BTreeSet<usize>,
    /// The system messages that stay when their turn is folded.
    pub(crate) kept_instructions: BTreeSet<usize>,
    pub(crate) block: Body,
    pub(crate) merges: Vec<Merge>,
    /// The new block takes the place of all earlier ones.
    pub(crate) absorbs_blocks: bool,
    /// Where the latest prompt stands among the folded turns, those before it get a block of their
    /// own, so that the prompt stays below what it answers.
    pub(crate) divides_block: bool,
    /// Two prompts that a fold brings together may become one message.
    pub(crate) joins_prompts: bool,
    /// The turns whose prompts never move, since a pin is found again only in its own turn.
    pub(crate) pinned: BTreeSet<usize>,
}

/// Earlier blocks that become one, where the first of them stands.
#[derive(Clone, Debug)]
pub(crate) struct Merge {
    /// Indices into the transcript's blocks, ascending.
    pub blocks: Vec<usize>,
    pub body: Body,
}

/// The new text of a part. It remembers its count, since a stage measures many similar plans.
#[derive(Debug, Default)]
pub(crate) struct Replacement {
    pub text: String,
    pub drops_attachments: bool,
    /// It is known to be JSON in the shape of the output that it replaces.
    pub is_data: bool,
    tokens: OnceLock<usize>,
}

impl Replacement {
    pub fn new(text: String) -> Arc<Self> {
        Arc::new(Self { text, ..Self::default() })
    }

    pub fn of_data(json: String) -> Arc<Self> {
        Arc::new(Self { text: json, is_data: true, ..Self::default() })
    }

    /// `tokens` must be the count of `text` as a whole.
    pub fn counted(text: String, tokens: usize, drops_attachments: bool) -> Arc<Self> {
        Arc::new(Self { text, drops_attachments, is_data: false, tokens: OnceLock::from(tokens) })
    }

    /// The size of `part` once it has this text.
    pub fn size(&self, part: &Part<'_>, counter: &dyn TokenCounter) -> usize {
        let attachments = if self.drops_attachments { 0 } else { part.attachment_tokens() };
        attachments + self.tokens.get_or_init(|| counter.count(&self.text))
    }
}

impl Plan {
    pub(crate) fn empty() -> Self {
        Self {
            replaced: BTreeMap::new(),
            pastes: BTreeMap::new(),
            folded: BTreeSet::new(),
            kept_instructions: BTreeSet::new(),
            block: Body::default(),
            merges: Vec::new(),
            absorbs_blocks: false,
            divides_block: false,
            joins_prompts: false,
            pinned: BTreeSet::new(),
        }
    }

    /// Replaces the text of a tool output. For replay, an assistant's prose and its unsigned
    /// reasoning can be replaced too. Any other part makes the plan invalid. An output that is a
    /// JSON object or list stays one: if `text` is not, the value is cut as far as it can be.
    pub fn shorten(&mut self, part: PartId, text: impl Into<String>) {
        self.replaced.insert(part, Replacement::new(text.into()));
    }

    /// Removes the turns with these indices, and leaves one block for them all. The latest prompt
    /// and system messages stay, and so does a turn at an edge whose removal would break the
    /// order of roles.
    pub fn fold(&mut self, turns: impl IntoIterator<Item = usize>) {
        self.folded.extend(turns);
    }

    /// Sets the text of the block that stands for the folded turns.
    pub fn summarize(&mut self, text: impl Into<String>) {
        self.block.summary = text.into();
    }
}
