//! Whether the last turn of a growing transcript is still under way.

use crate::transcript::{Message, Part, PartId, PartKind, Role, Transcript};

impl Transcript<'_> {
    /// The index of the last response, if it waits for a result or has only reasoned so far.
    /// A prompt or a closing message after it shows that nothing more will come.
    pub(crate) fn unfinished_response(&self) -> Option<usize> {
        let index = self.messages.iter().rposition(|message| message.role == Role::Assistant)?;
        let (response, later) = self.messages[index..].split_first()?;
        let is_closing = |message: &Message<'_>| {
            message.has(PartKind::Submission) || (message.is_prompt() && !message.is_answer())
        };
        let is_open = |(at, call): (PartId, &Part<'_>)| {
            let answers = |result: &Part<'_>| {
                result.call == Some(at) || call.ids.iter().any(|id| result.ids.contains(id))
            };
            call.kind == PartKind::Call && !later.iter().flat_map(Message::parts).any(answers)
        };
        let is_reasoning = response.parts.iter().all(|part| part.kind == PartKind::Reasoning)
            && response.has(PartKind::Reasoning);
        let is_unfinished = is_reasoning || self.parts(index..index + 1).any(is_open);
        (is_unfinished && !later.iter().any(is_closing)).then_some(index)
    }
}
