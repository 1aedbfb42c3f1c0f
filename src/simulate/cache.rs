//! A provider's prompt cache. A request reads the whole of the last one if it only adds to that.
//! After a cut it reads just the system prompt and the tools, since most providers find a prefix
//! only where an earlier request ended or had a mark.

use jiff::{SignedDuration, Timestamp};
use rustc_hash::FxHashMap;

use super::run::Step;
use crate::tokens::Family;

/// Providers cache no shorter request.
pub(super) const LEAST_CACHED: usize = 1_024;
const HOUR: SignedDuration = SignedDuration::from_hours(1);

#[derive(Clone)]
pub(super) struct Cache<'t> {
    /// By model: how much of the history it holds, and when that was last sent.
    entries: FxHashMap<Option<&'t str>, (usize, Option<Timestamp>)>,
    /// None leaves it to the model's provider.
    lifetime: Option<SignedDuration>,
    /// A request that really missed the cache misses it here too.
    follows_bills: bool,
}

impl<'t> Cache<'t> {
    /// The cache for `steps`. It `is_as_recorded` unless the user asks about another.
    pub fn new(steps: &[Step<'_>], lifetime: Option<SignedDuration>, is_as_recorded: bool) -> Self {
        let bills = || steps.iter().filter_map(|step| step.bill).filter(|_| is_as_recorded);
        let recorded = if bills().any(|bill| bill.has_hour_cache) { Some(HOUR) } else { None };
        Self {
            entries: FxHashMap::default(),
            lifetime: lifetime.or(recorded),
            follows_bills: bills().any(|bill| bill.cached > 0),
        }
    }

    /// Whether a write is charged as for an hour.
    pub fn lasts_an_hour(&self) -> bool {
        self.lifetime >= Some(HOUR)
    }

    /// Notes that only the first `tokens` of the request are as they were.
    pub fn keep_only(&mut self, tokens: usize) {
        for (held, _) in self.entries.values_mut() {
            *held = tokens.min(*held);
        }
    }

    /// Sends the request of `step` to `model`, and gives how much of its `size` is read from the
    /// cache. It `is_as_sent` if the agent's own edits of its context are part of it.
    pub fn send(
        &mut self,
        step: &Step<'t>,
        model: Option<&str>,
        size: usize,
        is_as_sent: bool,
    ) -> usize {
        let written = if size < LEAST_CACHED { 0 } else { size };
        let bill = step.bill.filter(|_| self.follows_bills);
        let Some((held, time)) = self.entries.insert(step.model, (written, step.time)) else {
            // Other runs may have left their system prompt there.
            return bill.map_or(0, |bill| bill.cached.min(size));
        };
        let lifetime = self.lifetime.unwrap_or(match model.map(Family::of) {
            Some(Family::Gpt { .. }) => SignedDuration::from_mins(30),
            _ => SignedDuration::from_mins(5),
        });
        if step.time.zip(time).is_some_and(|(now, then)| now.duration_since(then) > lifetime) {
            return 0;
        }
        if let Some(bill) = bill
            && bill.cached < step.last_input - step.last_input / 5
            && (is_as_sent || bill.input >= step.last_input)
        {
            return held.min(size).min(bill.cached);
        }
        held.min(size)
    }
}
