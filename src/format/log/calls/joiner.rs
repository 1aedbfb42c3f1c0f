//! Making runs of calls. A call follows the one whose request and response its own request starts
//! with. That is settled at the end of the log, so the order of the calls does not matter.

use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

use jiff::Timestamp;
use rustc_hash::{FxHashMap, FxHashSet};

use super::call::Call;
use super::history::{Histories, ROOT};
use crate::format::json::Json;
use crate::format::log::message;
use crate::format::log::reader::{Found, NO_MESSAGES};
use crate::format::log::run::{Entry, Run};
use crate::text::escapes::quote;
use crate::text::time::parse_time;
use crate::transcript::PartKind;

#[derive(Default)]
pub(super) struct Joiner {
    histories: Histories,
    steps: Vec<Step>,
    /// The node of each history that a provider stores, by its id.
    stored: FxHashMap<String, usize>,
    /// The calls that follow a stored history which has not been seen yet.
    waiting: BTreeMap<String, Vec<Call>>,
    /// The bytes of the steps and the waiting calls.
    size: usize,
}

/// A call, without the history that it repeats.
struct Step {
    lines: Box<[usize]>,
    id: Option<String>,
    /// The nodes at which its request and its response end. With no response they are the same.
    request: usize,
    end: usize,
    output: Box<[Rc<str>]>,
    tools: Option<Rc<str>>,
    model: Option<Rc<str>>,
    /// These two are JSON.
    timestamp: Option<String>,
    usage: Option<String>,
    time: Option<Timestamp>,
    is_partial: bool,
    has_failed: bool,
    is_unread: bool,
}

/// The steps that end at one node.
#[derive(Default)]
struct Ends {
    /// Those that no step follows yet. Several runs may have said the same so far.
    open: VecDeque<usize>,
    last: usize,
}

impl Joiner {
    /// Takes the `calls` of one record. If none has any input, their lines are skipped.
    pub fn add(&mut self, mut calls: Vec<Call>, found: &mut Found) {
        if calls.iter().all(|call| call.input.is_empty()) {
            calls
                .iter()
                .flat_map(|call| &call.lines)
                .for_each(|&line| found.skip(line, NO_MESSAGES));
        }
        calls.retain(|call| !call.input.is_empty());
        for call in calls {
            let is_early =
                |id: &String| !self.stored.contains_key(id) && call.follows != call.stored_as;
            match call.follows.clone().filter(is_early) {
                Some(id) => {
                    self.size += call
                        .input
                        .iter()
                        .chain(&call.output)
                        .chain(&call.tools)
                        .map(String::len)
                        .sum::<usize>();
                    self.waiting.entry(id).or_default().push(call);
                }
                None => self.place_with_followers(vec![call]),
            }
        }
    }

    pub fn held(&self) -> usize {
        self.histories.size + self.size
    }

    fn place_with_followers(&mut self, mut calls: Vec<Call>) {
        while let Some(call) = calls.pop() {
            calls.extend(
                call.stored_as
                    .as_ref()
                    .and_then(|id| self.waiting.remove(id))
                    .into_iter()
                    .flatten(),
            );
            self.place(call);
        }
    }

