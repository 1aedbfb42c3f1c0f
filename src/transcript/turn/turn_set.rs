//! A set of turn numbers, written as `3-6, 8, 10-40`.

use std::fmt;

#[derive(Clone, Debug, Default, Eq, PartialEq)]
pub(crate) struct TurnSet {
    /// Inclusive, ascending, and not touching.
    ranges: Vec<(usize, usize)>,
}

impl TurnSet {
    pub fn of(numbers: impl IntoIterator<Item = usize>) -> Self {
        Self::of_ranges(numbers.into_iter().map(|number| (number, number)).collect())
    }

    pub fn span(first: usize, last: usize) -> Self {
        Self { ranges: vec![(first, last)] }
    }

    pub fn union<'s>(sets: impl IntoIterator<Item = &'s Self>) -> Self {
        Self::of_ranges(sets.into_iter().flat_map(|set| set.ranges.iter().copied()).collect())
    }

    pub fn parse(text: &str) -> Option<Self> {
        // 32 bits, so that a forged block cannot make the numbering overflow.
        let number = |text: &str| text.parse::<u32>().ok().map(|number| number as usize);
        let ranges = text.split(", ").map(|range| {
            let (first, last) = range.split_once('-').unwrap_or((range, range));
            Some((number(first)?, number(last)?)).filter(|(first, last)| first <= last)
        });
        ranges.collect::<Option<_>>().map(Self::of_ranges)
    }

    fn of_ranges(mut unsorted: Vec<(usize, usize)>) -> Self {
        unsorted.sort_unstable();
        let mut ranges: Vec<(usize, usize)> = Vec::new();
        for (first, last) in unsorted {
            match ranges.last_mut() {
                Some((_, end)) if first <= end.saturating_add(1) => *end = last.max(*end),
                _ => ranges.push((first, last)),
            }
        }
        Self { ranges }
    }

    /// The numbers below `number`, and the rest.
    pub fn split_at(&self, number: usize) -> [Self; 2] {
        let below = self.ranges.iter().filter(|(first, _)| *first < number);
        let rest = self.ranges.iter().filter(|(_, last)| *last >= number);
        [
            Self { ranges: below.map(|&(first, last)| (first, last.min(number - 1))).collect() },
            Self { ranges: rest.map(|&(first, last)| (first.max(number), last)).collect() },
        ]
    }

    pub fn is_empty(&self) -> bool {
        self.ranges.is_empty()
    }

    /// The lowest number, or 0.
    pub fn first(&self) -> usize {
        self.ranges.first().map_or(0, |&(first, _)| first)
    }

    /// The highest number, or 0.
    pub fn last(&self) -> usize {
        self.ranges.last().map_or(0, |&(_, last)| last)
    }

    pub fn contains(&self, number: usize) -> bool {
        self.ranges.iter().any(|&(first, last)| (first..=last).contains(&number))
    }

    /// The numbers from 1 on that are not in the set.
    pub fn absent_numbers(&self) -> impl Iterator<Item = usize> {
        let mut ranges = self.ranges.iter().peekable();
        let mut number = 0_usize;
        std::iter::repeat_with(move || {
            number = number.saturating_add(1);
            while let Some((_, last)) = ranges.next_if(|(first, _)| *first <= number) {
                number = number.max(last.saturating_add(1));
            }
            number
        })
    }
}

impl fmt::Display for TurnSet {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, (first, last)) in self.ranges.iter().enumerate() {
            write!(formatter, "{}{first}", if index == 0 { "" } else { ", " })?;
            if last > first {
                write!(formatter, "-{last}")?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn live_turns_take_the_numbers_that_blocks_leave() {
        let set = TurnSet::of([3, 4, 5, 7, 9, 10]);
        assert_eq!(set.to_string(), "3-5, 7, 9-10");
        assert_eq!(TurnSet::parse("3-5, 7, 9-10").as_ref(), Some(&set));
        assert_eq!(set.absent_numbers().take(5).collect::<Vec<_>>(), [1, 2, 6, 8, 11]);
    }
}
