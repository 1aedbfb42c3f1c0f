//! Knowing a conversation by its texts alone. They outlast what agents do to the bytes: new ids,
//! other spacing, and more messages inside the same JSON value.

use blake3::{Hash, Hasher};

use crate::format::{Reading, Shape};

/// A hash of each text of a conversation, in order.
pub(super) struct Texts {
    /// Rows with different ids are different transcripts, while a session's id changes in a fork.
    row_id: String,
    pub hashes: Vec<Hash>,
}

impl Texts {
    pub fn of(reading: &Reading<'_>, shape: Shape) -> Self {
        let parts = reading.conversation.messages.iter().flat_map(|message| message.parts());
        let texts = parts.map(|part| part.text()).filter(|text| !text.trim().is_empty());
        Self {
            row_id: match &reading.id {
                Some(id) if shape == Shape::Row => id.clone(),
                _ => String::new(),
            },
            hashes: texts.map(|text| blake3::hash(text.as_bytes())).collect(),
        }
    }

    /// The fingerprint of the first text, of the first two, and so on.
    pub fn fingerprints(&self) -> impl Iterator<Item = String> {
        let mut hasher = Hasher::new();
        hasher.update(blake3::hash(self.row_id.as_bytes()).as_bytes());
        let next = move |text: &Hash| hasher.update(text.as_bytes()).finalize().to_string();
        self.hashes.iter().map(next)
    }

    /// The texts after the first `count`, if those have this `fingerprint`.
    pub fn after(&self, count: usize, fingerprint: &str) -> Option<&[Hash]> {
        let found = self.fingerprints().nth(count.checked_sub(1)?)?;
        if found == fingerprint { self.hashes.get(count..) } else { None }
    }
}
