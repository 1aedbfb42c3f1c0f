//! The sum of many transcripts' censuses.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use super::census::ToolUse;
use super::{Census, Kind, Percentiles, Sizes, steps};

/// It holds three numbers for each transcript, so that the percentiles are exact.
#[derive(Default)]
pub(crate) struct Stats {
    tokens: Vec<usize>,
    turns: Vec<usize>,
    fixed_tokens: Vec<usize>,
    formats: BTreeMap<&'static str, Group>,
    kinds: BTreeMap<Kind, usize>,
    tools: BTreeMap<String, ToolUse>,
    largest: Vec<Large>,
    most_largest: usize,
}

#[derive(Serialize)]
pub(crate) struct Overview {
    pub transcripts: usize,
    pub tokens: usize,
    pub formats: BTreeMap<&'static str, Group>,
    pub size: Percentiles,
    pub turns: Percentiles,
    pub histogram: Vec<Step>,
    pub target: Option<Fit>,
    pub kinds: BTreeMap<Kind, usize>,
    /// The costliest first.
    pub tools: Vec<Tool>,
    pub largest: Vec<Large>,
}

#[derive(Default, Serialize)]
pub(crate) struct Group {
    pub transcripts: usize,
    pub tokens: usize,
}

/// What a target would ask for.
#[derive(Serialize)]
pub(crate) struct Fit {
    pub tokens: usize,
    pub over: usize,
    pub excess_tokens: usize,
    /// The transcripts whose preamble alone is over it.
    pub cannot_fit: usize,
}

#[derive(Serialize)]
pub(crate) struct Step {
    /// The transcripts that fit this step and not the one before it.
    pub transcripts: usize,
    #[serde(flatten)]
    pub fit: Fit,
}

#[derive(Serialize)]
pub(crate) struct Tool {
    pub name: String,
    #[serde(flatten)]
    pub used: ToolUse,
}

#[derive(Serialize)]
pub(crate) struct Large {
    pub source: String,
    pub line: usize,
    pub id: Option<String>,
    pub tokens: usize,
    pub turns: usize,
}

impl Stats {
    pub fn new(most_largest: usize) -> Self {
        Self { most_largest, ..Self::default() }
    }

    pub fn add(
        &mut self,
        (source, line): (&str, usize),
        id: Option<String>,
        format: &'static str,
        Census { tokens, turns, fixed_tokens, kinds, tools }: Census,
    ) {
        self.tokens.push(tokens);
        self.turns.push(turns);
        self.fixed_tokens.push(fixed_tokens);
        let group = self.formats.entry(format).or_default();
        group.transcripts += 1;
        group.tokens += tokens;
        for (kind, tokens) in kinds {
            *self.kinds.entry(kind).or_default() += tokens;
        }
        for (name, more) in tools {
            let used = self.tools.entry(name).or_default();
            used.outputs += more.outputs;
            used.tokens += more.tokens;
        }
        let rank = self.largest.partition_point(|large| large.tokens >= tokens);
        if rank < self.most_largest {
            self.largest.insert(rank, Large { source: source.to_owned(), line, id, tokens, turns });
            self.largest.truncate(self.most_largest);
        }
    }

    pub fn overview(self, target: Option<usize>) -> Overview {
        let transcripts = self.tokens.len();
        let (sizes, fixed) = (Sizes::new(self.tokens), Sizes::new(self.fixed_tokens));
        let fit = |tokens| Fit {
            tokens,
            over: sizes.count_over(tokens),
            excess_tokens: sizes.excess(tokens),
            cannot_fit: fixed.count_over(tokens),
        };
        let size = sizes.percentiles();
        // Steps below the smallest too, since a target that every transcript fits is of no use.
        let steps = steps(size.min.min(size.p50 / 8), size.max);
        let histogram = sizes.histogram(&steps).into_iter().zip(steps);
        let mut tools: Vec<Tool> =
            self.tools.into_iter().map(|(name, used)| Tool { name, used }).collect();
        tools.sort_by_key(|tool| Reverse(tool.used.tokens));
        Overview {
            transcripts,
            tokens: sizes.total(),
            formats: self.formats,
            size,
            turns: Sizes::new(self.turns).percentiles(),
            histogram: histogram
                .map(|(transcripts, step)| Step { transcripts, fit: fit(step) })
                .collect(),
            target: target.map(fit),
            kinds: self.kinds,
            tools,
            largest: self.largest,
        }
    }
}
