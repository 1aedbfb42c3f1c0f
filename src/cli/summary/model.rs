//! What the closing summary says of a model: what it cost, and why its stages failed.

use crate::cli::term::print::figure;
use crate::inspect::Causes;
use crate::text::plural;
use crate::{ChainReport, CompactionConfig, ModelUsage};

const MOST_CAUSES: usize = 3;

#[derive(Default)]
pub(in crate::cli) struct ModelTally {
    usage: Option<ModelUsage>,
    failures: Causes,
}

impl ModelTally {
    pub fn add(&mut self, report: &ChainReport) {
        let Some(usage) = &report.llm else { return };
        self.usage.get_or_insert_default().add(usage);
        for stage in &report.stages {
            let Some(error) = &stage.error else { continue };
            self.failures.add(&format!("{}: {error}", stage.name));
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
        let line = |(count, cause)| format!("failed on {}: {cause}", plural(count, "transcript"));
        lines.extend(self.failures.ranked().into_iter().take(MOST_CAUSES).map(line));
        lines
    }
}

/// The note for an endpoint that was described, but never used.
pub(in crate::cli) fn unused_endpoint(config: &CompactionConfig) -> Option<String> {
    let has_endpoint = config.base_url.is_some() || config.provider.is_some();
    (has_endpoint && config.model_name().is_none())
        .then(|| "no model was asked, since none is named; give --model too".to_owned())
}
