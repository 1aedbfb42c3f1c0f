//! What every block has, whoever writes its summary: the [`prompts`] of its turns, and what
//! [`carry`] takes over mechanically. Also the [`merge`] of earlier blocks, and the [`losses`]
//! to warn of.

pub(super) mod carry;
pub(super) mod losses;
pub(super) mod merge;
mod merge_summaries;
pub(super) mod prompts;
