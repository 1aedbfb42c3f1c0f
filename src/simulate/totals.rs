//! What one policy comes to, over any number of runs.

use std::collections::BTreeSet;

use serde::Serialize;

#[derive(Clone, Default, Serialize)]
pub(crate) struct Totals {
    pub requests: usize,
    pub compactions: usize,
    /// With no policy: those that the agent made itself, as its usage shows them.
    #[serde(skip)]
    pub own_compactions: usize,
    /// The requests that no cut could bring under the ceiling.
    pub over_budget: usize,
    pub peak_tokens: usize,
    pub input_tokens: usize,
    /// The part of the input that is read from the cache.
    pub cached_tokens: usize,
    pub output_tokens: usize,
    pub prompts: Loss,
    pub names: Loss,
    pub facts: Loss,
    /// Of the requests that have a price, in dollars.
    #[serde(skip)]
    pub(super) dollars: f64,
    /// Of all input, in millions of tokens at the price of one that is not cached.
    #[serde(skip)]
    pub(super) relative: f64,
    /// The models that have no price. An empty name stands for requests that name none.
    #[serde(skip)]
    pub unpriced: BTreeSet<String>,
    /// The requests that have no time, and so never find the cache expired.
    #[serde(skip)]
    pub untimed: usize,
}

#[derive(Clone, Copy, Default, Serialize)]
pub(crate) struct Loss {
    pub lost: usize,
    pub of: usize,
}

impl Totals {
    pub fn add(&mut self, other: &Self) {
        self.requests += other.requests;
        self.compactions += other.compactions;
        self.own_compactions += other.own_compactions;
        self.over_budget += other.over_budget;
        self.peak_tokens = self.peak_tokens.max(other.peak_tokens);
        self.input_tokens = self.input_tokens.saturating_add(other.input_tokens);
        self.cached_tokens = self.cached_tokens.saturating_add(other.cached_tokens);
        self.output_tokens = self.output_tokens.saturating_add(other.output_tokens);
        self.prompts.add(other.prompts);
        self.names.add(other.names);
        self.facts.add(other.facts);
        self.dollars += other.dollars;
        self.relative += other.relative;
        self.unpriced.extend(other.unpriced.iter().cloned());
        self.untimed += other.untimed;
    }

    /// In dollars, or else relative. Only figures of one kind can be compared.
    pub fn cost(&self, is_in_dollars: bool) -> f64 {
        if is_in_dollars { self.dollars } else { self.relative }
    }
}

impl Loss {
    pub(super) fn add(&mut self, other: Self) {
        self.lost += other.lost;
        self.of += other.of;
    }

    pub(super) fn count(&mut self, is_lost: bool) {
        self.add(Self { lost: usize::from(is_lost), of: 1 });
    }
}
