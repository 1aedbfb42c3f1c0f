//! What the closing summary says of a model: what it cost, and why its stages failed.

use std::collections::BTreeMap;

use super::print::figure;
use crate::text::plural;
use crate::{ChainReport, CompactionConfig, ModelUsage};

const MOST_CAUSES: usize = 3;

#[derive(Default)]
pub(super) struct ModelTally {
    usage: Option<ModelUsage>,
    /// Failures that differ only in their figures share an entry, and the first stands for them.
    failures: BTreeMap<String, (usize, String)>,
}

impl ModelTally {
    pub fn add(&mut self, report: &ChainReport) {
        let Some(usage) = &report.llm else { return };
        self.usage.get_or_insert_default().add(usage);
        for stage in &report.stages {
            let Some(error) = &stage.error else { continue };
            let cause = format!("{}: {error}", stage.name);
            let kind = match error.starts_with("HTTP") {
                true => cause.clone(),
                false => cause.replace(|it: char| it.is_ascii_digit(), ""),
            };
            self.failures.entry(kind).or_insert((0, cause)).0 += 1;
        }
    }

    pub fn lines(&self) -> Vec<String> {
        let Some(usage) = &self.usage else { return Vec::new() };
        let mut lines = vec![format!(
            "model {}: {}{}, {} tokens in, {} out; {} from the cache",
            usage.model,
            if usage.dry_run { "nothing was sent; a run would take about " } else { "" },
            plural(usage.calls, "call"),
            figure(usage.input_tokens),
            figure(usage.output_tokens),
            figure(usage.cached),
        )];
        let mut failures: Vec<_> = self.failures.values().collect();
        failures.sort_by_key(|(count, _)| std::cmp::Reverse(count));
        let line = |(count, cause): &&(usize, String)| {
            format!("failed on {}: {cause}", plural(*count, "transcript"))
        };
        lines.extend(failures.iter().take(MOST_CAUSES).map(line));
        lines
    }
}

/// The note for an endpoint that was described, but never used.
pub(super) fn idle_endpoint(config: &CompactionConfig) -> Option<String> {
    let has_endpoint = config.base_url.is_some() || config.provider.is_some();
    (has_endpoint && config.model_name().is_none())
        .then(|| "no model was asked, since none is named; give --model too".to_owned())
}
