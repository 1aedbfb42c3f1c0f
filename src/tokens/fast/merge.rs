//! Byte-pair merging. It starts from single bytes, and joins the neighbours that
//! make the token of lowest rank, leftmost first, until no two make a token. A short piece keeps
//! its candidates on the stack, and a long one in a [`Tournament`].

use super::cache::Merger;
use super::layout::NO_RANK;
use super::vocabulary::Vocabulary;

/// One bit of a `u64` marks each boundary of a short piece, its end included.
const SHORT_PIECE: usize = 63;

impl Merger for Vocabulary {
    fn count(&self, bytes: &[u8], length: usize) -> usize {
        match length {
            0 | 1 => length,
            2 => 1 + usize::from(self.rank_of_pair(bytes[0], bytes[1]) == NO_RANK),
            _ if self.rank_of_prefix(bytes, length) != NO_RANK => 1,
            3..16 => merge_short::<16>(self, bytes, length),
            16..32 => merge_short::<32>(self, bytes, length),
            32..=SHORT_PIECE => merge_short::<64>(self, bytes, length),
            _ => merge_long(self, bytes, length),
        }
    }
}

/// `CAPACITY` exceeds `length`. As a constant, it lets the search for the minimum run without
/// branches.
fn merge_short<const CAPACITY: usize>(
    vocabulary: &Vocabulary,
    bytes: &[u8],
    length: usize,
) -> usize {
    // Ordered by rank, then by position.
    let candidate = |rank: u32, start: usize| rank << 8 | start as u32;
    let none = candidate(NO_RANK, 0);
    let mut candidates = [none; CAPACITY];
    for (start, pair) in bytes[..length].windows(2).enumerate() {
        candidates[start] = candidate(vocabulary.rank_of_pair(pair[0], pair[1]), start);
    }

    let mut boundaries = u64::MAX >> (SHORT_PIECE - length);
    let next =
        |boundaries: u64, at: usize| at + 1 + (boundaries >> at >> 1).trailing_zeros() as usize;
    let spanning = |start: usize, end: usize| {
        candidate(vocabulary.rank_of_prefix(&bytes[start..], end - start), start)
    };
    loop {
        let best = candidates.iter().copied().fold(none, u32::min);
        if best >= none {
            return boundaries.count_ones() as usize - 1;
        }
        let start = (best & 0xff) as usize;
        let middle = next(boundaries, start);
        let end = next(boundaries, middle);
        boundaries ^= 1 << middle;
        candidates[middle] = none;
        candidates[start] =
            if end < length { spanning(start, next(boundaries, end)) } else { none };
        if let Some(previous) = (boundaries & ((1 << start) - 1)).checked_ilog2() {
            candidates[previous as usize] = spanning(previous as usize, end);
        }
    }
}

fn merge_long(vocabulary: &Vocabulary, bytes: &[u8], length: usize) -> usize {
    let pair_ranks =
        bytes[..length].windows(2).map(|pair| vocabulary.rank_of_pair(pair[0], pair[1]));
    let mut candidates = Tournament::new(length, pair_ranks);
    // Each token's width is kept at its first and its last byte, to step either way.
    let mut widths = vec![1u8; length];
    let rank = |start: usize, end: usize| vocabulary.rank_of_prefix(&bytes[start..], end - start);

    let mut tokens = length;
    while let Some(start) = candidates.winner() {
        let middle = start + usize::from(widths[start]);
        let end = middle + usize::from(widths[middle]);
        widths[start] = (end - start) as u8;
        widths[end - 1] = (end - start) as u8;
        tokens -= 1;

        let with_next =
            widths.get(end).map_or(NO_RANK, |&next| rank(start, end + usize::from(next)));
        if start > 0 {
            let previous = start - usize::from(widths[start - 1]);
            candidates.set(previous, rank(previous, end));
        }
        candidates.set(middle, NO_RANK);
        candidates.set(start, with_next);
    }
    tokens
}

/// A binary tree over positions, in which each node holds the lower of its two children. Unlike
/// a heap it keeps no stale entries, and neighbouring positions share their cache lines.
struct Tournament {
    /// The root is at 1, and the leaves fill the second half.
    nodes: Vec<u64>,
}

impl Tournament {
    const POSITION_BITS: u32 = NO_RANK.leading_zeros() + 32;
    const NONE: u64 = Self::entry(0, NO_RANK);

    const fn entry(position: usize, rank: u32) -> u64 {
        (rank as u64) << Self::POSITION_BITS | position as u64
    }

    fn new(positions: usize, ranks: impl Iterator<Item = u32>) -> Self {
        let mut nodes = vec![Self::NONE; 2 * positions];
        for (position, rank) in ranks.enumerate() {
            nodes[positions + position] = Self::entry(position, rank);
        }
        for node in (1..positions).rev() {
            nodes[node] = nodes[2 * node].min(nodes[2 * node + 1]);
        }
        Self { nodes }
    }

    /// The leftmost position of the lowest rank.
    fn winner(&self) -> Option<usize> {
        let root = self.nodes[1];
        (root < Self::NONE).then_some((root % (1 << Self::POSITION_BITS)) as usize)
    }

    fn set(&mut self, position: usize, rank: u32) {
        let mut node = self.nodes.len() / 2 + position;
        let mut lowest = Self::entry(position, rank);
        while node > 0 && self.nodes[node] != lowest {
            self.nodes[node] = lowest;
            lowest = lowest.min(self.nodes[node ^ 1]);
            node /= 2;
        }
    }
}
