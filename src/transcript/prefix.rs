//! How much of the start of a transcript an edit leaves alone, and a provider can keep cached.

use super::{Message, Part, Transcript};
use crate::text::shared_bytes;

impl Transcript<'_> {
    /// The tokens with which both this transcript and its `edited` messages begin. No message
    /// before `first_edit` differs.
    pub(crate) fn stable_prefix(&self, edited: &[Message<'_>], first_edit: usize) -> usize {
        let untouched = self.messages.iter().take(first_edit).map(Message::tokens);
        let mut tokens = self.outside_tokens + untouched.sum::<usize>();
        for (old, new) in self.messages.iter().zip(edited).skip(first_edit) {
            if old.role != new.role {
                break;
            }
            let pairs = || old.parts.iter().zip(&new.parts);
            let same = pairs().take_while(|(old, new)| is_same(old, new)).count();
            if same == old.parts.len() && same == new.parts.len() {
                tokens += old.tokens();
                continue;
            }
            tokens += old.parts[..same].iter().map(Part::tokens).sum::<usize>();
            if let Some((old, new)) = pairs().nth(same).filter(|(old, new)| is_alike(old, new)) {
                let text = old.text();
                let shared = &text[..shared_bytes(text.chars(), new.text().chars())];
                tokens += self.counter.count(shared).min(old.tokens());
            }
            break;
        }
        tokens
    }
}

fn is_alike(old: &Part<'_>, new: &Part<'_>) -> bool {
    old.kind == new.kind && old.ids == new.ids
}

fn is_same(old: &Part<'_>, new: &Part<'_>) -> bool {
    is_alike(old, new) && old.attachments.len() == new.attachments.len() && old.text() == new.text()
}
