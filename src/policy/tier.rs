//! What becomes of earlier blocks as the window fills.

use serde::{Deserialize, Serialize};

use super::{Conditions, arming};
use crate::config::{CompactionConfig, ConfigError, DEFAULTS, Trigger};
use crate::transcript::{Block, Transcript};

/// What is done to earlier blocks, by how full the window is.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Tier {
    /// Nothing is edited; the report says which blocks could be marked.
    Nudge,
    /// The marked blocks, if there are two or more, become one.
    MergeMarked,
    /// All blocks but the newest become one.
    MergeAll,
    /// The oldest blocks keep only their id, their turns and the ids that they carry.
    Shrink,
}

/// A tier that has work to do, and the indices of the blocks that it takes, ascending.
pub(crate) struct Due {
    pub tier: Tier,
    pub blocks: Vec<usize>,
}

impl Tier {
    pub(crate) const ALL: [Self; 4] =
        [Self::Nudge, Self::MergeMarked, Self::MergeAll, Self::Shrink];

    /// The config key of the tier's threshold, and the threshold as a share of the window.
    pub(crate) fn threshold(self, config: &CompactionConfig) -> (&'static str, f64) {
        match self {
            Self::Nudge => ("nudge_at_pct", config.nudge_at_pct.unwrap_or(DEFAULTS.nudge_at_pct)),
            Self::MergeMarked => (
                "merge_marked_at_pct",
                config.merge_marked_at_pct.unwrap_or(DEFAULTS.merge_marked_at_pct),
            ),
            Self::MergeAll => {
                ("merge_all_at_pct", config.merge_all_at_pct.unwrap_or(DEFAULTS.merge_all_at_pct))
            }
            Self::Shrink => {
                ("shrink_at_pct", config.shrink_at_pct.unwrap_or(DEFAULTS.shrink_at_pct))
            }
        }
    }

    /// Whether the tier applies when `used` tokens of the window are taken.
    pub(crate) fn is_reached(self, config: &CompactionConfig, used: usize) -> bool {
        // The small addition keeps a product such as 0.07 x 100 from rounding up.
        used as f64 + 1e-6 >= self.threshold(config).1 * config.window() as f64
    }
}

/// The highest tier that the window has reached and that has blocks to merge or shrink.
pub(crate) fn due(
    config: &CompactionConfig,
    transcript: &Transcript<'_>,
    used: usize,
    conditions: Conditions<'_>,
) -> Option<Due> {
    let blocks = &transcript.blocks;
    let newest = (0..blocks.len()).max_by_key(|&index| blocks[index].header.id)?;
    if !arming::may_fire(config, Trigger::Pressure, conditions) {
        return None;
    }
    let those = |test: &dyn Fn(usize, &Block) -> bool| -> Vec<usize> {
        (0..blocks.len()).filter(|&index| test(index, &blocks[index])).collect()
    };
    // Whoever forces a fold and names no window has not asked for earlier blocks to change.
    let takes_unmarked = config.max_context_tokens.is_some()
        || !arming::may_fire(config, Trigger::Forced, conditions);
    let has_older_text = || !those(&|index, block| index != newest && !block.is_bare()).is_empty();
    Tier::ALL.into_iter().rev().filter(|tier| tier.is_reached(config, used)).find_map(|tier| {
        let (taken, fewest) = match tier {
            Tier::Shrink if takes_unmarked => (those(&|_, block| !block.is_bare()), 1),
            // Blocks that have been shrunk give too little to break the cache for again.
            Tier::MergeAll if takes_unmarked && has_older_text() => {
                (those(&|index, _| index != newest), 2)
            }
            Tier::MergeMarked => (those(&|_, block| conditions.is_marked(block)), 2),
            _ => return None,
        };
        (taken.len() >= fewest).then_some(Due { tier, blocks: taken })
    })
}

pub(super) fn validate(config: &CompactionConfig) -> Result<(), ConfigError> {
    let mut below = None;
    for (key, share) in Tier::ALL.map(|tier| tier.threshold(config)) {
        if !(share > 0.0 && share <= 1.0) {
            return Err(ConfigError(format!(
                "{key} must be above 0 and at most 1, as in 0.75 or \"75%\""
            )));
        }
        if let Some((lower_key, lower)) = below.replace((key, share))
            && lower >= share
        {
            return Err(ConfigError(format!(
                "{key} ({share}) must be above {lower_key} ({lower}), since the tiers ascend"
            )));
        }
    }
    Ok(())
}
