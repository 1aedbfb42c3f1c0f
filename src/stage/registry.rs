//! From the names in `--chain` to a chain.

use std::sync::Arc;

use super::{
    ExtractiveCompactor, MaskingCompactor, OutlineSummarizer, QaSummarizer, StructuredSummarizer,
    SummaryStage,
};
use crate::chain::{
    ChainBuilder, ContextCompactor, FallbackCompactor, FallbackConfig, TruncatingCompactor,
};
use crate::config::{CompactionConfig, ConfigError, DEFAULTS};
use crate::llm::{Model, ModelClient, ModelOptions};

/// With a model, these come before the default chain.
const MODEL_STAGES: [&str; 2] = ["qa", "structured"];
/// The name of each stage in `--chain`, and in a report.
const NAMES: [(&str, &str); 6] = [
    ("qa", "QaSummarizer"),
    ("structured", "StructuredSummarizer"),
    ("extract", "ExtractiveCompactor"),
    ("outline", "OutlineSummarizer"),
    ("mask", "MaskingCompactor"),
    ("truncate", "TruncatingCompactor"),
];

fn add_stage(chain: ChainBuilder, name: &str, model: Option<&Model>) -> Option<ChainBuilder> {
    let (_, reported) = NAMES.into_iter().find(|(known, _)| *known == name)?;
    let stage: Arc<dyn ContextCompactor> = match name {
        "qa" => Arc::new(SummaryStage::new(QaSummarizer::new(model?.clone()))),
        "structured" => Arc::new(SummaryStage::new(StructuredSummarizer::new(model?.clone()))),
        "extract" => Arc::new(ExtractiveCompactor),
        "outline" => Arc::new(SummaryStage::new(OutlineSummarizer)),
        "mask" => Arc::new(MaskingCompactor),
        _ => return Some(chain.terminal(&TruncatingCompactor::default())),
    };
    Some(chain.stage(reported, stage))
}

/// What `--chain` calls the stage that a report calls `reported`. A program's own keeps its name.
pub(crate) fn chain_name(reported: &str) -> &str {
    NAMES.into_iter().find(|(_, known)| *known == reported).map_or(reported, |(name, _)| name)
}

/// The names of the stages that `config` asks for.
pub(crate) fn chain_names(config: &CompactionConfig, has_model: bool) -> Vec<&str> {
    let mut names = Vec::new();
    if has_model && config.chain.is_none() {
        names.extend(MODEL_STAGES);
    }
    let given = config.chain.as_ref().unwrap_or(&DEFAULTS.chain);
    names.extend(given.iter().map(|name| name.trim()).filter(|name| !name.is_empty()));
    names
}

/// The chain that `config` names. Several chains can share one `model`.
pub(crate) fn chain_with(
    config: &CompactionConfig,
    model: Option<&Model>,
) -> Result<FallbackCompactor, ConfigError> {
    let names = chain_names(config, model.is_some());
    let refusal = |problem: String| ConfigError::value("chain", "--chain", problem);
    if names.iter().rev().skip(1).any(|&name| name == "truncate") {
        return Err(refusal("must have truncate last, since it never fails".to_owned()));
    }
    let mut chain = ChainBuilder::new().config(FallbackConfig::new(config.min_recent()));
    for name in names {
        if model.is_none() && MODEL_STAGES.contains(&name) {
            return Err(refusal(format!("has {name}, which needs --model or --llm-command")));
        }
        let stages = NAMES.map(|(name, _)| name).join(", ");
        let unknown = || refusal(format!("has no stage {name:?}; the stages are {stages}"));
        chain = add_stage(chain, name, model).ok_or_else(unknown)?;
    }
    Ok(chain.build())
}

impl FallbackCompactor {
    /// The chain that the command line uses unless told otherwise. With a `client`, the model
    /// stages come first, under the default [`ModelOptions`].
    pub fn default_chain(client: Option<Arc<dyn ModelClient>>) -> Self {
        let model = client.map(|client| Model::new(client, ModelOptions::default()));
        chain_with(&CompactionConfig::default(), model.as_ref())
            .unwrap_or_else(|_| ChainBuilder::new().build())
    }
}
