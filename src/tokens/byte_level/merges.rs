//! Byte-pair merging by a file's list. Unlike tiktoken, it ranks each pair, and not what the pair
//! makes, so two neighbours may spell a token and still stay apart.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::file::Model;
use crate::tokens::fast::Merger;

pub(super) struct Merges {
    byte_ids: [Option<u32>; 256],
    /// For the ids of a pair, its rank and the id that it makes.
    pairs: FxHashMap<(u32, u32), (u32, u32)>,
    /// Pieces that are one token without merging.
    whole: FxHashSet<Box<[u8]>>,
}

/// A token of a piece, in a linked list. One that has been merged away has no next.
#[derive(Clone, Copy)]
struct Link {
    id: u32,
    previous: usize,
    next: usize,
}

const NOWHERE: usize = usize::MAX;

impl Merges {
    pub fn new(model: &Model<'_>) -> Option<Self> {
        let ids = &model.vocab;
        let alphabet = alphabet();
        let byte_ids = alphabet.map(|letter| ids.get(&*letter.to_string()).copied());
        if !model.is_plain_bpe() || (byte_ids.contains(&None) && !model.drops_unknown_bytes()) {
            return None;
        }
        let mut pairs = FxHashMap::default();
        let mut joined = String::new();
        let mut rank = 0;
        pairs.reserve(ids.len());
        model.each_merge(|left, right| {
            joined.clear();
            joined.extend([left, right]);
            pairs.insert((*ids.get(left)?, *ids.get(right)?), (rank, *ids.get(&*joined)?));
            rank += 1;
            Some(())
        })?;
        let mut whole = FxHashSet::default();
        if model.ignore_merges == Some(true) {
            let bytes: FxHashMap<char, u8> = alphabet.into_iter().zip(0..=u8::MAX).collect();
            for token in ids.keys() {
                let piece: Option<Box<[u8]>> =
                    token.0.chars().map(|letter| bytes.get(&letter).copied()).collect();
                whole.extend(piece);
            }
        }
        Some(Self { byte_ids, pairs, whole })
    }
}

impl Merger for Merges {
    fn count(&self, bytes: &[u8], length: usize) -> usize {
        let piece = &bytes[..length];
        if self.whole.contains(piece) {
            return 1;
        }
        let ids = piece.iter().filter_map(|&byte| self.byte_ids[usize::from(byte)]);
        let link = |(at, id): (usize, u32)| Link { id, previous: at.wrapping_sub(1), next: at + 1 };
        let mut links = Vec::from_iter(ids.enumerate().map(link));
        let candidate = |links: &[Link], at: usize| {
            let left = links.get(at)?;
            let &(rank, id) = self.pairs.get(&(left.id, links.get(left.next)?.id))?;
            Some(Reverse((rank, at, id)))
        };
        let mut queue =
            BinaryHeap::from_iter((0..links.len()).filter_map(|at| candidate(&links, at)));
        let mut tokens = links.len();
        while let Some(best @ Reverse((_, at, id))) = queue.pop() {
            if candidate(&links, at) != Some(best) {
                continue;
            }
            let right = links[at].next;
            let next = std::mem::replace(&mut links[right].next, NOWHERE);
            links[at].id = id;
            links[at].next = next;
            if let Some(next) = links.get_mut(next) {
                next.previous = at;
            }
            tokens -= 1;
            queue.extend(
                [links[at].previous, at].into_iter().filter_map(|at| candidate(&links, at)),
            );
        }
        tokens
    }
}

/// The character that stands for each byte: itself if that is visible, or else the next from U+0100.
fn alphabet() -> [char; 256] {
    let mut spare = '\u{100}'..;
    std::array::from_fn(|byte| match byte as u8 {
        visible @ (b'!'..=b'~' | 0xa1..=0xac | 0xae..) => char::from(visible),
        _ => spare.next().unwrap_or_default(),
    })
}