    fn place(&mut self, mut call: Call) {
        let stored = call.follows.as_ref().and_then(|id| self.stored.get(id)).copied();
        // Each such call repeats its instructions, and nothing else.
        if stored.is_some()
            && call.input.first().is_some_and(|first| first.starts_with(r#"{"role":"system""#))
        {
            call.input.remove(0);
        }
        let histories = &mut self.histories;
        let start = stored.unwrap_or_else(|| {
            histories.start_of(call.follows.as_deref().or(call.session.as_deref()))
        });
        let request = histories.extend(start, &call.input);
        let end = histories.extend(request, &call.output);
        let output = call.output.iter().filter(|_| end != request);
        let step = Step {
            lines: call.lines.into(),
            id: call.session.or(call.id),
            request,
            end,
            output: output.map(|message| histories.shared(message)).collect(),
            tools: call.tools.map(|tools| histories.shared(&tools)),
            model: call.model.map(|model| histories.shared(&quote(&model))),
            time: call.time.as_deref().and_then(|time| parse_time(&Json(time).scalar()?)),
            timestamp: call.time,
            usage: call.usage,
            is_partial: call.follows.is_some() && stored.is_none(),
            has_failed: call.has_failed,
            is_unread: call.is_unread,
        };
        let texts = [&step.id, &step.timestamp, &step.usage, &call.stored_as];
        self.size += size_of::<Step>()
            + size_of_val(&*step.lines)
            + texts.into_iter().flatten().map(String::len).sum::<usize>();
        self.stored.extend(call.stored_as.map(|id| (id, end)));
        self.steps.push(step);
    }

    pub fn finish(mut self, found: &mut Found) {
        // First those whose stored history is in no call at all, and then any that form a cycle.
        let own = FxHashSet::from_iter(
            self.waiting.values().flatten().filter_map(|call| call.stored_as.clone()),
        );
        let mut ids = Vec::from_iter(self.waiting.keys().cloned());
        ids.sort_by_key(|id| own.contains(id));
        for id in ids {
            let calls = self.waiting.remove(&id).unwrap_or_default();
            self.place_with_followers(calls);
        }

        self.steps.sort_by_key(|step| (step.request, step.time, step.line()));
        let (parents, lasts) = self.link();
        let mut is_claimed = vec![false; self.steps.len()];
        let mut chains = Vec::from_iter(lasts.into_iter().map(|last| chain(&parents, last)));
        // A batch of spans is on one line, and then the nodes are in the order of the log.
        let place = |&index: &usize| (self.steps[index].line(), self.steps[index].end, index);
        chains.sort_by_cached_key(|chain| (chain.iter().map(place).min(), chain.last().map(place)));
        let mut runs =
            Vec::from_iter(chains.iter().map(|chain| self.run_of(chain, &mut is_claimed)));
        number_equal_ids(&mut runs);
        runs.into_iter().for_each(|run| found.push(run));
        for (step, _) in self.steps.iter().zip(is_claimed).filter(|(_, is_claimed)| !is_claimed) {
            let reason = if step.output.is_empty() { "failed" } else { "retried" };
            step.lines.iter().for_each(|&line| found.skip(line, reason));
        }
    }

    /// The step that each follows, and those that end a run. A parent comes before its children.
    fn link(&self) -> (Vec<Option<usize>>, Vec<usize>) {
        let mut parents = vec![None; self.steps.len()];
        let mut ends: FxHashMap<usize, Ends> = FxHashMap::default();
        let mut first = 0;
        for attempts in self.steps.chunk_by(|one, other| one.request == other.request) {
            let earlier =
                self.histories.ancestry(attempts[0].request).find(|node| ends.contains_key(node));
            let runs = earlier.and_then(|node| ends.get(&node)).map(|ends| ends.open.len().max(1));
            for index in self.attempts_that_count(attempts, runs).into_iter().map(|nth| first + nth)
            {
                let before = earlier.and_then(|node| ends.get_mut(&node));
                parents[index] =
                    before.map(|before| before.open.pop_front().unwrap_or(before.last));
                let own = ends.entry(self.steps[index].end).or_default();
                own.open.push_back(index);
                own.last = index;
            }
            first += attempts.len();
        }
        let ends_run = |&index: &usize| {
            let step = &self.steps[index];
            let is_lone_failure =
                step.has_failed && step.output.is_empty() && parents[index].is_none();
            !self.histories.has_child(step.end) && !is_lone_failure
        };
        let lasts = ends.into_values().flat_map(|ends| ends.open).filter(ends_run).collect();
        (parents, lasts)
    }

    /// Which of the `attempts` at one request are no retries, given how many `runs` had come that
    /// far. Any number of runs may open with the same request.
    fn attempts_that_count(&self, attempts: &[Step], runs: Option<usize>) -> Vec<usize> {
        let mut answered =
            Vec::from_iter((0..attempts.len()).filter(|&nth| !attempts[nth].output.is_empty()));
        if answered.is_empty() {
            return vec![attempts.len() - 1];
        }
        let goes_on = |nth: usize| self.histories.has_child(attempts[nth].end);
        let any_goes_on = answered.iter().any(|&nth| goes_on(nth));
        let mut surplus = answered.len().saturating_sub(runs.unwrap_or(usize::MAX));
        answered.retain(|&nth| {
            let is_retried =
                !goes_on(nth) && (surplus > 0 || (any_goes_on && attempts[nth].calls_a_tool()));
            if is_retried {
                surplus = surplus.saturating_sub(1);
            }
            !is_retried
        });
        answered
    }

    /// A step that several runs share is billed to the first, and is among its lines.
    fn run_of(&self, chain: &[usize], is_claimed: &mut [bool]) -> Run {
        let mut run = Run::default();
        let mut node = ROOT;
        for &index in chain {
            let step = &self.steps[index];
            run.entries.extend(self.histories.between(node, step.request).map(Entry::new));
            run.entries.extend(step.output.iter().cloned().map(Entry::new));
            node = step.end;
            let is_own = !std::mem::replace(&mut is_claimed[index], true);
            if let Some(response) = run.entries.pop_if(|_| !step.output.is_empty()) {
                let response = response
                    .with("timestamp", step.timestamp.as_deref().map(Json))
                    .with("model", step.model.as_deref().map(Json))
                    .with("usage", step.usage.as_deref().filter(|_| is_own).map(Json));
                run.entries.push(response);
            }
            run.lines.extend(step.lines.iter().filter(|_| is_own));
            run.is_partial |= step.is_partial;
            run.id = run.id.take().or_else(|| step.id.clone());
            run.tools = step.tools.clone().or(run.tools.take());
            run.model = step
                .model
                .as_deref()
                .and_then(|model| Json(model).string())
                .map(String::from)
                .or(run.model.take());
        }
        if let Some(last) =
            chain.last().map(|&last| &self.steps[last]).filter(|last| last.is_unread)
        {
            run.warnings.push(format!(
                "the response on line {} is in a form that is not known, and is left out",
                last.line()
            ));
        }
        run
    }
}

impl Step {
    fn line(&self) -> usize {
        self.lines.last().copied().unwrap_or(0)
    }

    fn calls_a_tool(&self) -> bool {
        let mut messages =
            self.output.iter().filter_map(|json| message::read(Json(json))).flatten();
        messages.any(|message| message.has(PartKind::Call))
    }
}

/// The steps from the first of a run to its `last`.
fn chain(parents: &[Option<usize>], last: usize) -> Vec<usize> {
    let mut chain = Vec::from_iter(std::iter::successors(Some(last), |&step| parents[step]));
    chain.reverse();
    chain
}

/// A trace or a session may hold several runs, as its sub-agents do.
fn number_equal_ids(runs: &mut [Run]) {
    let mut counts: FxHashMap<String, usize> = FxHashMap::default();
    for id in runs.iter_mut().filter_map(|run| run.id.as_mut()) {
        let count = counts.entry(id.clone()).or_default();
        *count += 1;
        if *count > 1 {
            *id += &format!("/{count}");
        }
    }
}
