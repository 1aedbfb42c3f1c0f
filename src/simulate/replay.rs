//! The requests of one transcript under each policy, and under none.

use jiff::SignedDuration;

use super::cache::{Cache, LEAST_CACHED};
use super::losses::{self, Needs, Remains};
use super::prices::{Prices, Rates};
use super::run::{Run, Step, steps_of};
use super::totals::Totals;
use crate::chain::FatalError;
use crate::engine::{Engine, Source, Walk};
use crate::eval::{self, Probe};
use crate::format::ReadError;
use crate::llm::ModelUsage;
use crate::transcript::{Conversation, Rules, Transcript};

pub(crate) struct Simulation {
    /// One for each policy. The first also reads the transcripts.
    pub engines: Vec<Engine>,
    pub prices: Prices,
    /// How long the cache lasts, if not as long as the model's provider keeps it.
    pub lifetime: Option<SignedDuration>,
}

/// One transcript under one policy.
#[derive(Default)]
pub(crate) struct Replayed {
    pub totals: Totals,
    /// The size of each request.
    pub sizes: Vec<usize>,
}

/// What all policies share of one transcript.
struct Subject<'s, 'a> {
    history: &'s Transcript<'a>,
    /// Its system prompt, tools and model.
    head: &'s Conversation<'a>,
    rules: Rules,
    facts: &'s [Probe],
}

impl Simulation {
    /// The transcript with no policy, and then under each.
    pub fn of(&self, source: &Source<'_>) -> Result<Result<Vec<Replayed>, FatalError>, ReadError> {
        let Some(reader) = self.engines.first() else { return Ok(Ok(Vec::new())) };
        let reading = reader.read_history(source.bytes(), source.shape)?;
        let facts = Probe::all_of(source.bytes())?;
        let mut conversation = reading.conversation;
        // The answers that a row compares are no part of a request.
        conversation.answers.clear();
        let messages = std::mem::take(&mut conversation.messages);
        let history = reader.counted(Conversation { messages, ..conversation.clone() });
        let subject =
            Subject { history: &history, head: &conversation, rules: reading.rules, facts: &facts };
        Ok(self.replay_all(reader, &subject))
    }

    fn replay_all(
        &self,
        reader: &Engine,
        subject: &Subject<'_, '_>,
    ) -> Result<Vec<Replayed>, FatalError> {
        let steps = steps_of(subject.history);
        let is_as_recorded = self.lifetime.is_none() && self.prices.model(None).is_none();
        let cache = Cache::new(&steps, self.lifetime, is_as_recorded);
        let recorded = Run::as_recorded(subject.history, &steps);
        let mut none = Replayed::default();
        none.totals.own_compactions = recorded.len().saturating_sub(1);
        for run in &recorded {
            self.replay(reader, subject, run, None, cache.clone(), &mut none)?;
        }

        let run = Run::whole(subject.history, &steps, recorded.first().and_then(|run| run.meter));
        let needs = Needs::of(subject.history, &run);
        let mut all = Vec::new();
        for engine in &self.engines {
            let mut replayed = Replayed::default();
            self.replay(engine, subject, &run, Some(&needs), cache.clone(), &mut replayed)?;
            none.totals.prompts.of = replayed.totals.prompts.of;
            none.totals.names.of = replayed.totals.names.of;
            none.totals.facts.of = replayed.totals.facts.of;
            all.push(replayed);
        }
        all.insert(0, none);
        Ok(all)
    }

    /// Adds `run` to `replayed`. With no `needs` there is no policy, and nothing is cut.
    fn replay<'t>(
        &self,
        engine: &Engine,
        subject: &Subject<'_, '_>,
        run: &Run<'_, 't>,
        needs: Option<&Needs>,
        mut cache: Cache<'t>,
        replayed: &mut Replayed,
    ) -> Result<(), FatalError> {
        let history = subject.history;
        let totals = &mut replayed.totals;
        let mut walk = Walk::new(engine, subject.head, subject.rules);
        walk.meter = run.meter;
        walk.is_reported = false;
        let mut remains = Remains::default();
        let mut next = run.messages.start;
        for (nth, step) in run.steps.iter().enumerate() {
            for message in &history.messages()[next..step.response] {
                walk.push(message.clone());
            }
            next = step.response;
            if needs.is_some()
                && let Some(cut) = walk.cut_if_due()?
            {
                totals.compactions += 1;
                self.charge_summaries(cut.run.usage.as_ref(), totals);
                remains = Remains { text: eval::text_of(&walk.uncounted()), whole_from: next };
                cache.keep_only(walk.system_size());
            }

            let size = walk.size().unwrap_or(walk.tokens());
            let cached = cache.send(step, self.prices.model(step.model), size, needs.is_none());
            self.charge(step, size, cached, cache.lasts_an_hour(), totals);
            replayed.sizes.push(size);
            if let Some(needs) = needs {
                let ceiling = walk.ceiling();
                totals.over_budget +=
                    usize::from(ceiling.trigger.is_some() && size > ceiling.tokens);
                totals.names.add(needs.names_lost(
                    nth,
                    history,
                    &remains,
                    remains.whole_from..next,
                ));
            }
        }
        if needs.is_some() {
            totals.prompts = losses::prompts_lost(history, run, &remains);
            totals.facts = losses::facts_lost(history, subject.facts, &remains);
        }
        Ok(())
    }

    fn charge(
        &self,
        step: &Step<'_>,
        size: usize,
        cached: usize,
        lasts_an_hour: bool,
        totals: &mut Totals,
    ) {
        let cost = |rates: Rates| {
            let rate_of_rest = match size {
                0..LEAST_CACHED => rates.input,
                _ if lasts_an_hour => rates.write_for_an_hour,
                _ => rates.write,
            };
            Rates::cost(cached, rates.read)
                + Rates::cost(size - cached, rate_of_rest)
                + Rates::cost(step.output, rates.output)
        };
        totals.requests += 1;
        totals.untimed += usize::from(step.time.is_none());
        totals.peak_tokens = totals.peak_tokens.max(size);
        totals.input_tokens = totals.input_tokens.saturating_add(size);
        totals.cached_tokens = totals.cached_tokens.saturating_add(cached);
        totals.output_tokens = totals.output_tokens.saturating_add(step.output);
        totals.relative += cost(Rates::RELATIVE);
        match self.prices.of_request(step.model, step.time, size) {
            Some(rates) => totals.dollars += cost(rates),
            None => note_unpriced(step.model.unwrap_or_default(), totals),
        }
    }

    /// Adds what a model was asked for one cut.
    fn charge_summaries(&self, usage: Option<&ModelUsage>, totals: &mut Totals) {
        let Some(usage) = usage.filter(|usage| usage.input_tokens > 0) else { return };
        let cost = |rates: Rates| {
            Rates::cost(usage.input_tokens, rates.input)
                + Rates::cost(usage.output_tokens, rates.output)
        };
        totals.relative += cost(Rates::RELATIVE);
        let size = usage.input_tokens / usage.calls.max(1);
        match self.prices.listed(&usage.model, None, size) {
            Some(rates) => totals.dollars += cost(rates),
            None => note_unpriced(&usage.model, totals),
        }
    }
}

fn note_unpriced(model: &str, totals: &mut Totals) {
    if !totals.unpriced.contains(model) {
        totals.unpriced.insert(model.to_owned());
    }
}
