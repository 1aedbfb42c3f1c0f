//! What a request lacks, of what its run went on to need.

use std::ops::Range;

use memchr::memmem;
use rustc_hash::FxHashMap;

use super::run::Run;
use super::totals::Loss;
use crate::eval::{self, Probe};
use crate::text::names::names;
use crate::text::single_spaced;
use crate::transcript::{PartKind, Role, Transcript};

/// The same for every policy.
pub(super) struct Needs {
    /// For each step, the names that its calls copy from earlier messages.
    by_step: Vec<Vec<Need>>,
}

struct Need {
    name: String,
    /// The last message that had it.
    seen_at: usize,
}

/// A request whose messages before `whole_from` have been cut, and now read as `text`.
#[derive(Default)]
pub(super) struct Remains {
    pub text: String,
    pub whole_from: usize,
}

impl Needs {
    pub fn of(history: &Transcript<'_>, run: &Run<'_, '_>) -> Self {
        let mut seen: FxHashMap<Box<str>, usize> = FxHashMap::default();
        let mut by_step = Vec::from_iter(run.steps.iter().map(|_| Vec::<Need>::new()));
        for (at, part) in history.parts(run.messages.clone()) {
            let is_call = part.kind() == PartKind::Call
                && history.messages()[at.message].role() == Role::Assistant;
            let step = run.steps.partition_point(|step| step.response <= at.message).checked_sub(1);
            for name in names(&history.readable(at)) {
                let Some(seen_at) = seen.get_mut(name) else {
                    seen.insert(name.into(), at.message);
                    continue;
                };
                if let Some(step) = step
                    && is_call
                    && *seen_at < run.steps[step].response
                {
                    by_step[step].push(Need { name: name.to_owned(), seen_at: *seen_at });
                }
                // What a response says before its call, it had to take from the request too.
                if is_call || history.messages()[at.message].role() != Role::Assistant {
                    *seen_at = at.message;
                }
            }
        }
        Self { by_step }
    }

    /// The names that the calls of `step` use, and its request lacks. `whole` are its messages
    /// that no cut has touched.
    pub fn names_lost(
        &self,
        step: usize,
        history: &Transcript<'_>,
        remains: &Remains,
        whole: Range<usize>,
    ) -> Loss {
        let mut loss = Loss::default();
        for Need { name, seen_at } in &self.by_step[step] {
            let is_in = |text: &str| memmem::find(text.as_bytes(), name.as_bytes()).is_some();
            let is_there = *seen_at >= whole.start
                || is_in(&remains.text)
                || history.parts(whole.clone()).any(|(at, _)| is_in(&history.readable(at)));
            loss.count(!is_there);
        }
        loss
    }
}

/// The prompts of `run` whose words are gone by its end.
pub(super) fn prompts_lost(history: &Transcript<'_>, run: &Run<'_, '_>, remains: &Remains) -> Loss {
    let text = single_spaced(&remains.text);
    let mut loss = Loss::default();
    for index in run.messages.clone() {
        if let Some(prompt) = eval::scored_prompt(&history.messages()[index]) {
            loss.count(index < remains.whole_from && !text.contains(&single_spaced(&prompt)));
        }
    }
    loss
}

/// The `facts` that are gone by the end of `history`.
pub(super) fn facts_lost(history: &Transcript<'_>, facts: &[Probe], remains: &Remains) -> Loss {
    let mut loss = Loss::default();
    if facts.is_empty() {
        return loss;
    }
    let mut text = remains.text.clone();
    for (at, _) in history.parts(remains.whole_from..history.messages().len()) {
        text.extend([history.readable(at), "\n".into()]);
    }
    let text = single_spaced(&text);
    for fact in facts {
        loss.count(remains.whole_from > 0 && !fact.is_in(&text));
    }
    loss
}
