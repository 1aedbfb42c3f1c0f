//! What one compaction kept of an answer key, and the average over many.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use serde::Serialize;

use super::{Case, Probe};
use crate::chain::{FatalError, Status};
use crate::engine::{self, Engine, Request};
use crate::recall::{Lookup, Past};
use crate::text::single_spaced;
use crate::transcript::grounding::{Grounding, result_texts};
use crate::transcript::{Conversation, Draft, Transcript};

/// An output that is further over its budget than this scores nothing.
const TOLERANCE_PERCENT: usize = 2;

#[derive(Clone, Debug)]
pub(crate) struct Score {
    /// The number of turns in the past.
    pub turns: usize,
    pub facts: Recall,
    /// The facts that survive, or that one recall with their question prints.
    pub reach: Recall,
    pub names: Recall,
    pub lines: Recall,
    pub prompts: Recall,
    pub fits: bool,
    pub is_long: bool,
    grounding: Grounding,
    duration: Duration,
}

#[derive(Clone, Debug)]
pub(crate) struct Recall {
    total: usize,
    pub lost: Vec<String>,
}

impl Score {
    /// A recall may print `recall_tokens`.
    pub fn of(engine: &Engine, case: &Case<'_>, recall_tokens: usize) -> Result<Self, FatalError> {
        let past = &case.past.transcript;
        let started = Instant::now();
        let compaction = engine::plan(engine, &case.past, &Request::new(engine))?;
        let duration = started.elapsed();
        // The budget is the share as it was asked for, even where the run raised it.
        let budget = engine.config().target().of(compaction.before);
        let is_invalid = compaction.run.conclusion.status() == Status::Invalid;
        // With no trigger, no size was asked for.
        let fits = !is_invalid
            && (compaction.trigger.is_none()
                || compaction.after * 100 <= budget.saturating_mul(100 + TOLERANCE_PERCENT));
        // The system prompt of a short run may alone be over any share of it.
        let is_scored = fits || (!is_invalid && !case.is_long);
        let draft = compaction.draft;
        let compacted = Transcript::uncounted(Conversation {
            system: past.system.clone(),
            tools: past.tools.clone(),
            messages: draft.to_messages(past),
            ..Conversation::default()
        });
        let remains = text_of(&compacted);
        let recall = |key: &BTreeSet<String>| Recall {
            total: key.len(),
            lost: key
                .iter()
                .filter(|item| !is_scored || !remains.contains(*item))
                .cloned()
                .collect(),
        };
        let spaced = if case.facts.is_empty() { String::new() } else { single_spaced(&remains) };
        let mut lost =
            Vec::from_iter(case.facts.iter().filter(|fact| !is_scored || !fact.is_in(&spaced)));
        let of_facts = |lost: &[&Probe]| Recall {
            total: case.facts.len(),
            lost: lost.iter().map(|fact| fact.question.clone()).collect(),
        };
        let facts = of_facts(&lost);
        if is_scored && recall_tokens > 0 && !lost.is_empty() {
            let whole = Past::of(past, &compacted);
            lost.retain(|fact| {
                let query = fact.question.clone();
                let lookup = Lookup { query, max_tokens: recall_tokens, ..Lookup::default() };
                let is_in = |text: &str| fact.is_in(&single_spaced(text));
                fact.question.trim().is_empty()
                    || !lookup
                        .answer(&whole, past.counter())
                        .is_ok_and(|answer| is_in(&answer.text))
            });
        }
        Ok(Self {
            facts,
            reach: of_facts(&lost),
            turns: past.turns().len(),
            names: recall(&case.names),
            lines: recall(&case.lines),
            prompts: recall(&case.prompts),
            fits,
            is_long: case.is_long,
            grounding: Grounding::of(past, &draft),
            duration,
        })
    }
}

/// All that a model reads in `transcript`.
pub(crate) fn text_of(transcript: &Transcript<'_>) -> String {
    let mut all = String::new();
    for (_, text) in result_texts(transcript, &Draft::unchanged(transcript)) {
        all.extend([&text, "\n"]);
    }
    // A block says a shared folder once, and a reader puts each path together again.
    for block in &transcript.blocks {
        all.extend(block.body().sections.into_iter().map(|section| section.text + "\n"));
    }
    all
}

/// The mean of each share over the cases that have such items.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub(crate) struct Average {
    pub cases: usize,
    /// Over all probes, not over cases.
    pub facts: Mean,
    pub reach: Mean,
    pub names: Mean,
    pub lines: Mean,
    pub prompts: Mean,
    pub fit: Mean,
    /// Over all names that kept calls took from earlier text, not over cases.
    pub ungrounded: Mean,
    pub seconds: f64,
}

/// A share from 0 to 1, or nothing if there was nothing to score.
#[derive(Clone, Copy, Debug, Default, Serialize)]
#[serde(into = "Option<f64>")]
pub(crate) struct Mean {
    sum: f64,
    count: usize,
}

impl Mean {
    pub fn value(self) -> Option<f64> {
        (self.count > 0).then(|| self.sum / self.count as f64)
    }

    fn add(&mut self, sum: f64, count: usize) {
        (self.sum, self.count) = (self.sum + sum, self.count + count);
    }
}

impl From<Mean> for Option<f64> {
    fn from(mean: Mean) -> Self {
        mean.value()
    }
}

impl Average {
    pub fn add(&mut self, score: &Score) {
        self.cases += 1;
        for (mean, recall) in [(&mut self.facts, &score.facts), (&mut self.reach, &score.reach)] {
            mean.add((recall.total - recall.lost.len()) as f64, recall.total);
        }
        for (mean, recall) in [
            (&mut self.names, &score.names),
            (&mut self.lines, &score.lines),
            (&mut self.prompts, &score.prompts),
        ] {
            if recall.total > 0 {
                mean.add(1.0 - recall.lost.len() as f64 / recall.total as f64, 1);
            }
        }
        self.fit.add(f64::from(score.fits), 1);
        self.ungrounded.add(score.grounding.ungrounded as f64, score.grounding.taken);
        self.seconds += score.duration.as_secs_f64();
    }
}
