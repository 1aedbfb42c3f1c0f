//! The policies side by side, in words, as a table and as JSON.

use serde::Serialize;

use crate::cli::flags::size;
use crate::cli::term::print::{self, quantity};
use crate::cli::term::sheet::{Cell, Section};
use crate::simulate::{Loss, Replayed, Totals};
use crate::text::one_line;
use crate::{CompactionConfig, Target};

/// A smaller saving is within what a replay can be off by.
const LEAST_SAVING: f64 = 0.02;
const MOST_MODELS_NAMED: usize = 5;

pub(super) struct Comparison {
    /// The first is no policy.
    pub policies: Vec<Policy>,
    pub transcripts: usize,
    /// The file and line of the transcript with the most input.
    pub longest: String,
}

pub(super) struct Policy {
    pub name: String,
    /// The chain, if several are compared.
    pub chain: String,
    pub ceiling: Option<usize>,
    pub totals: Totals,
    /// The size of each request of the longest transcript.
    pub sizes: Vec<usize>,
}

#[derive(Serialize)]
struct Line<'l> {
    version: u32,
    policy: &'l str,
    ceiling: Option<usize>,
    #[serde(flatten)]
    totals: &'l Totals,
    cost: f64,
    unit: &'static str,
    saving: f64,
    cheapest: bool,
}

impl Comparison {
    pub fn new(configs: &[CompactionConfig]) -> Self {
        let has_chains = configs.iter().any(|config| config.chain != configs[0].chain);
        let mut policies = vec![Policy::new("none".to_owned(), String::new(), None)];
        for config in configs {
            let (name, ceiling) = match config.target {
                Some(Target::Tokens(tokens)) => (size(tokens), tokens),
                _ => (format!("window {}", size(config.window())), config.threshold()),
            };
            policies.push(match &config.chain {
                Some(chain) if has_chains => Policy::new(
                    format!("{name} {}", chain.join(",")),
                    chain.join(","),
                    Some(ceiling),
                ),
                _ => Policy::new(name, String::new(), Some(ceiling)),
            });
        }
        Self { policies, transcripts: 0, longest: String::new() }
    }

    pub fn add(&mut self, replayed: Vec<Replayed>, place: impl FnOnce() -> String) {
        let input = |sizes: &[usize]| sizes.iter().copied().fold(0, usize::saturating_add);
        let is_longest = input(&replayed[0].sizes) > input(&self.policies[0].sizes);
        self.transcripts += 1;
        if is_longest {
            self.longest = place();
        }
        for (policy, Replayed { totals, sizes }) in self.policies.iter_mut().zip(replayed) {
            policy.totals.add(&totals);
            if is_longest {
                policy.sizes = sizes;
            }
        }
    }

    pub fn has_requests(&self) -> bool {
        self.policies[0].totals.requests > 0
    }

    /// Leaves out the ceilings that no run reaches, and those that most requests cannot meet,
    /// unless that is all of them.
    pub fn drop_needless_policies(&mut self) {
        let is_needed = |policy: &Policy| {
            let Totals { compactions, over_budget, requests, .. } = policy.totals;
            policy.ceiling.is_none() || (compactions > 0 && over_budget <= requests / 2)
        };
        if self.policies[1..].iter().any(is_needed) {
            self.policies.retain(is_needed);
        } else {
            self.policies.truncate(2);
        }
    }

    pub fn is_in_dollars(&self) -> bool {
        self.policies.iter().all(|policy| policy.totals.unpriced.is_empty())
    }

    pub fn cost(&self, policy: &Policy) -> f64 {
        policy.totals.cost(self.is_in_dollars())
    }

    /// The cost of `policy` as a share of that with none.
    pub fn share(&self, policy: &Policy) -> f64 {
        let baseline = self.cost(&self.policies[0]);
        if baseline > 0.0 { self.cost(policy) / baseline } else { 1.0 }
    }

    /// The index of the cheapest. Of equals it is the first, and so none.
    pub fn cheapest(&self) -> usize {
        let cost = |index: &usize| self.cost(&self.policies[*index]);
        (0..self.policies.len()).min_by(|one, other| cost(one).total_cmp(&cost(other))).unwrap_or(0)
    }

    pub fn table(&self) -> Section {
        let has_facts = self.policies[0].totals.facts.of > 0;
        let mut header = vec!["policy", "cuts", "peak", "input", "cached", "cost", "saving"];
        header.extend(["prompts\nlost", "names\nlost"]);
        header.extend(has_facts.then_some("facts\nlost"));
        let mut table = Section::new("", &header, []);
        for policy in &self.policies {
            let totals = &policy.totals;
            let saving = match policy.ceiling {
                Some(_) => percent(1.0 - self.share(policy)),
                None => "-".to_owned(),
            };
            let mut row = vec![
                Cell::Text(policy.name.clone()),
                Cell::count(totals.compactions),
                Cell::count(totals.peak_tokens),
                Cell::Number(rough(totals.input_tokens)),
                Cell::share(totals.cached_tokens, totals.input_tokens),
                Cell::Number(self.cost_in_words(policy)),
                Cell::Number(saving),
                lost(totals.prompts),
                lost(totals.names),
            ];
            if has_facts {
                row.push(lost(totals.facts));
            }
            table.rows.push(row);
        }
        table
    }

