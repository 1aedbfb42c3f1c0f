//! When two transcripts hold the same response, as a session and its fork do.

use rustc_hash::FxHashSet;

use crate::format::chat_row;
use crate::text::shorten::gaps;
use crate::transcript::{Message, Part, PartKind, Role, Transcript};

type Hash = [u8; 16];

/// What tells the responses of one transcript from all others.
#[derive(Default)]
pub(crate) struct Responses {
    /// By turn.
    ids: Vec<ResponseId>,
    /// It has been compacted, so it no longer shows what its earlier responses saw.
    is_compacted: bool,
}

struct ResponseId {
    /// Of the tools, and of the response and all before it.
    whole: Hash,
    /// Of what a compaction leaves of it, back to the last call with a random id, if there is one.
    lasting: Option<Hash>,
    is_masked: bool,
}

/// The responses that some row already trains on.
#[derive(Default)]
pub(crate) struct Learnt {
    whole: FxHashSet<Hash>,
    lasting: FxHashSet<Hash>,
    /// Those of `lasting` that a compacted transcript gave.
    from_compacted: FxHashSet<Hash>,
}

impl Responses {
    pub fn of(transcript: &Transcript<'_>) -> Self {
        let (mut whole, mut lasting) = (blake3::Hasher::new(), None);
        add(&mut whole, &transcript.tools.as_ref().map(|tools| tools.get()).unwrap_or_default());
        let opening = transcript.messages().iter().find(|message| message.role() == Role::User);
        let opens_with_summary = opening.is_some_and(|message| message.is_meta);
        let mut responses = Self {
            ids: Vec::new(),
            is_compacted: opens_with_summary || !transcript.blocks.is_empty(),
        };
        for message in transcript.messages() {
            let is_response = message.role() == Role::Assistant;
            if is_response && has_random_id(message) {
                lasting = Some(blake3::Hasher::new());
            }
            whole.update(&[message.role() as u8]);
            for part in message.parts() {
                add_part(&mut whole, part, &part.text());
                match part.kind() {
                    PartKind::Result => responses.is_compacted |= gaps::has_marker(&part.text()),
                    PartKind::Reasoning => {}
                    _ => lasting
                        .iter_mut()
                        .for_each(|hasher| add_part(hasher, part, &part.own_text())),
                }
            }
            if is_response {
                let is_masked = chat_row::is_masked(message);
                responses.ids.push(ResponseId {
                    whole: hash(&whole),
                    lasting: lasting.as_ref().map(hash),
                    is_masked,
                });
            }
        }
        responses
    }

    /// The indices of the turns that a row may train on.
    pub fn unmasked(&self) -> impl Iterator<Item = usize> {
        (0..self.ids.len()).filter(|&turn| !self.ids[turn].is_masked)
    }
}

impl Learnt {
    /// The indices of the turns of `responses` that are among these.
    pub fn repeats_in(&self, responses: &Responses) -> Vec<usize> {
        let lasting = if responses.is_compacted { &self.lasting } else { &self.from_compacted };
        let is_repeat = |id: &ResponseId| {
            self.whole.contains(&id.whole) || id.lasting.is_some_and(|own| lasting.contains(&own))
        };
        (0..responses.ids.len()).filter(|&turn| is_repeat(&responses.ids[turn])).collect()
    }

    pub fn add(&mut self, responses: &Responses, turns: impl Iterator<Item = usize>) {
        for id in turns.filter_map(|turn| responses.ids.get(turn)) {
            self.whole.insert(id.whole);
            self.lasting.extend(id.lasting);
            self.from_compacted.extend(id.lasting.filter(|_| responses.is_compacted));
        }
    }
}

fn add_part(hasher: &mut blake3::Hasher, part: &Part<'_>, text: &str) {
    if !text.is_empty() || part.kind() != PartKind::Text {
        hasher.update(&[part.kind() as u8]);
        for piece in [part.call_id().unwrap_or_default(), &part.name.get(), text] {
            add(hasher, piece);
        }
    }
}

/// No text has the byte that ends each.
fn add(hasher: &mut blake3::Hasher, text: &str) {
    hasher.update(text.as_bytes()).update(&[0xff]);
}

fn hash(hasher: &blake3::Hasher) -> Hash {
    let mut hash = Hash::default();
    hasher.finalize_xof().fill(&mut hash);
    hash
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
    ids.any(|id| id.split(|letter: char| !letter.is_ascii_alphanumeric()).any(is_random))
}
