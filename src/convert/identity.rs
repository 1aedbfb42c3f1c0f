//! When two transcripts hold the same response, as a session and its fork do.

use crate::transcript::{Message, Part, PartKind, Role, Transcript};

pub(crate) type ResponseId = [u8; 16];

/// An id for the response of each turn. It stands for the response and all before it, back to the
/// last call with a random id. That is enough by itself, and a fork may have compacted the rest.
pub(crate) fn response_ids(transcript: &Transcript<'_>) -> Vec<ResponseId> {
    let (mut hasher, mut ids, mut is_anchored) = (blake3::Hasher::new(), Vec::new(), false);
    for message in transcript.messages() {
        if message.role() == Role::Assistant && has_random_id(message) {
            hasher.reset();
            is_anchored = true;
        }
        // A fork may have lost its reasoning, and the most of its outputs.
        let counts = |part: &&Part<'_>| {
            part.kind() != PartKind::Reasoning && !(is_anchored && part.kind() == PartKind::Result)
        };
        for part in message.parts().iter().filter(counts) {
            for text in [part.call_id().unwrap_or_default(), &part.name.get(), &part.own_text()] {
                hasher.update(text.as_bytes());
            }
        }
        hasher.update(&[0xff]);
        if message.role() == Role::Assistant {
            let mut id = ResponseId::default();
            hasher.finalize_xof().fill(&mut id);
            ids.push(id);
        }
    }
    ids
}

fn has_random_id(response: &Message<'_>) -> bool {
    let is_random = |run: &str| {
        let mut letters = Vec::from(run);
        letters.sort_unstable();
        letters.dedup();
        run.len() >= 12 && letters.len() >= 8
    };
    // Some providers number their calls, as in `functions.read:3`.
    let mut ids = response.parts().iter().filter_map(Part::call_id).filter(|id| !id.contains(':'));
    ids.any(|id| id.split(|it: char| !it.is_ascii_alphanumeric()).any(is_random))
}
