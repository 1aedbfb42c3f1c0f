//! [`PieceCache`] remembers the token counts of the pieces that one thread has seen. It starts
//! empty and grows with use, so a short run touches little memory.

use std::collections::HashMap;
use std::hint::select_unpredictable;
use std::iter;

use super::layout::{PACKED_BYTES, Packed};
use super::window::PaddedWindow;

const FIRST_SLOTS: usize = 1 << 10;
const MOST_SLOTS: usize = 1 << 18;
/// Bounds the work for pieces whose hashes collide.
const MOST_PROBES: usize = 8;
const COUNT_SHIFT: u32 = 124;

const LONGEST_CACHED_PIECE: usize = 256;
const MOST_LONG_PIECES: usize = 1 << 15;

/// What counts a piece that the cache does not have.
pub(in crate::tokens) trait Merger {
    /// The number of tokens in the piece that is the first `length` bytes of `bytes`.
    fn count(&self, bytes: &[u8], length: usize) -> usize;
}

/// One cache serves one [`Merger`].
pub(in crate::tokens) struct PieceCache {
    /// A hash table with linear probing. A slot is zero, or a `Packed` piece under its count.
    slots: Vec<u128>,
    used_slots: usize,
    long_pieces: HashMap<Box<[u8]>, usize>,
}

impl PieceCache {
    pub fn new() -> Self {
        Self { slots: vec![0; FIRST_SLOTS], used_slots: 0, long_pieces: HashMap::new() }
    }

    /// The number of tokens in the piece that is the first `length` bytes of `bytes`.
    #[inline(always)]
    pub(super) fn count(&mut self, merger: &dyn Merger, bytes: &[u8], length: usize) -> usize {
        if length > PACKED_BYTES {
            return self.count_long(merger, bytes, length);
        }
        let piece = Packed::prefix(bytes, length);
        let slot = self.slots[self.first_slot(piece)];
        if piece_in(slot) == piece {
            count_in(slot)
        } else {
            self.count_displaced(merger, bytes, length)
        }
    }

    /// The number of tokens in the pieces of `window`, which end at the set bits of `ends`.
    ///
    /// The first loop does not branch on what it finds, so its waits for memory overlap.
    #[inline]
    pub(super) fn count_window(
        &mut self,
        merger: &dyn Merger,
        window: &PaddedWindow,
        ends: u64,
    ) -> usize {
        let (mut tokens, mut missed) = (0, 0u64);
        let mut start = 0;
        for end in set_bits(ends) {
            // The length of a long piece spills into the top bits, so it matches no slot.
            let piece = Packed::prefix(&window[start..], end - start);
            let slot = self.slots[self.first_slot(piece)];
            let found = piece_in(slot) == piece;
            tokens += select_unpredictable(found, count_in(slot), 0);
            missed |= u64::from(!found) << start;
            start = end;
        }
        for start in set_bits(missed) {
            let length = 1 + (ends >> start >> 1).trailing_zeros() as usize;
            tokens += self.count(merger, &window[start..], length);
        }
        tokens
    }

    #[inline(never)]
    fn count_displaced(&mut self, merger: &dyn Merger, bytes: &[u8], length: usize) -> usize {
        let piece = Packed::prefix(bytes, length);
        let index = self.slot_for(piece);
        let slot = self.slots[index];
        if piece_in(slot) == piece {
            return count_in(slot);
        }
        let count = merger.count(bytes, length);
        self.slots[index] = piece.0 | (count as u128) << COUNT_SHIFT;
        self.used_slots += usize::from(slot == 0);
        if self.used_slots > self.slots.len() / 2 {
            self.make_room();
        }
        count
    }

    #[inline(never)]
    fn count_long(&mut self, merger: &dyn Merger, bytes: &[u8], length: usize) -> usize {
        if length > LONGEST_CACHED_PIECE {
            return merger.count(bytes, length);
        }
        let piece = &bytes[..length];
        if let Some(&count) = self.long_pieces.get(piece) {
            return count;
        }
        if self.long_pieces.len() >= MOST_LONG_PIECES {
            self.long_pieces.clear();
        }
        let count = merger.count(bytes, length);
        self.long_pieces.insert(piece.into(), count);
        count
    }

    #[inline(always)]
    fn first_slot(&self, piece: Packed) -> usize {
        (piece.hash() >> 32) as usize & (self.slots.len() - 1)
    }

    /// The slot that holds `piece`, else a free one, else one to overwrite.
    fn slot_for(&self, piece: Packed) -> usize {
        let mut index = self.first_slot(piece);
        for _ in 1..MOST_PROBES {
            if self.slots[index] == 0 || piece_in(self.slots[index]) == piece {
                break;
            }
            index = (index + 1) & (self.slots.len() - 1);
        }
        index
    }

    /// Grows the table, or at its full size starts afresh: common pieces soon come back.
    #[cold]
    fn make_room(&mut self) {
        if self.slots.len() >= MOST_SLOTS {
            self.slots.fill(0);
            self.used_slots = 0;
            return;
        }
        let larger = vec![0; self.slots.len() * 2];
        for slot in std::mem::replace(&mut self.slots, larger) {
            if slot != 0 {
                let index = self.slot_for(piece_in(slot));
                self.slots[index] = slot;
            }
        }
    }
}

fn set_bits(mut mask: u64) -> impl Iterator<Item = usize> {
    iter::from_fn(move || {
        let lowest = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lowest
    })
}

fn piece_in(slot: u128) -> Packed {
    Packed(slot & ((1 << COUNT_SHIFT) - 1))
}

fn count_in(slot: u128) -> usize {
    (slot >> COUNT_SHIFT) as usize
}