    pub fn cost_in_words(&self, policy: &Policy) -> String {
        let cost = self.cost(policy);
        match self.cost(&self.policies[0]) {
            _ if !self.is_in_dollars() => format!("{:.2}", self.share(policy)),
            ..1.0 => format!("${cost:.4}"),
            _ => format!("${cost:.2}"),
        }
    }

    pub fn verdict(&self) -> String {
        let best = &self.policies[self.cheapest()];
        let saving = 1.0 - self.share(best);
        if self.policies.iter().all(|policy| policy.totals.compactions == 0) {
            return "Compacting does not pay: no request reaches a ceiling.".to_owned();
        }
        if saving < LEAST_SAVING {
            return "Compacting does not pay: the broken cache costs what the cuts save, or more."
                .to_owned();
        }
        let mut verdict = format!("The cheapest is {}. It saves {}", best.name, percent(saving));
        let Loss { lost, of } = best.totals.names;
        if lost > 0 {
            verdict += &format!(", and loses {} of later-used names", print::percent(lost, of));
        }
        verdict + "."
    }

    pub fn subject(&self) -> String {
        let requests = quantity(self.policies[0].totals.requests, "request");
        format!("{requests} in {}", quantity(self.transcripts, "transcript"))
    }

    pub fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        let none = &self.policies[0].totals;
        if !self.is_in_dollars() {
            notes.push(format!(
                "{}, so costs are relative: input alone, with cache reads at 0.1 and writes at 1.25; give --price for dollars",
                self.unpriced_in_words()
            ));
        }
        if none.own_compactions > 0 {
            notes.push(format!(
                "none is as the agent ran, with {} of its own, whose losses are not counted",
                quantity(none.own_compactions, "compaction")
            ));
        }
        if none.untimed > none.requests / 2 {
            notes.push(
                "most requests have no time, so their cache is taken never to expire".to_owned(),
            );
        }
        for policy in self.policies.iter().filter(|policy| policy.totals.over_budget > 0) {
            let requests = quantity(policy.totals.over_budget, "request");
            notes.push(format!(
                "at {}, {requests} could not be brought under the ceiling",
                policy.name
            ));
        }
        notes.push(
            "this holds the agent's steps fixed; a real agent reads again some of what was cut, and real savings have been smaller"
                .to_owned(),
        );
        notes
    }

    fn unpriced_in_words(&self) -> String {
        let mut models =
            Vec::from_iter(self.policies.iter().flat_map(|policy| &policy.totals.unpriced));
        models.sort();
        models.dedup();
        let named = Vec::from_iter(models.iter().filter(|model| !model.is_empty()));
        if named.is_empty() {
            return "some transcripts name no model".to_owned();
        }
        let first = named.iter().take(MOST_MODELS_NAMED).map(|model| one_line(model, 60));
        let more = if named.len() > MOST_MODELS_NAMED { " and others" } else { "" };
        format!("no price is known for {}{more}", Vec::from_iter(first).join(", "))
    }

    pub fn json_lines(&self) -> serde_json::Result<String> {
        let mut lines = String::new();
        for (index, policy) in self.policies.iter().enumerate() {
            lines += &serde_json::to_string(&Line {
                version: 1,
                policy: &policy.name,
                ceiling: policy.ceiling,
                totals: &policy.totals,
                cost: self.cost(policy),
                unit: if self.is_in_dollars() { "USD" } else { "relative" },
                saving: 1.0 - self.share(policy),
                cheapest: index == self.cheapest(),
            })?;
            lines.push('\n');
        }
        Ok(lines)
    }
}

impl Policy {
    fn new(name: String, chain: String, ceiling: Option<usize>) -> Self {
        Self { name, chain, ceiling, totals: Totals::default(), sizes: Vec::new() }
    }
}

fn lost(loss: Loss) -> Cell {
    Cell::Number(if loss.of == 0 { "-".to_owned() } else { print::percent(loss.lost, loss.of) })
}

fn percent(share: f64) -> String {
    format!("{}%", (share * 100.0).round() as i64)
}

/// A count in three or four characters and a unit.
pub(super) fn rough(tokens: usize) -> String {
    match tokens {
        0..1_000 => tokens.to_string(),
        1_000..1_000_000 => format!("{}k", (tokens + 500) / 1_000),
        _ => format!("{:.1}m", tokens as f64 / 1e6),
    }
}
