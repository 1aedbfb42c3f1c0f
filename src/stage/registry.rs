//! From the names in `--chain` to a chain.

use std::sync::Arc;

use super::{MaskingCompactor, OutlineSummarizer, SummaryStage};
use crate::chain::{ChainBuilder, FallbackCompactor, FallbackConfig, TruncatingCompactor};
use crate::policy::{CompactionConfig, ConfigError};

const DEFAULT_CHAIN: [&str; 2] = ["outline", "truncate"];
const NAMES: &str = "outline, mask, truncate";

fn add_stage(chain: ChainBuilder, name: &str) -> Option<ChainBuilder> {
    Some(match name {
        "outline" => {
            chain.stage("OutlineSummarizer", Arc::new(SummaryStage::new(OutlineSummarizer)))
        }
        "mask" => chain.stage("MaskingCompactor", Arc::new(MaskingCompactor)),
        "truncate" => chain.terminal(&TruncatingCompactor::default()),
        _ => return None,
    })
}

/// The chain that `config` names.
pub(crate) fn chain_of(config: &CompactionConfig) -> Result<FallbackCompactor, ConfigError> {
    let names: Vec<&str> = match &config.chain {
        Some(names) => {
            names.iter().map(|name| name.trim()).filter(|name| !name.is_empty()).collect()
        }
        None => DEFAULT_CHAIN.to_vec(),
    };
    let refusal = |problem: String| ConfigError::value("chain", "--chain", problem);
    if names.iter().rev().skip(1).any(|&name| name == "truncate") {
        return Err(refusal("must have truncate last, since it never fails".to_owned()));
    }
    let mut chain = ChainBuilder::new().config(FallbackConfig::new(config.min_recent()));
    for name in names {
        let unknown = || refusal(format!("has no stage {name:?}; the stages are {NAMES}"));
        chain = add_stage(chain, name).ok_or_else(unknown)?;
    }
    Ok(chain.build())
}

impl FallbackCompactor {
    /// The chain that the command line uses unless told otherwise.
    pub fn default_chain() -> Self {
        chain_of(&CompactionConfig::default()).unwrap_or_else(|_| ChainBuilder::new().build())
    }
}
