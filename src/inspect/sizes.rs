//! How a set of sizes is spread.

use serde::Serialize;

/// Sizes in ascending order.
pub(crate) struct Sizes(Vec<usize>);

/// By nearest rank, so that each is the size of a real transcript.
#[derive(Clone, Copy, Serialize)]
pub(crate) struct Percentiles {
    pub min: usize,
    pub p25: usize,
    pub p50: usize,
    pub p75: usize,
    pub p90: usize,
    pub p99: usize,
    pub max: usize,
}

impl Sizes {
    pub fn new(mut sizes: Vec<usize>) -> Self {
        sizes.sort_unstable();
        Self(sizes)
    }

    pub fn total(&self) -> usize {
        self.excess(0)
    }

    pub fn percentiles(&self) -> Percentiles {
        let [min, p25, p50, p75, p90, p99, max] = [0, 25, 50, 75, 90, 99, 100].map(|percent| {
            let rank = (self.0.len() * percent).div_ceil(100);
            self.0.get(rank.saturating_sub(1)).copied().unwrap_or(0)
        });
        Percentiles { min, p25, p50, p75, p90, p99, max }
    }

    pub fn count_over(&self, limit: usize) -> usize {
        self.over(limit).len()
    }

    /// What would have to go for no size to be over `limit`.
    pub fn excess(&self, limit: usize) -> usize {
        self.over(limit).iter().fold(0, |sum, size| sum.saturating_add(size - limit))
    }

    /// How many sizes are within each of `steps` and over the one before it.
    pub fn histogram(&self, steps: &[usize]) -> Vec<usize> {
        let mut rest = self.0.len();
        let count = |&step: &usize| {
            let over = self.count_over(step);
            std::mem::replace(&mut rest, over) - over
        };
        steps.iter().map(count).collect()
    }

    fn over(&self, limit: usize) -> &[usize] {
        &self.0[self.0.partition_point(|&size| size <= limit)..]
    }
}

/// The usual targets, 1k, 2k, 4k and on, from the first that holds `min` to the first that holds
/// `max`.
pub(crate) fn steps(min: usize, max: usize) -> Vec<usize> {
    let next = |&step: &usize| (step < max).then(|| step.saturating_mul(2));
    std::iter::successors(Some(1_000), next).filter(|&step| step >= min).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_size_on_a_step_is_within_it() {
        let sizes = Sizes::new(vec![8_001, 2_000, 1_500, 4_000]);
        let Percentiles { min, p25, p50, p75, p90, max, .. } = sizes.percentiles();
        assert_eq!([min, p25, p50, p75, p90, max], [1_500, 1_500, 2_000, 4_000, 8_001, 8_001]);
        assert_eq!(steps(min, max), [2_000, 4_000, 8_000, 16_000]);
        assert_eq!(sizes.histogram(&steps(min, max)), [2, 1, 0, 1]);
        assert_eq!((sizes.count_over(2_000), sizes.excess(2_000)), (2, 8_001));
    }
}
