//! What `build.rs` and the counter must agree on: the character [`class`] flags, the [`Packed`]
//! form of a short byte string, and the [`TokenHash`] that places a token in the vocabulary.

/// Flags that say which parts of the split patterns a character matches.
pub mod class {
    /// Can stand in the leading, upper-case part of an o200k word. Caseless letters and
    /// combining marks are both `UPPER` and `LOWER`.
    pub const UPPER: u8 = 1;
    /// Can stand in the trailing, lower-case part of an o200k word.
    pub const LOWER: u8 = 1 << 1;
    pub const LETTER: u8 = 1 << 2;
    pub const NUMBER: u8 = 1 << 3;
    /// Whitespace other than CR and LF.
    pub const BLANK: u8 = 1 << 4;
    /// CR or LF.
    pub const NEWLINE: u8 = 1 << 5;
    /// No letter, number or whitespace. Includes combining marks.
    pub const SYMBOL: u8 = 1 << 6;
}

/// Code points in one block of the class table. Equal blocks are stored once.
pub const CLASS_BLOCK: usize = 256;

/// The length in bytes that no token exceeds.
pub const LONGEST_TOKEN: usize = 128;

/// Above every real rank, and also the mask for the rank in a slot.
///
/// Merging only compares ranks, so a token's rank here is the offset of its spelling: those are
/// in the same order, and it saves a table.
pub const NO_RANK: u32 = (1 << 21) - 1;

/// The size of the vocabulary's hash table. A slot holds a tag and a rank, or zero.
pub const SLOT_COUNT: usize = 1 << 18;

/// The size of the vocabulary's Bloom filter, in `u32`s.
pub const FILTER_WORDS: usize = 1 << 16;

/// The most bytes that a [`Packed`] holds.
pub const PACKED_BYTES: usize = 15;

/// Where a two-byte token's rank is in the table of byte pairs.
pub fn byte_pair_index(first: u8, second: u8) -> usize {
    usize::from(first) << 8 | usize::from(second)
}

/// Up to 15 bytes and their length in one integer, which compares and hashes without a loop.
/// The top four bits are zero.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Packed(pub u128);

impl Packed {
    /// Packs the first `length` bytes of `bytes`. It is quickest when 16 bytes can be read.
    #[inline(always)]
    pub fn prefix(bytes: &[u8], length: usize) -> Self {
        static MASKS: [u128; PACKED_BYTES + 1] = {
            let mut masks = [0; PACKED_BYTES + 1];
            let mut length = 0;
            while length <= PACKED_BYTES {
                masks[length] = (1 << (8 * length)) - 1;
                length += 1;
            }
            masks
        };
        let loaded = match bytes.first_chunk() {
            Some(chunk) => u128::from_le_bytes(*chunk),
            None => load_short(bytes),
        };
        Self(loaded & MASKS[length & PACKED_BYTES] | (length as u128) << 120)
    }

    #[inline(always)]
    pub fn hash(self) -> u64 {
        let low = self.0 as u64 ^ 0x9e37_79b9_7f4a_7c15;
        let high = (self.0 >> 64) as u64 ^ 0xd1b5_4a32_d192_ed03;
        let product = u128::from(low) * u128::from(high);
        product as u64 ^ (product >> 64) as u64
    }
}

/// Reads fewer than 16 bytes with two overlapping loads, which is quicker than a copy.
fn load_short(bytes: &[u8]) -> u128 {
    let length = bytes.len();
    if let (Some(first), Some(last)) = (bytes.first_chunk(), bytes.last_chunk()) {
        let (first, last) = (u64::from_le_bytes(*first), u64::from_le_bytes(*last));
        u128::from(first) | u128::from(last) << (8 * (length - 8))
    } else if let (Some(first), Some(last)) = (bytes.first_chunk(), bytes.last_chunk()) {
        let (first, last) = (u32::from_le_bytes(*first), u32::from_le_bytes(*last));
        u128::from(u64::from(first) | u64::from(last) << (8 * (length - 4)))
    } else {
        bytes.iter().rfold(0, |loaded, &byte| loaded << 8 | u128::from(byte))
    }
}

/// The hash of a token's bytes, which places it in the filter and among the slots.
#[derive(Clone, Copy)]
pub struct TokenHash(pub u64);

impl TokenHash {
    /// For a token that fits a [`Packed`], this is the hash of that.
    pub fn of(token: &[u8]) -> Self {
        let chunk_hashes =
            token.chunks(PACKED_BYTES).map(|chunk| Packed::prefix(chunk, chunk.len()).hash());
        Self(chunk_hashes.fold(0, |hash, next| hash.rotate_left(23) ^ next))
    }

    pub fn filter_word(self) -> usize {
        self.first_slot() % FILTER_WORDS
    }

    pub fn filter_bits(self) -> u32 {
        1 << (self.0 & 31) | 1 << (self.0 >> 5 & 31) | 1 << (self.0 >> 10 & 31)
    }

    pub fn first_slot(self) -> usize {
        (self.0 >> 32) as usize % SLOT_COUNT
    }

    /// Never zero, so that no token's slot looks empty.
    pub fn tag(self) -> u32 {
        self.0 as u32 & !NO_RANK | 1 << 31
    }
}
