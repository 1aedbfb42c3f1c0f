//! [`Vocabulary`] finds the rank of a token in the tables that `build.rs` made. They are part of
//! the executable, so only the pages that a text needs are ever loaded.

use super::layout::{
    FILTER_WORDS, LONGEST_TOKEN, NO_RANK, PACKED_BYTES, Packed, SLOT_COUNT, TokenHash,
    byte_pair_index,
};

/// All tables but `spellings` hold little-endian `u32`s.
pub(super) struct Vocabulary {
    /// Turns away most strings that are no token. Unlike `slots`, it stays in the CPU's cache.
    filter: &'static [u8; FILTER_WORDS * 4],
    /// A hash table with linear probing, for tokens of three bytes or more.
    slots: &'static [u8; SLOT_COUNT * 4],
    /// The rank of every pair of bytes. Each merge starts with these.
    byte_pairs: &'static [u8; 4 << 16],
    /// Each token's length in one byte, then its bytes.
    spellings: &'static [u8],
}

macro_rules! embedded {
    ($encoding:literal) => {
        Vocabulary {
            filter: include_bytes!(concat!(env!("OUT_DIR"), "/", $encoding, ".filter")),
            slots: include_bytes!(concat!(env!("OUT_DIR"), "/", $encoding, ".slots")),
            byte_pairs: include_bytes!(concat!(env!("OUT_DIR"), "/", $encoding, ".byte_pairs")),
            spellings: include_bytes!(concat!(env!("OUT_DIR"), "/", $encoding, ".spellings")),
        }
    };
}

pub(super) static O200K: Vocabulary = embedded!("o200k_base");
pub(super) static CL100K: Vocabulary = embedded!("cl100k_base");

impl Vocabulary {
    /// The rank of a two-byte token, or `NO_RANK`.
    #[inline]
    pub(super) fn rank_of_pair(&self, first: u8, second: u8) -> u32 {
        entry(self.byte_pairs, byte_pair_index(first, second))
    }

    /// The rank of the first `length` bytes of `bytes`, or `NO_RANK`. `length` is at least 3.
    #[inline]
    pub(super) fn rank_of_prefix(&self, bytes: &[u8], length: usize) -> u32 {
        if length <= PACKED_BYTES {
            let packed = Packed::prefix(bytes, length);
            self.find(TokenHash(packed.hash()), length, |spelling| {
                Packed::prefix(spelling, length) == packed
            })
        } else if length <= LONGEST_TOKEN {
            let token = &bytes[..length];
            self.find(TokenHash::of(token), length, |spelling| spelling.starts_with(token))
        } else {
            NO_RANK
        }
    }

    /// `matches` is given the spellings from a candidate's first byte on.
    #[inline]
    fn find(&self, hash: TokenHash, length: usize, matches: impl Fn(&[u8]) -> bool) -> u32 {
        if entry(self.filter, hash.filter_word()) & hash.filter_bits() != hash.filter_bits() {
            return NO_RANK;
        }
        let mut index = hash.first_slot();
        loop {
            let slot = entry(self.slots, index);
            if slot & !NO_RANK == hash.tag() {
                let rank = slot & NO_RANK;
                if let Some((&stored_length, spelling)) =
                    self.spellings[rank as usize..].split_first()
                    && usize::from(stored_length) == length
                    && matches(spelling)
                {
                    return rank;
                }
            } else if slot == 0 {
                return NO_RANK;
            }
            index = (index + 1) % SLOT_COUNT;
        }
    }
}

#[inline(always)]
fn entry(table: &[u8], index: usize) -> u32 {
    u32::from_le_bytes(table.as_chunks().0[index])
}
