//! Candidates in the order of their rank. Equal ranks are ordered too, so every run is the same.

use std::collections::BinaryHeap;

pub(super) struct Queue<T> {
    /// A rank's bits above the index of its candidate: positive floats sort as their bits do.
    heap: BinaryHeap<u64>,
    candidates: Vec<T>,
}

impl<T: Copy> Queue<T> {
    /// Ranks must not be negative.
    pub fn new(ranked: impl Iterator<Item = (f32, T)>) -> Self {
        let (keys, candidates): (Vec<u64>, _) = ranked
            .enumerate()
            .map(|(index, (rank, candidate))| (key(rank, index), candidate))
            .unzip();
        Self { heap: keys.into(), candidates }
    }

    pub fn push(&mut self, rank: f32, candidate: T) {
        self.heap.push(key(rank, self.candidates.len()));
        self.candidates.push(candidate);
    }

    pub fn pop(&mut self) -> Option<T> {
        self.candidates.get(self.heap.pop()? as u32 as usize).copied()
    }

    /// The rank of the next candidate, or 0.
    pub fn best_rank(&self) -> f32 {
        self.heap.peek().map_or(0.0, |key| f32::from_bits((key >> 32) as u32))
    }

    pub fn retain(&mut self, is_kept: impl Fn(T) -> bool) {
        self.heap.retain(|&key| is_kept(self.candidates[key as u32 as usize]));
    }
}

fn key(rank: f32, index: usize) -> u64 {
    u64::from(rank.to_bits()) << 32 | index as u64
}
