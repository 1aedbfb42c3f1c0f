//! How an agent counts its context, worked out from the sizes that it recorded.

use super::{Message, Transcript, Usage};

/// How many of the latest responses are fitted, and how many of those are compared pair by pair.
const MOST_FITTED: usize = 400;
const MOST_COMPARED: usize = 40;
/// Between two sizes that are closer than this, a slope is mostly noise.
const LEAST_SPAN: usize = 500;
/// For a session that is too short to tell. An agent sends a little that its file does not show.
const USUAL_SLOPE: f64 = 1.05;

/// The agent's figure as a straight line of our count. The fixed part is what its file omits, such
/// as the system prompt, and the slope is what our count of its tokens is off by.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Meter {
    pub fixed: usize,
    slope: f64,
}

impl Meter {
    /// The line through the last of `points` with the median slope between any two, which a few
    /// odd points do not move. Each is our count and the agent's.
    pub fn fit(points: &[(usize, usize)]) -> Option<Self> {
        let &(ours, theirs) = points.last()?;
        let latest = &points[points.len().saturating_sub(MOST_FITTED)..];
        let sample =
            Vec::from_iter(latest.iter().rev().step_by(latest.len().div_ceil(MOST_COMPARED)));
        let mut slopes = Vec::new();
        for (nth, (later_ours, later_theirs)) in sample.iter().enumerate() {
            for (ours, theirs) in
                sample[nth..].iter().filter(|(ours, _)| ours + LEAST_SPAN <= *later_ours)
            {
                slopes.push((*later_theirs as f64 - *theirs as f64) / (later_ours - ours) as f64);
            }
        }
        slopes.sort_by(f64::total_cmp);
        let median = slopes.get(slopes.len() / 2).copied().filter(|slope| *slope > 0.1);
        Some(Self::through((ours, theirs), median.unwrap_or(USUAL_SLOPE)))
    }

    /// The line through the first of `points` that is nearest to the others. Its fixed part is what
    /// was there from the start, and not what a long session has gathered beside its messages.
    pub fn from_first(points: &[(usize, usize)]) -> Option<Self> {
        let &(ours, theirs) = points.first()?;
        let mut products = 0.0;
        let mut squares = 0.0;
        for &(later_ours, later_theirs) in points {
            let growth = later_ours as f64 - ours as f64;
            products += growth * (later_theirs as f64 - theirs as f64);
            squares += growth * growth;
        }
        let is_told = squares >= (LEAST_SPAN * LEAST_SPAN) as f64 && products / squares > 0.1;
        let slope = if is_told { products / squares } else { USUAL_SLOPE };
        Some(Self::through((ours, theirs), slope))
    }

    /// No fixed part is below 0.
    fn through((ours, theirs): (usize, usize), slope: f64) -> Self {
        let slope = slope.min(theirs as f64 / ours.max(1) as f64);
        Self { fixed: theirs.saturating_sub((slope * ours as f64).round() as usize), slope }
    }

    /// What the agent would show for a context of `ours` tokens by our count.
    pub fn shows(self, ours: usize) -> usize {
        self.fixed.saturating_add((self.slope * ours as f64).round() as usize)
    }

    /// The most tokens by our count for which it shows no more than `theirs`.
    pub fn allows(self, theirs: usize) -> usize {
        (theirs.saturating_sub(self.fixed) as f64 / self.slope) as usize
    }
}

impl Transcript<'_> {
    /// The agent's own figure for the size: its last usage, and our count of what came after.
    pub(crate) fn agent_tokens(&self) -> Option<usize> {
        let Usage { tokens, response } = self.recorded.usage?;
        let later = self.messages.iter().skip(response + 1).map(Message::tokens);
        Some(later.fold(tokens, usize::saturating_add))
    }

    /// Our count and the agent's, at each response for which it recorded one.
    pub(crate) fn readings(&self) -> Vec<(usize, usize)> {
        let mut ours = self.outside_tokens;
        let mut counted = 0;
        let readings = self.recorded.usages.iter().filter_map(|&Usage { tokens, response }| {
            ours +=
                self.messages.get(counted..=response)?.iter().map(Message::tokens).sum::<usize>();
            counted = response + 1;
            Some((ours, tokens))
        });
        readings.collect()
    }

    /// How the agent counts this context, if it has recorded any usage for it.
    pub(crate) fn meter(&self) -> Option<Meter> {
        let mut readings = self.readings();
        readings.extend(self.agent_tokens().map(|theirs| (self.tokens, theirs)));
        Meter::fit(&readings)
    }
}
