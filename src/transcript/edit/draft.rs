//! A plan, resolved: what becomes of each message, and the exact size of the result.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::transcript::{Message, Part, PartKind, Replacement, Role, Text, Transcript};

#[derive(Clone, Debug, Default)]
pub(crate) struct Draft {
    /// By index. A message that is not here is copied. Those that only go share one edit, since
    /// they are nearly all of a huge session.
    pub messages: BTreeMap<usize, Arc<MessageEdit>>,
    /// The messages that leave their place for the end of the list.
    pub moved_to_end: Vec<usize>,
    /// The messages from this one on were written after the edits, and refer to their result.
    pub later_from: Option<usize>,
    pub tokens: usize,
    pub edits: Vec<Edit>,
    pub warnings: Vec<String>,
}

/// What becomes of one message.
#[derive(Clone, Debug, Default)]
pub(crate) struct MessageEdit {
    /// The text of a new user message that stands before this one.
    pub inserted_before: Option<String>,
    /// The messages that leave their place to stand before this one, after any new message.
    pub moved_before: Vec<usize>,
    pub is_removed: bool,
    /// It is removed from here, and stands later in the list.
    pub is_moved: bool,
    /// By the index of the part.
    pub parts: BTreeMap<usize, Change>,
    /// A new first text part. Only a message whose content is a list gets one.
    pub prepended: Option<String>,
    /// A new last text part, likewise.
    pub appended: Option<String>,
}

/// What becomes of one part.
#[derive(Clone, Debug)]
pub(crate) enum Change {
    Rewrite(Arc<Replacement>),
    Remove,
    /// A text part takes its place, so that the message is not left empty.
    Marker(&'static str),
}

/// What became of a range of the original messages.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Edit {
    /// The indices, from 0, of the first and the last message.
    pub messages: [usize; 2],
    /// The numbers of their first and last turn; 0 is the preamble.
    pub turns: [usize; 2],
    /// What was done.
    pub action: EditAction,
    /// The tokens that this gave; negative where text was added.
    pub tokens: i64,
    /// The block that stands for folded messages.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub block: Option<String>,
}

/// What was done to a range of messages.
#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum EditAction {
    /// Removed, and named by a block.
    Folded,
    /// Kept with less text.
    Shortened,
    /// Kept without signed reasoning that an earlier edit invalidated.
    ReasoningRemoved,
    /// Moved into the user message before the fold.
    Joined,
    /// A block or a marker was added to this message, or in front of it.
    BlockAdded,
    /// An earlier block in this message was merged or shrunk.
    BlockMerged,
}

impl MessageEdit {
    pub fn removal() -> Arc<Self> {
        Arc::new(Self { is_removed: true, ..Self::default() })
    }
}

impl Draft {
    pub fn unchanged(transcript: &Transcript<'_>) -> Self {
        Self { tokens: transcript.tokens(), ..Self::default() }
    }

    pub fn is_unchanged(&self) -> bool {
        self.messages.is_empty()
    }

    /// Whether `message` is gone from its place.
    pub fn removes(&self, message: usize) -> bool {
        self.messages.get(&message).is_some_and(|edit| edit.is_removed)
    }

    /// The messages of the result, for a caller that has no format to write.
    pub fn to_messages<'a>(&self, transcript: &Transcript<'a>) -> Vec<Message<'a>> {
        let text_part = |text: &str| Part::new(PartKind::Text, owned(text));
        let mut messages = Vec::new();
        for (index, original) in transcript.messages().iter().enumerate() {
            let Some(edit) = self.messages.get(&index) else {
                messages.push(original.clone());
                continue;
            };
            let inserted = edit.inserted_before.clone();
            messages.extend(inserted.map(|text| Message::new(Role::User).with_text(text)));
            messages.extend(
                edit.moved_before.iter().map(|&moved| transcript.messages()[moved].clone()),
            );
            if edit.is_removed {
                continue;
            }
            let kept = original.parts.iter().enumerate().filter_map(|(index, part)| {
                match edit.parts.get(&index) {
                    None => Some(part.clone()),
                    Some(Change::Remove) => None,
                    Some(Change::Marker(marker)) => Some(text_part(marker)),
                    Some(Change::Rewrite(replacement)) => Some(rewritten(part, replacement)),
                }
            });
            let parts = edit.prepended.as_deref().map(text_part).into_iter().chain(kept);
            let parts = parts.chain(edit.appended.as_deref().map(text_part));
            messages.push(original.with_parts(parts.collect()));
        }
        messages
            .extend(self.moved_to_end.iter().map(|&moved| transcript.messages()[moved].clone()));
        messages
    }
}

fn rewritten<'a>(part: &Part<'a>, replacement: &Replacement) -> Part<'a> {
    let mut part = part.clone();
    part.text = owned(&replacement.text);
    if replacement.drops_attachments {
        part.attachments = Box::default();
    }
    part
}

fn owned(text: &str) -> Text<'static> {
    Text::Plain(Cow::Owned(text.to_owned()))
}
